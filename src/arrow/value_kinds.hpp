#pragma once

#include <cmath>
#include <string>

#include "marquet/value.hpp"

namespace marquet {

inline bool is_nan(const Value& value) noexcept {
  const auto* number = value.get<double>();
  return number != nullptr && std::isnan(*number);
}

/// Those of text or of `Bytes`, otherwise null.
inline const std::string* bytes_of(const Value& value) noexcept {
  const auto* bytes = value.get<Bytes>();
  return bytes != nullptr ? &bytes->data : value.get<std::string>();
}

/// Whether the type's values are text or `Bytes`.
inline bool holds_bytes(const DataType& type) noexcept {
  return type.id >= TypeId::interval && !type.is_nested();
}

}  // namespace marquet
