#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "arrow/iso8601.hpp"

// Dates and times as people and spreadsheets write them.
namespace marquet::text {

/// What a date means under each order of day and month. The two are the same where the spelling
/// settles it, and one is absent where it would be no date.
struct DateReadings {
  std::optional<ParsedTimestamp> day_first;
  std::optional<ParsedTimestamp> month_first;

  /// Its year had two digits, and was taken to lie in 1969 to 2068.
  bool short_year = false;

  bool is_date() const noexcept { return day_first || month_first; }
  bool agree() const noexcept {
    return day_first && month_first && day_first->seconds == month_first->seconds;
  }
};

/// Reads ISO 8601, `2024/01/31`, `31.1.2024`, `1/31/24`, `31 Jan 2024` or `January 31, 2024`,
/// perhaps followed by a time such as `8:05:30 PM` and a zone.
DateReadings scan_date(std::string_view text);

/// Nanoseconds since midnight. `12:30` alone may be minutes or a score, and is not taken.
std::optional<std::int64_t> scan_time(std::string_view text);

}  // namespace marquet::text
