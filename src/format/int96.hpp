#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "arrow/calendar.hpp"
#include "base/bits.hpp"

namespace marquet {

inline constexpr std::size_t int96_bytes = 12;

/// An INT96, which is nanoseconds into a Julian day, as a count since 1970, rounded down. Nothing
/// if that does not fit.
inline std::optional<std::int64_t> int96_to_count(const std::uint8_t* value, TimeUnit unit) {
  constexpr std::int64_t julian_day_of_1970 = 2'440'588;
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t micros_per_day = nanos_per_day / 1000;
  const std::int64_t day = load<std::int32_t>(value + 8);
  const auto nanos = load<std::int64_t>(value);
  const std::int64_t per_unit = nanos_per_unit(unit);

  Int128 count =
      Int128{day - julian_day_of_1970} * (nanos_per_day / per_unit) + floor_divide(nanos, per_unit);
  if (day < 0 && unit == TimeUnit::micro && count < least &&
      count + julian_day_of_1970 * micros_per_day >= least) {
    // Spark adds the Julian epoch in 64-bit microseconds, which wraps for its latest times.
    count += Int128{1} << 64;
  }
  if (count != static_cast<std::int64_t>(count)) return std::nullopt;
  return static_cast<std::int64_t>(count);
}

}  // namespace marquet
