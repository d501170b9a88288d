#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "arrow/calendar.hpp"

// Dates and times as text. Nothing here allocates or throws.
namespace marquet {

/// A date and time as it was written, moved to UTC if it had an offset.
struct ParsedTimestamp {
  std::int64_t seconds = 0;
  std::int32_t nanoseconds = 0;  ///< Into that second.
  bool has_time = false;
  bool has_zone = false;

  /// Nothing if the count would be rounded or overflow.
  std::optional<std::int64_t> count_in(TimeUnit unit) const noexcept;
};

/// The parts of an interval, laid out as an array holds them.
struct MonthsDaysNanos {
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::int64_t nanoseconds = 0;
};

/// `2024-05-01`, as days since 1970. A year of over four digits has a sign.
std::optional<std::int32_t> parse_date(std::string_view text) noexcept;

/// `08:30`, `08:30:15` or `08:30:15.25`, as nanoseconds since midnight.
std::optional<std::int64_t> parse_time(std::string_view text) noexcept;

/// A date; then perhaps `T` or a space and a time; then perhaps `Z`, `UTC`, `+02`, `+0200` or
/// `+02:00`.
std::optional<ParsedTimestamp> parse_timestamp(std::string_view text) noexcept;

/// Such as `PT1.5S` or `-P2DT3H`, as nanoseconds. Months and years have no length, and are refused.
std::optional<Int128> parse_duration(std::string_view text) noexcept;

/// Such as `P1Y2M3DT4.5S`, where each part may have a sign.
std::optional<MonthsDaysNanos> parse_interval(std::string_view text) noexcept;

/// What follows writes at most this many characters at `out`, and returns their end. A fraction of
/// a second has 3, 6 or 9 digits, and is left out if it is zero.
inline constexpr std::size_t max_iso8601_length = 64;

char* write_date(char* out, std::int64_t days) noexcept;
char* write_time(char* out, std::int64_t nanoseconds) noexcept;
char* write_timestamp(char* out, Timestamp timestamp, char separator = 'T') noexcept;
char* write_duration(char* out, Duration duration) noexcept;
char* write_interval(char* out, MonthsDaysNanos interval) noexcept;

}  // namespace marquet
