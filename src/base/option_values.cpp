#include "marquet/option_values.hpp"

#include <charconv>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

/// 0 for an unknown unit. A bare letter is a binary multiple, as in `dd` and `sort`.
double unit_bytes(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos) return 0;
  if (rest == "b") return std::pow(1000, power + 1);
  return rest.empty() || rest == "i" || rest == "ib" ? std::pow(1024, power + 1) : 0;
}

/// Below 0 for text that is no length of time.
double seconds_in(std::string_view text) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}};
  const char* last = text.data() + text.size();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), last, number);
  for (const auto& [unit, seconds] : units) {
    if (error == std::errc() && unit == std::string_view(end, last)) return number * seconds;
  }
  return -1;
}

std::chrono::milliseconds rounded_up(double seconds) {
  return std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000)));
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  const std::string lowered = to_lower(trim(text));
  const char* last = lowered.data() + lowered.size();
  double number = 0;
  const auto [end, error] = std::from_chars(lowered.data(), last, number, std::chars_format::fixed);
  const double bytes = number * unit_bytes(trim({end, last}));
  if (error != std::errc() || !(bytes >= 1 && bytes < 0x1p63)) {
    fail(ErrorKind::invalid_argument, "{} is not a size such as 65536, 512KiB or 4MB", quote(text));
  }
  return static_cast<std::uint64_t>(std::llround(bytes));
}

std::uint64_t parse_budget(std::string_view text) {
  return trim(text) == "0" ? 0 : parse_size(text);
}

std::int64_t parse_count(std::string_view text) {
  text = trim(text);
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    fail(ErrorKind::invalid_argument, "{} is not a whole number from 0 up", quote(text));
  }
  return count;
}

std::chrono::milliseconds parse_time_span(std::string_view text) {
  const double seconds = seconds_in(text);
  if (!(seconds >= 0 && seconds <= 1e12)) {
    fail(ErrorKind::invalid_argument, "{} is not a length of time such as 90, 30s, 5m, 12h or 3d",
         quote(text));
  }
  return rounded_up(seconds);
}

std::chrono::milliseconds parse_seconds(std::string_view text) {
  const double seconds = seconds_in(text);
  if (!(seconds > 0 && seconds <= 1e6)) {
    fail(ErrorKind::invalid_argument, "{} is not a number of seconds above 0 and up to a million",
         quote(text));
  }
  return rounded_up(seconds);
}

bool parse_switch(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail(ErrorKind::invalid_argument, "{} is neither true nor false", quote(text));
}

std::vector<std::string> parse_list(std::string_view text, bool keep_quotes) {
  std::vector<std::string> items;
  const std::size_t last_close = text.rfind(')');
  bool quoted = false;
  std::size_t depth = 0;
  for (std::size_t begin = 0, at = 0; at <= text.size(); ++at) {
    if (at < text.size()) {
      if (const std::size_t end =
              !quoted && text.substr(at, 2) == "['" ? text.find("']", at + 2) : text.npos;
          end != text.npos)
        at = end;
      if (text[at] == '"') quoted = !quoted;
      if (quoted) continue;
      if (text[at] == '(' && last_close != text.npos && at < last_close) ++depth;
      if (text[at] == ')' && depth != 0) depth = at == last_close ? 0 : depth - 1;
      if (text[at] != ',' || depth != 0) continue;
    }
    std::string item(trim(text.substr(begin, at - begin)));
    begin = at + 1;
    if (!keep_quotes && is_one_quoted_name(item)) {
      item = item.substr(1, item.size() - 2);
      for (std::size_t pair = 0; (pair = item.find("\"\"", pair)) != item.npos;)
        item.erase(++pair, 1);
    }
    items.push_back(std::move(item));
  }
  return items;
}

}  // namespace marquet
