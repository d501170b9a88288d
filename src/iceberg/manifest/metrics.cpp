#include "iceberg/manifest/metrics.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "format/bounds.hpp"
#include "format/chunk_reader.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/transform.hpp"
#include "iceberg/metadata/types.hpp"

namespace marquet::iceberg {
namespace {

void add_count(std::optional<std::int64_t>& total, std::optional<std::int64_t> more) {
  total = total && more ? std::optional(checked_add(*total, *more, "a count")) : std::nullopt;
}

void gather_statistics(const Metadata& footer, std::size_t leaf, FileColumn& column) {
  const DataType& type = column.field->type;
  Statistics& total = column.statistics;
  total.null_count = total.nan_count = total.value_count = 0;
  bool bounded = true;
  for (const RowGroupMetadata& group : footer.row_groups()) {
    if (group.num_rows == 0) continue;
    const ChunkMetadata chunk = usable_chunk(footer, group.ordinal, leaf);
    const Statistics& part = chunk.statistics;
    column.bytes =
        checked_add(column.bytes, static_cast<std::int64_t>(chunk.range.length), "a size");
    add_count(total.value_count, chunk.value_count);
    add_count(total.null_count, part.null_count);
    if (type.is_floating()) add_count(total.nan_count, part.nan_count);

    const auto min = part.min ? exactly_as(*part.min, type) : std::nullopt;
    const auto max = part.max ? exactly_as(*part.max, type) : std::nullopt;
    if (min && max) {
      if (!total.min || compare(*min, *total.min) < 0) total.min = min;
      if (!total.max || compare(*max, *total.max) > 0) total.max = max;
    } else if (part.null_count.value_or(0) != chunk.value_count - part.nan_count.value_or(0)) {
      bounded = false;  // It has values that would need bounds.
    }
  }
  if (!bounded) total.min = total.max = std::nullopt;
}

void check_type(const DataType& stored, const DataType& type, bool is_int96) {
  // INT96 does not say whether it has a time zone, and is read in the table's unit.
  if (is_int96 && type.id == TypeId::timestamp) return;
  // Other engines would read these as the table's type without converting them.
  const bool is_foreign = stored.id == TypeId::uint32 || stored.id == TypeId::uint64 ||
                          stored.id == TypeId::float16 ||
                          (stored.id == TypeId::time && stored.unit != TimeUnit::micro) ||
                          (stored.id == TypeId::timestamp && stored.unit == TimeUnit::nano);
  const bool suits =
      stored.is_nested()
          ? stored.id == type.id
          : (type.id == TypeId::uuid && stored.id == TypeId::fixed_binary && stored.width == 16) ||
                (!is_foreign && is_promotable(table_type(stored), type));
  if (suits) return;
  fail(ErrorKind::invalid_argument, "it is {} in the file and {} in the table", to_string(stored),
       to_string(type));
}

void collect_names(const std::vector<Field>& fields,
                   std::set<std::pair<std::int32_t, std::string>>& names) {
  for (const Field& field : fields) {
    if (field.field_id) names.emplace(*field.field_id, field.name);
    collect_names(field.type.children, names);
  }
}

/// The bytes that `length` characters take in the longer of two bounds.
std::size_t cut_length(const StoredStatistics& bounds, const DataType& type, std::int32_t length) {
  if (type.id != TypeId::string) return static_cast<std::size_t>(length);
  const Transform cut{Transform::Kind::truncate, length};
  return std::max({std::size_t{1}, transformed(cut, *bounds.min, type).get<std::string>()->size(),
                   transformed(cut, *bounds.max, type).get<std::string>()->size()});
}

void set_bounds(ColumnMetrics& metrics, const FileColumn& column,
                std::optional<std::int32_t> length) {
  const DataType& type = column.field->type;
  const auto with_zero = [](const Value& bound, double zero) {
    const auto* number = bound.get<double>();
    return number != nullptr && *number == 0 ? Value(zero) : bound;
  };
  StoredStatistics bounds{.min = encode_value(with_zero(*column.statistics.min, -0.0), type),
                          .max = encode_value(with_zero(*column.statistics.max, 0.0), type)};
  if (length && type.is_variable_length()) {
    finish_bounds(bounds, {.type = type, .physical_type = PhysicalType::byte_array},
                  cut_length(bounds, type, *length));
  }
  metrics.lower_bound = std::move(bounds.min);
  metrics.upper_bound = std::move(bounds.max);
}

}  // namespace

/// Walks a file's schema and the table's together.
struct FileDescriber::Matching {
  void match_struct(const std::vector<Field>& stored, const std::vector<Field>& fields,
                    const FileColumn& parent) {
    std::map<std::int32_t, const Field*> by_id;
    std::map<std::string_view, const Field*> by_name;
    for (const Field& field : fields) {
      by_id[*field.field_id] = &field;

      if (const auto names = owner.mapping_.find(*field.field_id); names != owner.mapping_.end()) {
        for (const std::string& name : names->second) by_name[name] = &field;
      }
    }
    for (const Field& one : stored) {
      const auto named = by_name.find(one.name);
      const bool is_plain =
          one.field_id || (named != by_name.end() && named->second->name == one.name);
      if (!is_plain && std::ranges::count(fields, one.name, &Field::name) != 0) {
        refuse(parent, one,
               "in files without field ids, that name means a column that was since renamed or "
               "dropped (append the file instead)");
      }
      const auto found = by_id.find(one.field_id             ? *one.field_id
                                    : named != by_name.end() ? *named->second->field_id
                                                             : -1);
      if (found == by_id.end()) refuse(parent, one, "the table has no such column");
      if (one.field_id.has_value() != with_ids ||
          (with_ids && !owner.known_names_.contains({*one.field_id, one.name}))) {
        refuse(parent, one, "its field id is not the table's");
      }
      match(one, *found->second, parent);
      by_id.erase(found);
    }
    for (const auto& [id, field] : by_id) {
      if (field->nullable || is_identity_partition(id)) continue;
      refuse(parent, *field, "it is required, and the file lacks it");
    }
  }

