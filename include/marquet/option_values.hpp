#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The values of options, as every front end spells them. Each throws for text that is wrong.
namespace marquet {

/// At least one byte: `65536`, `512KiB` or `1.5MB`.
std::uint64_t parse_size(std::string_view text);

/// A size, or 0 for a store that is to keep nothing.
std::uint64_t parse_budget(std::string_view text);

/// A whole number from 0 up.
std::int64_t parse_count(std::string_view text);

/// A length of time from 0 up: seconds, such as `90` or `1.5`, or a number with one of the units
/// `ms`, `s`, `m`, `h`, `d` and `w`. It is rounded up.
std::chrono::milliseconds parse_time_span(std::string_view text);

/// Likewise for a time limit, which is above 0 and up to a million seconds.
std::chrono::milliseconds parse_seconds(std::string_view text);

/// `true`, `yes`, `on` or `1`, or their opposites.
bool parse_switch(std::string_view text);

/// The items of a list, cut at the commas that are outside double quotes and pairs of parentheses,
/// without spaces round them. Unless `keep_quotes`, an item in quotes loses them, and `""` in it is
/// one quote.
std::vector<std::string> parse_list(std::string_view text, bool keep_quotes = false);

}  // namespace marquet
