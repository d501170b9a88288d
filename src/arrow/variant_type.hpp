#pragma once

#include <algorithm>
#include <string_view>

#include "marquet/schema.hpp"

namespace marquet {

// A variant is a struct with Parquet's annotation. Its parts are known by their names.

inline constexpr std::string_view variant_metadata_name = "metadata";
inline constexpr std::string_view variant_value_name = "value";
inline constexpr std::string_view variant_typed_name = "typed_value";

/// In Thrift: the 16th member of `LogicalType`, whose first field is the version, 1.
inline constexpr std::string_view variant_annotation{"\x0C\x20\x13\x01\x00\x00", 6};

inline bool is_variant(const DataType& type) noexcept {
  return type.id == TypeId::structure &&
         type.annotation.starts_with(variant_annotation.substr(0, 2));
}

inline bool is_shredded(const DataType& variant) {
  return std::ranges::find(variant.children, variant_typed_name, &Field::name) !=
         variant.children.end();
}

inline DataType unshredded_variant() {
  DataType type =
      DataType::structure({{std::string(variant_metadata_name), {TypeId::binary}, false},
                           {std::string(variant_value_name), {TypeId::binary}, false}});
  type.annotation = variant_annotation;
  return type;
}

}  // namespace marquet
