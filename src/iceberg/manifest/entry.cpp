#include "iceberg/manifest/entry.hpp"

#include <algorithm>

#include "base/bits.hpp"
#include "iceberg/metadata/types.hpp"

namespace marquet::iceberg {
namespace {

constexpr std::size_t small_ids = 4096;

void put_partition_value(BufferBuilder& out, const Value& value, const DataType& type) {
  if (!put_presence(out, !value.is_null())) return;
  const std::string bytes = encode_value(value, type);
  switch (type.id) {
    case TypeId::int32:
    case TypeId::date: return put_long(out, load<std::int32_t>(bytes.data()));
    case TypeId::int64:
    case TypeId::time:
    case TypeId::timestamp: return put_long(out, load<std::int64_t>(bytes.data()));
    case TypeId::string:
    case TypeId::binary: return put_bytes(out, bytes);
    case TypeId::decimal: {
      const std::size_t width = decimal_bytes(type.precision);
      if (bytes.size() > width) {
        fail(ErrorKind::invalid_argument, "{} does not fit {}", to_string(value), to_string(type));
      }
      out.append_repeated((bytes[0] & 0x80) != 0 ? 0xFF : 0, width - bytes.size());
      return out.append(bytes);
    }
    default: return out.append(bytes);
  }
}

void put_partition(BufferBuilder& out, const DataFile& file, std::span<const Field> type) {
  if (file.partition.size() != type.size()) {
    fail(ErrorKind::invalid_argument, "it has {} partition values, and the spec has {} fields",
         file.partition.size(), type.size());
  }
  for (std::size_t index = 0; index < type.size(); ++index) {
    put_partition_value(out, file.partition[index], type[index].type);
  }
}

template <typename T>
void put_metrics(BufferBuilder& out, const std::vector<ColumnMetrics>& columns,
                 std::optional<T> ColumnMetrics::* member) {
  const auto count =
      std::count_if(columns.begin(), columns.end(),
                    [&](const ColumnMetrics& column) { return (column.*member).has_value(); });
  // Empty rather than null, which some readers stumble over.
  put_presence(out, true);
  if (count > 0) put_long(out, count);
  for (const ColumnMetrics& column : columns) {
    if (!(column.*member)) continue;
    put_long(out, column.field_id);
    if constexpr (std::is_same_v<T, std::string>) {
      put_bytes(out, *(column.*member));
    } else {
      put_long(out, *(column.*member));
    }
  }
  put_count(out, 0);
}

template <typename T>
void put_integers(BufferBuilder& out, const std::vector<T>& items) {
  if (!put_presence(out, !items.empty())) return;
  put_count(out, items.size());
  for (const T item : items) put_long(out, item);
  put_count(out, 0);
}

template <typename T>
void read_integers(AvroInput& in, const AvroType& type, std::vector<T>& items) {
  AvroInput::expect(type, AvroKind::array);
  in.for_each_item([&] {
    items.push_back(checked_cast<T>(in.read_integer(in.resolve(type.items())), "a list's item"));
  });
}

template <typename Enum>
Enum read_code(AvroInput& in, const AvroType& type, const char* what) {
  const std::int64_t code = in.read_integer(type);
  if (code < 0 || code > 2) fail(ErrorKind::corrupt, "unknown {} {}", what, code);
  return static_cast<Enum>(code);
}

Value read_partition_value(AvroInput& in, const AvroType& stored, const DataType& type) {
  const auto from_number = [&](auto number) {
    return decode_value({reinterpret_cast<const char*>(&number), sizeof number}, type);
  };
  switch (stored.kind) {
    case AvroKind::int32: return from_number(in.read_int());
    case AvroKind::int64: return from_number(in.read_long());
    case AvroKind::boolean: return decode_value(in.read_fixed(1), type);
    case AvroKind::float32: return decode_value(in.read_fixed(sizeof(float)), type);
    case AvroKind::float64: return decode_value(in.read_fixed(sizeof(double)), type);
    case AvroKind::fixed: return decode_value(in.read_fixed(stored.size), type);
    default: break;
  }
  const std::string_view bytes = in.read_string(stored);
  const bool is_spelled = type.id == TypeId::uuid && bytes.size() != 16;
  return is_spelled ? parse_value(bytes, type) : decode_value(bytes, type);
}

/// Some writers make every field a union with null.
const AvroType& field_type(const AvroType& record, std::int32_t id) {
  for (const AvroField& field : record.children) {
    if (field.id == id) return field.type->without_null();
  }
  fail(ErrorKind::corrupt, "the manifest lacks field {}", id);
}

}  // namespace

void put_entry(BufferBuilder& out, const EntryHead& head, const DataFile& file,
               std::span<const Field> partition_type) {
  put_long(out, static_cast<std::int64_t>(head.status));
  put_optional_long(out, head.snapshot_id);
  put_optional_long(out, head.sequence_number);
  put_optional_long(out, head.file_sequence_number);
  put_long(out, static_cast<std::int64_t>(file.content));
  put_bytes(out, file.path);
  put_bytes(out, file.format);
  put_partition(out, file, partition_type);
  put_long(out, file.record_count);
  put_long(out, file.file_bytes);
  put_metrics(out, file.columns, &ColumnMetrics::bytes);
  put_metrics(out, file.columns, &ColumnMetrics::value_count);
  put_metrics(out, file.columns, &ColumnMetrics::null_count);
  put_metrics(out, file.columns, &ColumnMetrics::nan_count);
  put_metrics(out, file.columns, &ColumnMetrics::lower_bound);
  put_metrics(out, file.columns, &ColumnMetrics::upper_bound);
  put_optional_bytes(out, file.key_metadata);
  put_integers(out, file.split_offsets);
  put_integers(out, file.equality_ids);
  put_optional_long(out, file.sort_order_id);
  put_optional_bytes(out, file.referenced_data_file);
}

EntryDecoder::EntryDecoder(const AvroType& type, std::vector<Field> partition_type)
    : type_(type), partition_type_(std::move(partition_type)), places_(small_ids) {
  field_type(type, 0);
  const AvroType& file = field_type(type, 2);
  AvroInput::expect(file, AvroKind::record);
  // A partition value that was merely missing would pass for null, and rule its file out.
  for (const Field& field : partition_type_) field_type(field_type(file, 102), *field.field_id);
}

void EntryDecoder::read(AvroInput& in, ManifestEntry& entry) {
  entry.snapshot_id = entry.sequence_number = entry.file_sequence_number = std::nullopt;
  bool has_status = false;
  bool has_file = false;
  in.for_each_field(type_, [&](std::int32_t id, const AvroType& type) {
    has_status |= id == 0;
    has_file |= id == 2;
    switch (id) {
      case 0: entry.status = read_code<EntryStatus>(in, type, "status"); break;
      case 1: entry.snapshot_id = in.read_integer(type); break;
      case 2: read_file(in, type, entry.file); break;
      case 3: entry.sequence_number = in.read_integer(type); break;
      case 4: entry.file_sequence_number = in.read_integer(type); break;
      default: return false;
    }
    return true;
  });
  if (!has_status || !has_file) fail(ErrorKind::corrupt, "an entry lacks its status or its file");
}

void EntryDecoder::read_file(AvroInput& in, const AvroType& record, DataFile& file) {
  file.path.clear();
  file.format.clear();
  file.record_count = file.file_bytes = -1;
  file.content = FileContent::data;
  file.partition.assign(partition_type_.size(), {});
  file.columns.clear();
  file.columns.reserve(last_column_count_);
  file.split_offsets.clear();
  file.equality_ids.clear();
  file.sort_order_id.reset();
  file.content_offset = file.content_bytes = std::nullopt;
  file.referenced_data_file = file.key_metadata = std::nullopt;
  if (!places_of_large_ids_.empty()) places_of_large_ids_ = {};

  bool has_partition = partition_type_.empty();
  in.for_each_field(record, [&](std::int32_t id, const AvroType& type) {
    has_partition |= id == 102;
    switch (id) {
      case 100: file.path = in.read_string(type); break;
      case 101: file.format = in.read_string(type); break;
      case 102: read_partition(in, type, file.partition); break;
      case 103: file.record_count = in.read_integer(type); break;
      case 104: file.file_bytes = in.read_integer(type); break;
      case 108: read_metrics(in, type, &ColumnMetrics::bytes, file.columns); break;
      case 109: read_metrics(in, type, &ColumnMetrics::value_count, file.columns); break;
      case 110: read_metrics(in, type, &ColumnMetrics::null_count, file.columns); break;
      case 125: read_metrics(in, type, &ColumnMetrics::lower_bound, file.columns); break;
      case 128: read_metrics(in, type, &ColumnMetrics::upper_bound, file.columns); break;
      case 131: file.key_metadata = in.read_string(type); break;
      case 132: read_integers(in, type, file.split_offsets); break;
      case 134: file.content = read_code<FileContent>(in, type, "content"); break;
      case 135: read_integers(in, type, file.equality_ids); break;
      case 137: read_metrics(in, type, &ColumnMetrics::nan_count, file.columns); break;
      case 140:
        file.sort_order_id = checked_cast<std::int32_t>(in.read_integer(type), "a sort order");
        break;
      case 143: file.referenced_data_file = in.read_string(type); break;
      case 144: file.content_offset = in.read_integer(type); break;
      case 145: file.content_bytes = in.read_integer(type); break;
      default: return false;
    }
    return true;
  });
  last_column_count_ = file.columns.size();
  if (file.path.empty() || file.file_bytes < 0) {
    fail(ErrorKind::corrupt, "an entry lacks its file's path or size");
  }
  if (!has_partition) fail(ErrorKind::corrupt, "file {} has no partition", quote(file.path));
}

void EntryDecoder::read_partition(AvroInput& in, const AvroType& record,
                                  std::vector<Value>& partition) const {
  in.for_each_field(record, [&](std::int32_t id, const AvroType& type) {
    for (std::size_t index = 0; index < partition_type_.size(); ++index) {
      if (partition_type_[index].field_id != id) continue;
      partition[index] = read_partition_value(in, type, partition_type_[index].type);
      return true;
    }
    return false;
  });
}

template <typename T>
void EntryDecoder::read_metrics(AvroInput& in, const AvroType& type,
                                std::optional<T> ColumnMetrics::* member,
                                std::vector<ColumnMetrics>& columns) {
  AvroInput::expect(type, AvroKind::array);
  const AvroType& pair = type.items().without_null();
  AvroInput::expect(pair, AvroKind::record);
  if (pair.children.size() != 2) fail(ErrorKind::corrupt, "metrics are not keys with values");
  const AvroType& key_type = *pair.children[0].type;
  const AvroType& value_type = *pair.children[1].type;
  in.for_each_item([&] {
    if (in.resolve(type.items()).kind == AvroKind::null) return;
    const auto id = checked_cast<std::int32_t>(in.read_integer(in.resolve(key_type)), "a field id");
    const AvroType& value = in.resolve(value_type);
    if (value.kind == AvroKind::null) return;
    if constexpr (std::is_same_v<T, std::string>) {
      (column(id, columns).*member).emplace(in.read_string(value));
    } else {
      column(id, columns).*member = in.read_integer(value);
    }
  });
}

inline ColumnMetrics& EntryDecoder::column(std::int32_t id, std::vector<ColumnMetrics>& columns) {
  const auto index = static_cast<std::size_t>(id);
  std::size_t& place = index < small_ids ? places_[index] : places_of_large_ids_[id];
  if (place >= columns.size() || columns[place].field_id != id) {
    place = columns.size();
    columns.emplace_back().field_id = id;
  }
  return columns[place];
}

}  // namespace marquet::iceberg
