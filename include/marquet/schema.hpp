#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "marquet/buffer.hpp"

namespace marquet {

/// Each comment says how an `Array` holds the type.
enum class TypeId : std::uint8_t {
  null,     ///< No buffers; `null_count` equals `length`.
  boolean,  ///< A bit a value.
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
  decimal,       ///< Little-endian two's complement: 16 bytes up to 38 digits, 32 up to 76.
  date,          ///< 32-bit days since 1970.
  time,          ///< Since midnight: 32 bits for milliseconds, otherwise 64.
  timestamp,     ///< 64 bits since 1970.
  duration,      ///< 64 bits.
  interval,      ///< 32-bit months, 32-bit days, 64-bit nanoseconds.
  string,        ///< Offsets and UTF-8 bytes.
  json,          ///< As `string`.
  enumeration,   ///< As `string`.
  binary,        ///< Offsets and bytes.
  fixed_binary,  ///< `width` bytes a value.
  uuid,          ///< 16 bytes, big-endian.
  list,          ///< Offsets into one child.
  map,           ///< Offsets into one child, a required struct of a key and a value.
  structure,     ///< A child a field, each as long as the struct.
};

/// Only durations use `second`: times and timestamps in seconds are imported as milliseconds.
enum class TimeUnit : std::uint8_t { second, milli, micro, nano };

/// Which of Arrow's equivalent layouts a type is exported in. An `Array` is the same for all.
enum class Layout : std::uint8_t {
  plain,
  large,       ///< 64-bit offsets, for strings, binary and lists.
  view,        ///< For strings and binary.
  fixed_size,  ///< For lists of `width` items each.
};

/// How a dictionary type is exported.
struct DictionaryType {
  TypeId index = TypeId::int32;
  bool ordered = false;
  bool operator==(const DictionaryType&) const = default;
};

using KeyValues = std::vector<std::pair<std::string, std::string>>;

struct Field;

struct DataType {
  TypeId id = TypeId::null;
  TimeUnit unit = TimeUnit::micro;

  /// Of a timestamp or time: empty for a wall-clock reading, otherwise it is counted in UTC.
  std::string timezone;
  std::int32_t precision = 0;
  std::int32_t scale = 0;
  std::int32_t width = 0;
  std::vector<Field> children;
  Layout layout = Layout::plain;

  /// Set when Arrow holds the values as a dictionary. Never on a nested type.
  std::optional<DictionaryType> dictionary;

  /// Parquet's Thrift-encoded `LogicalType` where that is read as its storage (variant, geometry,
  /// BSON, unknown), so that a rewrite keeps it. Such a type has no order.
  std::string annotation;
  /// Of a timestamp read from INT96, which names no zone and yet holds instants: it casts to a
  /// timestamp with a zone too. It plays no part in equality.
  bool from_int96 = false;

  /// Of a variant that was read with `Variants::values`: each row is for `Variant::at`. It plays no
  /// part in equality either.
  bool is_decoded_variant = false;

  static DataType decimal(std::int32_t precision, std::int32_t scale);
  static DataType timestamp(TimeUnit unit, std::string timezone = {});
  static DataType list(Field element);
  static DataType map(Field key, Field value);
  static DataType structure(std::vector<Field> fields);

  bool is_nested() const noexcept { return id >= TypeId::list; }
  bool is_integer() const noexcept { return id >= TypeId::int8 && id <= TypeId::uint64; }
  bool is_unsigned() const noexcept { return id >= TypeId::uint8 && id <= TypeId::uint64; }
  bool is_floating() const noexcept { return id >= TypeId::float16 && id <= TypeId::float64; }
  bool is_text() const noexcept { return id >= TypeId::string && id <= TypeId::enumeration; }
  bool is_variable_length() const noexcept { return is_text() || id == TypeId::binary; }

  /// The bytes that one value takes in an array; 0 for null, boolean, variable-length and nested.
  std::size_t value_width() const noexcept;

  bool operator==(const DataType& other) const;
};

struct Field {
  std::string name;
  DataType type;
  bool nullable = true;
  std::optional<std::int32_t> field_id;
  KeyValues metadata;
  bool operator==(const Field&) const = default;
};

/// A field's place: its index among the schema's fields, then among each struct's children.
using FieldPath = std::vector<std::size_t>;

struct Schema {
  std::vector<Field> fields;
  KeyValues metadata;

  /// The field called `name`, or else the struct field that `name` spells with dots.
  std::optional<FieldPath> find(std::string_view name) const;

  /// As `find`, but throws an error that suggests the nearest name.
  FieldPath resolve(std::string_view name) const;

  /// Throws if `path` leads to no field.
  const Field& at(const FieldPath& path) const;

  /// Bytes that `load` reads back to an equal schema, in this release and every later one.
  Buffer save() const;
  static Schema load(ByteSpan saved);
  bool operator==(const Schema&) const = default;
};

/// Such as `int64`, `decimal(9, 2)`, `timestamp(us, UTC)` or `list<struct<a: string>>`.
std::string to_string(const DataType& type);

/// Reads what `to_string` gives, and the usual SQL names, in any letter case.
DataType parse_type(std::string_view text);

/// Reads fields such as `zip string, "paid at" timestamp`.
Schema parse_schema(std::string_view text);

/// The narrowest type that holds every value of both, if there is one. Struct fields are united by
/// name.
std::optional<DataType> unite(const DataType& left, const DataType& right);

}  // namespace marquet
