#include "arrow/unite.hpp"

#include <algorithm>

#include "arrow/names.hpp"
#include "arrow/variant_type.hpp"
#include "marquet/schema.hpp"

namespace marquet {
namespace {

constexpr std::int32_t max_precision = 76;

DataType decimal_for(const DataType& type) {
  switch (type.id) {
    case TypeId::decimal: return type;
    case TypeId::int8:
    case TypeId::uint8: return DataType::decimal(3, 0);
    case TypeId::int16:
    case TypeId::uint16: return DataType::decimal(5, 0);
    case TypeId::int32:
    case TypeId::uint32: return DataType::decimal(10, 0);
    case TypeId::int64: return DataType::decimal(19, 0);
    default: return DataType::decimal(20, 0);
  }
}

std::optional<DataType> unite_decimals(const DataType& left, const DataType& right) {
  const std::int32_t scale = std::max(left.scale, right.scale);
  const std::int32_t whole = std::max(left.precision - left.scale, right.precision - right.scale);
  if (whole + scale > max_precision) return std::nullopt;
  return DataType::decimal(whole + scale, scale);
}

// A float or a signed integer holds each unsigned integer of half its width.
std::size_t width_needed(const DataType& type, bool as_float) {
  const bool doubles = as_float ? type.is_integer() : type.is_unsigned();
  return type.value_width() * (doubles ? 2 : 1);
}

std::optional<DataType> unite_numbers(const DataType& left, const DataType& right) {
  const bool floating = left.is_floating() || right.is_floating();
  if (left.id == TypeId::decimal || right.id == TypeId::decimal) {
    if (floating) return std::nullopt;
    return unite_decimals(decimal_for(left), decimal_for(right));
  }
  if (left.is_unsigned() && right.is_unsigned()) return DataType{.id = std::max(left.id, right.id)};
  switch (std::max(width_needed(left, floating), width_needed(right, floating))) {
    case 1: return DataType{.id = TypeId::int8};
    case 2: return DataType{.id = floating ? TypeId::float16 : TypeId::int16};
    case 4: return DataType{.id = floating ? TypeId::float32 : TypeId::int32};
    case 8: return DataType{.id = floating ? TypeId::float64 : TypeId::int64};
    default: break;
  }
  if (floating) return std::nullopt;
  return DataType::decimal(20, 0);
}

std::optional<DataType> unite_times(const DataType& left, const DataType& right) {
  DataType type{.id = left.id, .unit = std::max(left.unit, right.unit), .timezone = left.timezone};
  type.from_int96 = left.from_int96 && right.from_int96;
  if (left.from_int96) type.timezone = right.timezone;
  if (left.timezone == right.timezone || left.from_int96 || right.from_int96) return type;
  if (left.timezone.empty() != right.timezone.empty()) {
    // Writers disagree on the flag for a time of day, whose values mean the same either way.
    if (left.id == TypeId::timestamp) return std::nullopt;
    type.timezone.clear();
    return type;
  }
  type.timezone = "UTC";
  return type;
}

bool describes_type(std::string_view key) {
  return key.starts_with("ARROW:extension:") || key.starts_with("_PL_") ||
         key.starts_with("marquet.type.");
}

// An extension type, or Polars' list of categories, holds only if both fields have the same.
void unite_metadata(Field& field, const Field& other) {
  if (field.type.id == TypeId::null) field.metadata = other.metadata;
  if (other.type.id == TypeId::null || field.metadata == other.metadata) return;
  const auto of_type = [](KeyValues entries) {
    std::erase_if(entries, [](const auto& entry) { return !describes_type(entry.first); });
    std::ranges::sort(entries);
    return entries;
  };
  if (of_type(field.metadata) != of_type(other.metadata)) forget_type_metadata(field);
}

std::optional<DataType> unite_structs(const DataType& left, const DataType& right) {
  std::vector<Field> fields = left.children;
  if (unite_fields(fields, right.children) != nullptr) return std::nullopt;
  return DataType::structure(std::move(fields));
}

std::optional<DataType> unite_lists(const DataType& left, const DataType& right) {
  Field element = left.children[0];
  if (!unite_into(element, right.children[0])) return std::nullopt;
  return DataType::list(std::move(element));
}

// Keys and values are matched by position, since writers name them differently.
std::optional<DataType> unite_maps(const DataType& left, const DataType& right) {
  std::vector<Field> entry = left.children[0].type.children;
  const std::vector<Field>& other = right.children[0].type.children;
  if (!unite_into(entry[0], other[0]) || !unite_into(entry[1], other[1])) return std::nullopt;
  return DataType::map(std::move(entry[0]), std::move(entry[1]));
}

bool is_number(const DataType& type) {
  return type.is_integer() || type.is_floating() || type.id == TypeId::decimal;
}

bool is_bytes(const DataType& type) {
  return type.is_variable_length() || type.id == TypeId::fixed_binary;
}

std::optional<DataType> unite_values(const DataType& left, const DataType& right) {
  if (is_number(left) && is_number(right)) return unite_numbers(left, right);
  if (left.id != right.id || left.value_width() != right.value_width()) {
    if (left.is_text() && right.is_text()) return DataType{.id = TypeId::string};
    if (is_bytes(left) && is_bytes(right)) return DataType{.id = TypeId::binary};
    if (left.id != right.id) return std::nullopt;
  }
  switch (left.id) {
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::duration: return unite_times(left, right);
    case TypeId::list: return unite_lists(left, right);
    case TypeId::map: return unite_maps(left, right);
    case TypeId::structure: return unite_structs(left, right);
    default: return DataType{.id = left.id, .width = left.width};
  }
}

}  // namespace

bool unite_into(Field& field, const Field& other) {
  auto type = unite(field.type, other.type);
  if (!type) return false;
  unite_metadata(field, other);
  field.type = std::move(*type);
  field.nullable = field.nullable || other.nullable;
  if (field.field_id != other.field_id) field.field_id.reset();
  return true;
}

bool has_int96(const DataType& type) {
  return type.from_int96 || std::ranges::any_of(type.children, [](const Field& child) {
           return has_int96(child.type);
         });
}

void forget_type_metadata(Field& field) {
  std::erase_if(field.metadata, [](const auto& entry) { return describes_type(entry.first); });
}

const Field* unite_fields(std::vector<Field>& united, std::span<const Field> more) {
  const FieldPairs pairs(united, more);
  for (std::size_t at = 0; at < more.size(); ++at) {
    if (const std::optional<std::size_t> match = pairs.sources[at]) {
      if (!unite_into(united[*match], more[at])) return &more[at];
    } else {
      united.emplace_back(more[at]).nullable = true;
    }
  }
  for (const std::size_t place : pairs.left_over) united[place].nullable = true;
  return nullptr;
}

std::optional<DataType> unite(const DataType& left, const DataType& right) {
  if (right.id == TypeId::null || (left == right && !has_int96(left))) return left;
  if (left.id == TypeId::null) return right;
  if (left.annotation != right.annotation) return std::nullopt;
  auto type = unite_values(left, right);
  // Each writer shreds a variant to suit its own rows.
  if (!type) return is_variant(left) ? std::optional(unshredded_variant()) : std::nullopt;
  type->annotation = left.annotation;
  if (left.layout == right.layout && left.width == right.width) {
    type->layout = left.layout;
    type->width = left.width;
  }
  if (left.dictionary == right.dictionary) {
    type->dictionary = left.dictionary;
  } else if (left.dictionary && right.dictionary) {
    type->dictionary = DictionaryType{};
  }
  return type;
}

}  // namespace marquet
