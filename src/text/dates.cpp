#include "text/dates.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace marquet::text {
namespace {

constexpr std::size_t longest_date = 64;
constexpr std::array<std::string_view, 12> month_names = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};

/// A number, or a month's name.
struct Part {
  int value = 0;
  std::size_t digits = 0;

  bool is_name() const { return digits == 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
  bool is_year() const { return digits == 2 || digits == 4; }
};

std::string_view take_all(std::string_view& text, bool (*wanted)(char)) {
  const std::string_view taken(text.begin(), std::find_if_not(text.begin(), text.end(), wanted));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<Part> take_part(std::string_view& text) {
  const std::string_view digits = take_all(text, [](char c) { return c >= '0' && c <= '9'; });
  if (digits.size() > 4) return std::nullopt;
  Part part{.digits = digits.size()};
  for (const char digit : digits) part.value = part.value * 10 + (digit - '0');
  if (!digits.empty()) return part;

  const auto word = take_all(text, [](char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; });
  if (word.size() < 3) return std::nullopt;
  for (const std::string_view name : month_names) {
    ++part.value;
    if (equal_ignoring_case(word, name.substr(0, word.size()))) return part;
  }
  return std::nullopt;
}

std::string_view take_gap(std::string_view& text) {
  return take_all(text, [](char c) { return c == ' ' || (c >= ',' && c <= '/'); });
}

/// `8:05 PM` as `20:05`, with whatever follows it. Empty if it is no time.
std::string iso_time(std::string_view text) {
  const std::optional<Part> hour = take_part(text);
  if (!hour || !hour->is_short() || !text.starts_with(':')) return {};
  const std::string_view rest = take_all(text, [](char c) { return c >= '.' && c <= ':'; });
  int hours = hour->value;
  const std::string_view gap = text.starts_with("\u202F") ? "\u202F" : " ";
  const std::string_view after = text.substr(text.starts_with(gap) ? gap.size() : 0);
  const bool afternoon = equal_ignoring_case(after.substr(0, 2), "pm");
  if (afternoon || equal_ignoring_case(after.substr(0, 2), "am")) {
    if (hours < 1 || hours > 12) return {};
    hours = hours % 12 + (afternoon ? 12 : 0);
    text = after.substr(2);
  }
  std::string out = {static_cast<char>('0' + hours / 10), static_cast<char>('0' + hours % 10)};
  return out.append(rest).append(text == " GMT" ? "Z" : text);
}

/// The time and zone after a date, as they would be on 1970-01-01.
std::optional<ParsedTimestamp> scan_clock(std::string_view text) {
  if (text.empty()) return ParsedTimestamp{};
  const std::string_view gap =
      take_all(text, [](char c) { return c == ' ' || c == ',' || c == 'T'; });
  if (gap.empty()) return std::nullopt;
  return parse_timestamp("1970-01-01T" + iso_time(text));
}

std::optional<ParsedTimestamp> on_day(Part year, Part month, Part day, ParsedTimestamp clock) {
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
  if (month.value < 1 || month.value > 12 || month.digits > 2 || !day.is_short()) return {};
  if (day.value < 1 || day.value > days_in_month(year.value, month.value)) return {};
  clock.seconds += days_from_civil({year.value, month.value, day.value}) * seconds_per_day;
  return clock;
}

DateReadings either_way(std::optional<ParsedTimestamp> date, bool short_year = false) {
  return {date, date, short_year};
}

}  // namespace

DateReadings scan_date(std::string_view text) {
  if (text.size() < 6 || text.size() > longest_date) return {};
  if (const auto iso = parse_timestamp(text)) return either_way(iso);

  const std::optional<Part> first = take_part(text);
  if (!first) return {};
  const std::string_view gap = take_gap(text);
  const std::optional<Part> second = take_part(text);
  const std::string_view next_gap = take_gap(text);
  const std::optional<Part> third = take_part(text);
  if (!second || !third || gap.empty() || next_gap.empty()) return {};
  const std::optional<ParsedTimestamp> clock = scan_clock(text);
  if (!clock) return {};

  const bool named = first->is_name() || second->is_name();
  if (!named && (gap != next_gap || (gap != "/" && gap != "-" && gap != "."))) return {};
  if (first->digits == 4) {
    const bool like_a_version = gap == "." && (second->digits == 1 || third->digits == 1);
    return like_a_version ? DateReadings{} : either_way(on_day(*first, *second, *third, *clock));
  }
  if (!third->is_year()) return {};
  const DateReadings readings = {on_day(*third, *second, *first, *clock),
                                 on_day(*third, *first, *second, *clock), third->digits == 2};
  if (!named) return readings;
  return either_way(first->is_name() ? readings.month_first : readings.day_first,
                    readings.short_year);
}

std::optional<std::int64_t> scan_time(std::string_view text) {
  if (text.size() < 6 || text.size() > longest_date) return std::nullopt;
  if (text[1] != ':' && text[2] != ':') return std::nullopt;
  return parse_time(iso_time(text));
}

}  // namespace marquet::text
