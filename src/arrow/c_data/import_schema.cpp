#include <algorithm>
#include <charconv>

#include "arrow/c_data/c_format.hpp"
#include "arrow/c_data/geoarrow.hpp"
#include "arrow/c_data/import.hpp"
#include "arrow/value_text.hpp"
#include "arrow/variant_type.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

constexpr int max_depth = 256;

struct ForeignField {
  Field field;
  ForeignType foreign;
};

ForeignField read_field(const ArrowSchema* schema, int depth);

std::string_view text_of(const char* text) { return text == nullptr ? "" : text; }

[[noreturn]] void refuse_format(std::string_view format) {
  fail(ErrorKind::unsupported, "Parquet has no type for the Arrow format {}", quote(format));
}

KeyValues decode_metadata(const char* at) {
  const auto read_size = [&at] {
    const auto size = load<std::int32_t>(std::exchange(at, at + sizeof(std::int32_t)));
    if (size < 0) fail(ErrorKind::invalid_argument, "the Arrow metadata has a negative length");
    return static_cast<std::size_t>(size);
  };
  const auto read_text = [&] {
    const std::size_t size = read_size();
    return std::string(std::exchange(at, at + size), size);
  };
  KeyValues metadata;
  for (std::size_t count = at == nullptr ? 0 : read_size(); count > 0; --count) {
    std::string key = read_text();
    metadata.emplace_back(std::move(key), read_text());
  }
  return metadata;
}

// Numbers between commas. None if the text is anything else.
std::vector<std::int32_t> parse_numbers(std::string_view text) {
  std::vector<std::int32_t> numbers;
  const char* end = text.data() + text.size();
  for (const char* at = text.data();; ++at) {
    const auto [next, error] = std::from_chars(at, end, numbers.emplace_back());
    if (error != std::errc{} || (next != end && *next != ',')) return {};
    if (next == end) return numbers;
    at = next;
  }
}

ForeignType native(DataType type) {
  const std::size_t width = type.value_width();
  return {.type = std::move(type), .width = width};
}

ForeignType read_decimal(std::string_view format) {
  std::vector<std::int32_t> numbers = parse_numbers(format.substr(2));
  if (numbers.size() == 2) numbers.push_back(128);
  if (numbers.size() != 3) refuse_format(format);
  const std::int32_t bits = numbers[2];
  if (bits != 32 && bits != 64 && bits != 128 && bits != 256) refuse_format(format);
  const DataType type = DataType::decimal(numbers[0], numbers[1]);
  if (type.precision < 1 || type.precision > 76 || type.scale < 0 || type.scale > type.precision) {
    fail(ErrorKind::unsupported,
         "Parquet has no {}: the scale must be from 0 to the precision, "
         "and that from 1 to 76",
         to_string(type));
  }
  const auto width = static_cast<std::size_t>(bits / 8);
  return {.form = width == type.value_width() ? Form::native : Form::decimal,
          .type = type,
          .width = width};
}

ForeignType read_temporal(std::string_view format) {
  const DataType interval{.id = TypeId::interval};
  if (format == "tdm") return {.form = Form::date64, .type = {.id = TypeId::date}, .width = 8};
  if (format == "tiM") return {.form = Form::months, .type = interval, .width = 4};
  if (format == "tiD") return {.form = Form::days_and_millis, .type = interval, .width = 8};
  const std::size_t unit = format.size() < 3 ? format.npos : unit_letters.find(format[2]);
  if (unit == format.npos) refuse_format(format);

  DataType type{.unit = static_cast<TimeUnit>(unit)};
  if (format[1] == 's' && format.substr(3).starts_with(':')) {
    type = DataType::timestamp(type.unit, std::string(format.substr(4)));
  } else if (format.size() == 3 && (format[1] == 't' || format[1] == 'D')) {
    type.id = format[1] == 't' ? TypeId::time : TypeId::duration;
  } else {
    refuse_format(format);
  }
  ForeignType foreign = native(type);
  if (type.unit == TimeUnit::second && type.id != TypeId::duration) {
    foreign.form = Form::seconds;
    foreign.type.unit = TimeUnit::milli;
  }
  return foreign;
}

