#pragma once

#include <string>
#include <string_view>

#include "marquet/schema.hpp"

// How the Arrow C Data Interface spells types, for export and import alike.
namespace marquet {

/// A format string with no parameters.
struct SimpleFormat {
  std::string_view text;
  TypeId id;
  Layout layout = Layout::plain;
};

inline constexpr SimpleFormat simple_formats[] = {
    {"n", TypeId::null},
    {"b", TypeId::boolean},
    {"c", TypeId::int8},
    {"s", TypeId::int16},
    {"i", TypeId::int32},
    {"l", TypeId::int64},
    {"C", TypeId::uint8},
    {"S", TypeId::uint16},
    {"I", TypeId::uint32},
    {"L", TypeId::uint64},
    {"e", TypeId::float16},
    {"f", TypeId::float32},
    {"g", TypeId::float64},
    {"tdD", TypeId::date},
    {"tin", TypeId::interval},
    {"u", TypeId::string},
    {"U", TypeId::string, Layout::large},
    {"vu", TypeId::string, Layout::view},
    {"z", TypeId::binary},
    {"Z", TypeId::binary, Layout::large},
    {"vz", TypeId::binary, Layout::view},
    {"+l", TypeId::list},
    {"+L", TypeId::list, Layout::large},
    {"+m", TypeId::map},
    {"+s", TypeId::structure},
};

/// In the order of `TimeUnit`.
inline constexpr std::string_view unit_letters = "smun";

// Field metadata that stands for what Arrow's types cannot say.
inline constexpr std::string_view field_id_key = "PARQUET:field_id";
inline constexpr std::string_view extension_name_key = "ARROW:extension:name";
inline constexpr std::string_view extension_metadata_key = "ARROW:extension:metadata";
inline constexpr std::string_view uuid_extension = "arrow.uuid";
inline constexpr std::string_view json_extension = "arrow.json";
inline constexpr std::string_view variant_extension = "arrow.parquet.variant";
inline constexpr std::string_view enumeration_key = "marquet:enum";
inline constexpr std::string_view annotation_key = "marquet:logical_type";  ///< In hexadecimal.

/// A string or binary view. A value of up to `inline_bytes` takes the place of all after `length`.
struct ByteView {
  static constexpr std::int32_t inline_bytes = 12;
  std::int32_t length;
  std::int32_t prefix;
  std::int32_t buffer;
  std::int32_t offset;
};

/// The layout that `type` is exported in: its own if that suits the type, otherwise plain.
inline Layout exported_layout(const DataType& type) {
  const Layout unsuited = type.id == TypeId::list ? Layout::view : Layout::fixed_size;
  const bool has_layouts = type.id == TypeId::list || type.is_variable_length();
  return has_layouts && type.layout != unsuited ? type.layout : Layout::plain;
}

inline bool exported_as_dictionary(const DataType& type) {
  return type.dictionary && !type.is_nested() && type.id != TypeId::null;
}

}  // namespace marquet