  bool is_identity_partition(std::int32_t id) const {
    return std::ranges::any_of(owner.table_.default_spec().fields, [&](const PartitionField& one) {
      return one.source_id == id && one.transform.kind == Transform::Kind::identity;
    });
  }

  void match(const Field& stored, const Field& field, const FileColumn& parent) {
    FileColumn column{&field, name_in(parent, field), parent.repeated,
                      parent.required && !field.nullable};
    try {
      check_type(stored.type, field.type,
                 stored.type.id == TypeId::timestamp &&
                     footer.columns()[columns.size()].physical_type == PhysicalType::int96);
    } catch (const Error& error) {
      throw error.within("column " + quote(column.name));
    }
    if (field.type.id == TypeId::structure) {
      return match_struct(stored.type.children, field.type.children, column);
    }
    if (!field.type.is_nested()) return columns.push_back(std::move(column));
    column.repeated = true;
    column.required = false;
    for (std::size_t index = 0; index < members_of(field.type).size(); ++index) {
      const Field& member = members_of(field.type)[index];
      const Field& stored_member = members_of(stored.type).at(index);
      if (with_ids && stored_member.field_id != member.field_id) {
        refuse(column, member, "its field id is not the table's");
      }
      match(stored_member, member, column);
    }
  }

  static std::string name_in(const FileColumn& parent, const Field& field) {
    return parent.field == nullptr ? field.name : parent.name + "." + field.name;
  }

  [[noreturn]] static void refuse(const FileColumn& parent, const Field& field, const char* why) {
    fail(ErrorKind::invalid_argument, "column {}: {}", quote(name_in(parent, field)), why);
  }

  const FileDescriber& owner;
  const Metadata& footer;
  bool with_ids = false;
  std::vector<FileColumn> columns;
};

FileDescriber::FileDescriber(const TableMetadata& table, NameMapping mapping)
    : table_(table), keys_(key_columns(table)), mapping_(std::move(mapping)) {
  for (const TableSchema& schema : table.schemas)
    collect_names(schema.columns.fields, known_names_);
}

std::vector<FileColumn> FileDescriber::columns_of(const Metadata& footer) const {
  Matching matching{*this, footer, has_field_ids(footer)};
  matching.match_struct(footer.schema().fields, table_.current_schema().columns.fields,
                        {.required = true});
  for (std::size_t leaf = 0; leaf < matching.columns.size(); ++leaf) {
    FileColumn& column = matching.columns[leaf];
    gather_statistics(footer, leaf, column);
    if (column.required && footer.columns()[leaf].max_definition_level > 0 &&
        column.statistics.null_count != 0) {
      fail(ErrorKind::invalid_argument, "column {}: it is required, and may hold nulls",
           quote(column.name));
    }
  }
  return std::move(matching.columns);
}

DataFile FileDescriber::describe(std::string path, const Metadata& footer,
                                 const std::vector<FileColumn>& columns) const {
  DataFile file{.path = std::move(path),
                .record_count = footer.num_rows(),
                .file_bytes = static_cast<std::int64_t>(footer.file_bytes())};
  for (const FileColumn& column : columns) file.columns.push_back(metrics_of(column));
  for (const RowGroupMetadata& group : footer.row_groups()) {
    if (group.num_rows == 0) continue;
    file.split_offsets.push_back(
        static_cast<std::int64_t>(footer.byte_range(group.ordinal).offset));
  }
  std::sort(file.split_offsets.begin(), file.split_offsets.end());
  return file;
}

ColumnMetrics FileDescriber::metrics_of(const FileColumn& column) const {
  // Keys often share a long start, so theirs are not cut.
  const bool is_key = std::find(keys_.begin(), keys_.end(), column.name) != keys_.end();
  const Properties& properties = table_.properties;
  const MetricsMode mode = parse_metrics_mode(text_property(
      properties, "write.metadata.metrics.column." + column.name,
      is_key ? "full"
             : text_property(properties, "write.metadata.metrics.default", "truncate(16)")));

  ColumnMetrics metrics{.field_id = *column.field->field_id, .bytes = column.bytes};
  if (!mode.counts) return metrics;
  const Statistics& statistics = column.statistics;
  metrics.value_count = statistics.value_count;
  metrics.null_count = statistics.null_count;
  if (column.field->type.is_floating()) metrics.nan_count = statistics.nan_count;
  if (mode.bounds && !column.repeated && statistics.min) set_bounds(metrics, column, mode.length);
  return metrics;
}

bool has_field_ids(const Metadata& footer) {
  const std::vector<Field>& fields = footer.schema().fields;
  return !fields.empty() && fields[0].field_id;
}

}  // namespace marquet::iceberg
