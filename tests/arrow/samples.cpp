#include "arrow/samples.hpp"

#include "arrow/dictionary.hpp"

namespace marquet::test {
namespace {

std::string row_of(const Array& array, const DataType& type, std::size_t row) {
  if (array.is_null(row)) return "null";
  if (!type.is_nested()) return to_string(value_at(array, type, row), type);
  std::string text;
  const auto add = [&](std::size_t child, std::size_t at) {
    text +=
        (text.empty() ? "" : ", ") + row_of(array.children[child], type.children[child].type, at);
  };
  if (type.id == TypeId::structure) {
    for (std::size_t i = 0; i < type.children.size(); ++i) add(i, row);
    return "{" + text + "}";
  }
  const auto* offsets = array.offsets.as<std::uint32_t>();
  for (std::size_t item = offsets[row]; item < offsets[row + 1]; ++item) add(0, item);
  return "[" + text + "]";
}

Value sample_value(const DataType& type, std::mt19937& random) {
  const auto small = static_cast<int>(random() % 100);
  const auto letter = static_cast<char>('a' + small % 3);
  if (type.is_variable_length()) return std::string(random() % 40, letter);
  switch (type.id) {
    case TypeId::null: return {};
    case TypeId::boolean: return small % 2 == 0;
    case TypeId::date: return Date{small - 50};
    case TypeId::time: return Time{small * std::int64_t{1'000'000}};
    case TypeId::timestamp: return Timestamp{small - 50, type.unit, !type.timezone.empty()};
    case TypeId::duration: return Duration{small, type.unit};
    case TypeId::interval:
    case TypeId::uuid:
    case TypeId::fixed_binary: return Bytes{std::string(type.value_width(), letter)};
    default: return type.is_unsigned() ? small : small - 50;
  }
}

void append_sample(ArrayBuilder& builder, bool nullable, std::mt19937& random) {
  const DataType& type = builder.type();
  if (nullable && random() % 5 == 0) return builder.append_null();
  if (!type.is_nested()) return builder.append(sample_value(type, random));
  std::size_t repeats = type.id == TypeId::structure ? 1 : random() % 4;
  if (type.layout == Layout::fixed_size) repeats = static_cast<std::size_t>(type.width);
  for (std::size_t i = 0; i < repeats * type.children.size(); ++i) {
    const std::size_t child = i % type.children.size();
    append_sample(builder.child(child), type.children[child].nullable, random);
  }
  builder.end_nested();
}

void encode_some(Array& array, const DataType& type, std::mt19937& random) {
  if (type.dictionary && random() % 4 != 0) array = with_dictionary(array, type);
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    encode_some(array.children[i], type.children[i].type, random);
  }
}

DataType in_layout(const char* text, Layout layout) {
  DataType type = parse_type(text);
  type.layout = layout;
  if (layout == Layout::fixed_size) type.width = 2;
  return type;
}

DataType encoded(DataType type, DictionaryType dictionary) {
  type.dictionary = dictionary;
  return type;
}

}  // namespace

Texts rows_of(const Array& array, const DataType& type) {
  Texts rows;
  for (std::size_t row = 0; row < array.length; ++row) rows.push_back(row_of(array, type, row));
  return rows;
}

Array array_of(const DataType& type, const std::vector<Value>& values) {
  ArrayBuilder builder(type);
  for (const Value& value : values) builder.append(value);
  return builder.finish();
}

const std::vector<DataType>& sample_types() {
  static const std::vector<DataType> types = [] {
    const DataType words = encoded({.id = TypeId::string}, {});
    std::vector<DataType> all = {
        in_layout("string", Layout::large),
        in_layout("binary", Layout::view),
        in_layout("list<string>", Layout::large),
        in_layout("list<struct<a: int16 not null>>", Layout::fixed_size),
        words,
        encoded(in_layout("json", Layout::view), {.index = TypeId::uint8, .ordered = true}),
        encoded({.id = TypeId::int64}, {.index = TypeId::int64}),
        encoded({.id = TypeId::boolean}, {.index = TypeId::int16}),
        DataType::list({.name = "item", .type = words}),
        DataType::structure({{.name = "word", .type = words}}),
    };
    for (const char* text : {"null",
                             "boolean",
                             "int8",
                             "uint16",
                             "int32",
                             "uint64",
                             "float16",
                             "float32",
                             "float64",
                             "decimal(9, 2)",
                             "decimal(50, 3)",
                             "date",
                             "time(ms)",
                             "time(ns)",
                             "timestamp(us, UTC)",
                             "duration(s)",
                             "interval",
                             "string",
                             "json",
                             "enum",
                             "binary",
                             "fixed_binary(3)",
                             "uuid",
                             "list<list<boolean>>",
                             "map<string, list<int64>>",
                             "struct<a: int32 not null, b: struct<c: string, d: null>>"}) {
      all.push_back(parse_type(text));
    }
    return all;
  }();
  return types;
}

Array sample_array(const DataType& type, std::size_t length, std::mt19937& random) {
  const std::size_t margin = random() % 2 == 0 ? 0 : random() % 12;
  const bool nullable = random() % 4 != 0;
  ArrayBuilder builder(type);
  for (std::size_t i = 0; i < length + 2 * margin; ++i) append_sample(builder, nullable, random);
  Array array = builder.finish();
  encode_some(array, type, random);
  return slice(array, type, margin, length);
}

}  // namespace marquet::test
