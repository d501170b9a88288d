#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "arrow/calendar.hpp"
#include "marquet/value.hpp"

// The unscaled integers of decimals.
namespace marquet {

inline constexpr std::int32_t max_decimal_digits = 76;

/// Two's complement, low word first: `Decimal::words`, and the layout of a 32-byte decimal.
using Int256 = std::array<std::uint64_t, 4>;

constexpr Int256 to_int256(Int128 value) noexcept {
  const std::uint64_t fill = value < 0 ? ~std::uint64_t{0} : 0;
  return {static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64), fill, fill};
}

constexpr std::optional<Int128> to_int128(const Int256& value) noexcept {
  const auto low = static_cast<Int128>(UInt128{value[1]} << 64 | value[0]);
  return to_int256(low) == value ? std::optional(low) : std::nullopt;
}

constexpr bool is_negative(const Int256& value) noexcept { return value[3] >> 63 != 0; }

constexpr std::strong_ordering compare_signed(const Int256& left, const Int256& right) noexcept {
  if (left[3] != right[3]) {
    return static_cast<std::int64_t>(left[3]) <=> static_cast<std::int64_t>(right[3]);
  }
  if (left[2] != right[2]) return left[2] <=> right[2];
  return left[1] != right[1] ? left[1] <=> right[1] : left[0] <=> right[0];
}

/// Both wrap.
Int256 add(const Int256& left, const Int256& right) noexcept;
Int256 negate(const Int256& value) noexcept;

/// `exponent` is from 0 to `max_decimal_digits`.
const Int256& power_of_ten(std::int32_t exponent) noexcept;

struct RoundedDown {
  Int256 value{};
  bool is_exact = true;
};

/// The greatest integer that, at `scale`, is no more than `number`. Nothing if it would overflow.
std::optional<RoundedDown> round_down(const Decimal& number, std::int32_t scale) noexcept;

/// Writes at most `max_decimal_length` characters, such as `-12.50`, and returns their end. There
/// is an exponent only if the scale is outside what a column can have.
inline constexpr std::size_t max_decimal_length = 160;
char* write_decimal(char* out, const Decimal& number) noexcept;

}  // namespace marquet
