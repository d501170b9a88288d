#pragma once

#include <cstdint>
#include <optional>

#include "marquet/schema.hpp"

namespace marquet {

// The numbers of Parquet's variant encoding. The low two bits of a value's first byte are its basic
// type, and the rest say more: a primitive's type, a short string's length, or the widths of an
// object's or array's numbers.

enum class BasicType : std::uint8_t { primitive, short_string, object, array };

enum class Primitive : std::uint8_t {
  null,
  yes,
  no,
  int8,
  int16,
  int32,
  int64,
  float64,
  decimal4,
  decimal8,
  decimal16,
  date,
  timestamp,
  local_timestamp,
  float32,
  binary,
  string,
  time,
  nano_timestamp,
  local_nano_timestamp,
  uuid,
};

inline constexpr std::int32_t most_variant_digits = 38;
inline constexpr std::uint32_t max_variant_depth = 500;

/// It lasts as long as the program. `scale` is a decimal's, from 0 to `most_variant_digits`.
const DataType& type_of(Primitive primitive, std::int32_t scale = 0);

/// What holds the values of `type`: `yes` for booleans. Nothing if a variant has no such type.
std::optional<Primitive> primitive_for(const DataType& type);

}  // namespace marquet