ForeignType read_format(std::string_view format) {
  for (const SimpleFormat& simple : simple_formats) {
    if (simple.text == format) return native({.id = simple.id, .layout = simple.layout});
  }
  if (format == "+vl" || format == "+vL") {
    const Layout layout = format == "+vL" ? Layout::large : Layout::plain;
    return {.form = Form::list_view, .type = {.id = TypeId::list, .layout = layout}};
  }
  if (format.starts_with("w:") || format.starts_with("+w:")) {
    const auto width = parse_numbers(format.substr(format.find(':') + 1));
    if (width.size() != 1 || width[0] < 0) refuse_format(format);
    if (format[0] == 'w') return native({.id = TypeId::fixed_binary, .width = width[0]});
    return native({.id = TypeId::list, .width = width[0], .layout = Layout::fixed_size});
  }
  if (format.starts_with("d:")) return read_decimal(format);
  if (format.starts_with('t')) return read_temporal(format);
  if (format.starts_with("+u")) fail(ErrorKind::unsupported, "Parquet has no union type");
  refuse_format(format);
}

std::span<ArrowSchema* const> children_of(const ArrowSchema& schema, std::int64_t expected = -1) {
  if (schema.n_children < 0 || (expected >= 0 && schema.n_children != expected) ||
      (schema.n_children > 0 && schema.children == nullptr)) {
    fail(ErrorKind::invalid_argument, "the Arrow format {} cannot have {} children",
         quote(text_of(schema.format)), schema.n_children);
  }
  return {schema.children, static_cast<std::size_t>(schema.n_children)};
}

