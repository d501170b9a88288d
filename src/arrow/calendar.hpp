#pragma once

#include <cstdint>
#include <optional>

#include "marquet/value.hpp"

// The proleptic Gregorian calendar and units of time, with no zones and no leap seconds.
namespace marquet {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

inline constexpr std::int64_t seconds_per_day = 86'400;
inline constexpr std::int64_t nanos_per_second = 1'000'000'000;
inline constexpr std::int64_t nanos_per_day = seconds_per_day * nanos_per_second;

constexpr std::int64_t units_per_second(TimeUnit unit) noexcept {
  switch (unit) {
    case TimeUnit::second: return 1;
    case TimeUnit::milli: return 1'000;
    case TimeUnit::micro: return 1'000'000;
    case TimeUnit::nano: break;
  }
  return nanos_per_second;
}

constexpr std::int64_t nanos_per_unit(TimeUnit unit) noexcept {
  return nanos_per_second / units_per_second(unit);
}

/// Rounds towards minus infinity. `divisor` is positive.
template <typename T>
constexpr T floor_divide(T dividend, std::int64_t divisor) noexcept {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

/// What `floor_divide` leaves, from 0 up to `divisor`.
constexpr std::int64_t floor_modulo(std::int64_t dividend, std::int64_t divisor) noexcept {
  const std::int64_t rest = dividend % divisor;
  return rest < 0 ? rest + divisor : rest;
}

struct CivilDate {
  std::int64_t year = 1970;
  int month = 1;
  int day = 1;
  bool operator==(const CivilDate&) const = default;
};

constexpr int days_in_month(std::int64_t year, int month) noexcept {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

// std::chrono's years end at 32767, and a column's do not. These two count years from 1 March, so
// that the leap day comes last, and hold for any day that 64 bits of seconds can reach.

inline constexpr std::int64_t days_per_400_years = 146'097;
inline constexpr std::int64_t days_from_march_0000_to_1970 = 719'468;

constexpr std::int64_t days_from_civil(CivilDate date) noexcept {
  const bool is_early = date.month <= 2;
  const std::int64_t year = date.year - (is_early ? 1 : 0);
  const int month = date.month + (is_early ? 9 : -3);
  const std::int64_t leap_days = (year >> 2) - floor_divide(year, 100) + floor_divide(year, 400);
  return year * 365 + leap_days + (153 * month + 2) / 5 + date.day - 1 -
         days_from_march_0000_to_1970;
}

constexpr CivilDate civil_from_days(std::int64_t days) noexcept {
  const std::int64_t quarter_days = 4 * (days + days_from_march_0000_to_1970) + 3;
  const std::int64_t century = floor_divide(quarter_days, days_per_400_years);
  const int in_century = static_cast<int>(quarter_days - century * days_per_400_years) | 3;
  const int day_of_year = in_century % 1461 / 4;
  const int month = (5 * day_of_year + 2) / 153;
  const bool is_early = month >= 10;
  return {.year = century * 100 + in_century / 1461 + (is_early ? 1 : 0),
          .month = month + (is_early ? -9 : 3),
          .day = day_of_year - (153 * month + 2) / 5 + 1};
}

/// Of a date or timestamp since 1970, of a time since midnight, and of a duration. Otherwise
/// nothing.
std::optional<Int128> to_nanoseconds(const Value& value) noexcept;

}  // namespace marquet
