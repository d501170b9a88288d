#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

// IEEE 754 half precision, held as its 16 bits.
namespace marquet {

inline constexpr std::uint16_t float16_sign = 0x8000;
inline constexpr std::uint16_t float16_infinity = 0x7C00;

constexpr bool float16_is_nan(std::uint16_t bits) noexcept {
  return (bits & ~float16_sign) > float16_infinity;
}

/// Exact.
inline float float16_to_float(std::uint16_t bits) noexcept {
  const std::uint32_t size = bits & 0x7FFFU;
  float value = 0;
  if (size < 0x0400) {
    value = static_cast<float>(size) * 0x1p-24F;
  } else if (size < float16_infinity) {
    value = std::bit_cast<float>((size << 13) + ((127U - 15U) << 23));
  } else {
    value = std::bit_cast<float>(size << 13 | 0x7F80'0000U);
  }
  return (bits & float16_sign) != 0 ? -value : value;
}

/// The nearest, with ties to even. Too great a value becomes infinite.
inline std::uint16_t float16_from_double(double value) noexcept {
  const int sign = std::signbit(value) ? float16_sign : 0;
  const double size = std::fabs(value);
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | float16_infinity | 0x0200);
  if (size >= 65'520) return static_cast<std::uint16_t>(sign | float16_infinity);
  const int exponent = std::ilogb(std::max(size, 0x1p-14));
  // The leading bit, and any carry from rounding, add themselves to the exponent.
  const int significand = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + significand));
}

}  // namespace marquet