// A dictionary or run ends, whose type is that of the values.
ForeignType read_encoded(Form form, const ArrowSchema* index, const ArrowSchema* values,
                         int depth) {
  const DataType index_type = read_format(index == nullptr ? "" : text_of(index->format)).type;
  if (!index_type.is_integer()) {
    fail(ErrorKind::invalid_argument, "Arrow indices cannot be of {}", to_string(index_type));
  }
  ForeignField read = read_field(values, depth + 1);
  ForeignType foreign{.form = form,
                      .type = std::move(read.field.type),
                      .index = index_type.id,
                      .width = index_type.value_width()};
  foreign.children.push_back(std::move(read.foreign));
  if (form == Form::dictionary && !foreign.type.is_nested() && foreign.type.id != TypeId::null) {
    foreign.type.dictionary = {foreign.index, (index->flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0};
  }
  return foreign;
}

ForeignType read_type(const ArrowSchema& schema, int depth) {
  if (schema.dictionary != nullptr) {
    return read_encoded(Form::dictionary, &schema, schema.dictionary, depth);
  }
  if (text_of(schema.format) == "+r") {
    const auto parts = children_of(schema, 2);
    return read_encoded(Form::run_ends, parts[0], parts[1], depth);
  }
  ForeignType foreign = read_format(text_of(schema.format));
  DataType& type = foreign.type;
  if (!type.is_nested()) return foreign;
  for (const ArrowSchema* child : children_of(schema, type.id == TypeId::structure ? -1 : 1)) {
    ForeignField read = read_field(child, depth + 1);
    type.children.push_back(std::move(read.field));
    foreign.children.push_back(std::move(read.foreign));
  }
  if (type.id == TypeId::map) {
    DataType& entry = type.children[0].type;
    if (entry.id != TypeId::structure || entry.children.size() != 2) {
      fail(ErrorKind::invalid_argument, "a map cannot have entries of {}", to_string(entry));
    }
    type = DataType::map(std::move(entry.children[0]), std::move(entry.children[1]));
  }
  return foreign;
}

// Whether the entry now shows in the field itself.
bool absorb(Field& field, std::string_view key, std::string_view value) {
  DataType& type = field.type;
  if (key == field_id_key) {
    const auto id = parse_numbers(value);
    if (id.size() == 1 && id[0] >= 0) field.field_id = id[0];
    return id.size() == 1;
  }
  if (key == annotation_key) {
    type.annotation = from_hex(value).value_or("");
    return !type.annotation.empty();
  }
  const TypeId before = type.id;
  const std::string_view extension = key == extension_name_key ? value : "";
  if (type.id == TypeId::structure && extension == variant_extension) {
    if (type.annotation.empty()) type.annotation = variant_annotation;
    return true;
  }
  if (type.id == TypeId::string && key == enumeration_key) type.id = TypeId::enumeration;
  if (type.id == TypeId::string && extension == json_extension) type.id = TypeId::json;
  if (type.id == TypeId::fixed_binary && type.width == 16 && extension == uuid_extension) {
    type.id = TypeId::uuid;
    type.width = 0;
  }
  return type.id != before;
}

// Takes off the extension that an export gave the field for its annotation. One that says anything
// else is the field's own.
void absorb_geoarrow(Field& field) {
  const std::optional<GeospatialType> type = geospatial_type(field.type);
  if (!type) return;
  const KeyValues implied{{std::string(extension_name_key), std::string(geoarrow_extension)},
                          {std::string(extension_metadata_key), geoarrow_metadata(*type, {})}};
  KeyValues rest = field.metadata;
  const auto is_implied = [&](const auto& entry) {
    return std::ranges::count(implied, entry) != 0;
  };
  if (std::erase_if(rest, is_implied) == implied.size()) field.metadata = std::move(rest);
}

ForeignField read_field(const ArrowSchema* schema, int depth) {
  if (schema == nullptr) fail(ErrorKind::invalid_argument, "the Arrow schema lacks a child");
  if (depth > max_depth) fail(ErrorKind::limit_exceeded, "types nest over {} deep", max_depth);
  ForeignField read{.foreign = read_type(*schema, depth)};
  Field& field = read.field;
  field.name = text_of(schema->name);
  field.type = read.foreign.type;
  field.nullable = (schema->flags & ARROW_FLAG_NULLABLE) != 0;
  bool extension_absorbed = false;
  for (auto& [key, value] : decode_metadata(schema->metadata)) {
    if (absorb(field, key, value)) {
      extension_absorbed = extension_absorbed || key == extension_name_key;
    } else {
      field.metadata.emplace_back(std::move(key), std::move(value));
    }
  }
  std::erase_if(field.metadata, [&](const auto& entry) {
    return extension_absorbed && entry.first == extension_metadata_key;
  });
  absorb_geoarrow(field);
  return read;
}

}  // namespace

ForeignSchema read_foreign_schema(const ArrowSchema& schema) {
  if (schema.release == nullptr) fail(ErrorKind::invalid_argument, "the Arrow schema was released");
  if (text_of(schema.format) != "+s") {
    fail(ErrorKind::invalid_argument,
         "expected a table or record batch, not one column of the "
         "Arrow format {}",
         quote(text_of(schema.format)));
  }
  ForeignSchema result{.schema = {.metadata = decode_metadata(schema.metadata)}};
  const auto columns = children_of(schema);
  result.schema.fields.reserve(columns.size());
  result.columns.reserve(columns.size());
  for (const ArrowSchema* column : columns) {
    try {
      ForeignField read = read_field(column, 1);
      result.schema.fields.push_back(std::move(read.field));
      result.columns.push_back(std::move(read.foreign));
    } catch (const Error& error) {
      throw error.at({.column = std::string(column == nullptr ? "" : text_of(column->name))});
    }
  }
  return result;
}

Schema import_schema(const ArrowSchema& schema) { return read_foreign_schema(schema).schema; }

}  // namespace marquet
