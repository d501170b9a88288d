#include <algorithm>
#include <charconv>
#include <cmath>

#include "arrow/int256.hpp"
#include "arrow/iso8601.hpp"
#include "arrow/rounding.hpp"
#include "arrow/value_text.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

constexpr std::size_t uuid_bytes = 16;

using TextSpace = std::array<char, std::max(max_decimal_length, max_iso8601_length)>;

template <typename Float>
std::string float_text(Float number) {
  if (std::isnan(number)) return "nan";
  TextSpace text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string float16_text(double number) {
  constexpr int enough_digits = 5;
  for (int digits = 1; digits <= enough_digits && std::isfinite(number); ++digits) {
    TextSpace text;
    char* const end = std::to_chars(text.data(), text.data() + text.size(), number,
                                    std::chars_format::general, digits)
                          .ptr;
    const double shortened = parse_float({text.data(), end}, TypeId::float64).value_or(number);
    if (round_to_float(shortened, TypeId::float16) == number) return float_text(shortened);
  }
  return float_text(number);
}

std::string escaped(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      text += byte;
    } else {
      text += "\\x" + to_hex({&byte, 1});
    }
  }
  return text;
}

/// A backslash that starts no `\xNN` stands for itself.
std::string unescaped(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool may_be_escape = text.size() >= 4 && text.starts_with("\\x");
    const auto byte = may_be_escape ? from_hex(text.substr(2, 2)) : std::nullopt;
    bytes += byte ? byte->front() : text.front();
    text.remove_prefix(byte ? 4 : 1);
  }
  return bytes;
}

std::string uuid_text(std::string_view bytes) {
  std::string text = to_hex(bytes);
  for (const std::size_t place : {8U, 13U, 18U, 23U}) text.insert(place, 1, '-');
  return text;
}

std::optional<Value> parse_uuid(std::string_view text) {
  std::string digits(text);
  if (digits.size() == 2 * uuid_bytes + 4) {
    for (const std::size_t place : {23U, 18U, 13U, 8U}) {
      if (digits[place] == '-') digits.erase(place, 1);
    }
  }
  auto bytes = from_hex(digits);
  if (!bytes || bytes->size() != uuid_bytes) return std::nullopt;
  return Bytes{std::move(*bytes)};
}

struct Printer {
  std::string operator()(std::monostate /*null*/) const { return "null"; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(std::uint64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return float_text(value); }
  std::string operator()(const std::string& value) const { return value; }
  std::string operator()(const Bytes& value) const { return escaped(value.data); }
  std::string operator()(const Decimal& value) { return up_to(write_decimal(start(), value)); }
  std::string operator()(Date value) { return up_to(write_date(start(), value.days)); }
  std::string operator()(Time value) { return up_to(write_time(start(), value.nanoseconds)); }
  std::string operator()(Timestamp value) { return up_to(write_timestamp(start(), value)); }
  std::string operator()(Duration value) { return up_to(write_duration(start(), value)); }
  std::string operator()(MonthsDaysNanos value) { return up_to(write_interval(start(), value)); }

  char* start() { return space.data(); }
  std::string up_to(char* end) { return {start(), end}; }
  TextSpace space;
};

std::optional<Value> parse_boolean(std::string_view text) {
  if (equal_ignoring_case(text, "true") || text == "1") return true;
  if (equal_ignoring_case(text, "false") || text == "0") return false;
  return std::nullopt;
}

std::optional<Value> parse_number(std::string_view text) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error == std::errc{} && end == text.data() + text.size()) return integer;
  return Decimal::parse(text);
}

/// The coarsest unit from `coarsest` on that counts `nanoseconds` exactly, with that count.
std::optional<Duration> to_duration(Int128 nanoseconds, TimeUnit coarsest) {
  TimeUnit unit = coarsest;
  while (nanoseconds % nanos_per_unit(unit) != 0) {
    unit = static_cast<TimeUnit>(static_cast<int>(unit) + 1);
  }
  const Int128 count = nanoseconds / nanos_per_unit(unit);
  if (count != static_cast<std::int64_t>(count)) return std::nullopt;
  return Duration{static_cast<std::int64_t>(count), unit};
}

std::optional<Value> parse_instant(std::string_view text) {
  const auto parsed = parse_timestamp(text);
  if (!parsed) return std::nullopt;
  const auto since_1970 = to_duration(
      Int128{parsed->seconds} * nanos_per_second + parsed->nanoseconds, TimeUnit::milli);
  if (!since_1970) return std::nullopt;
  return Timestamp{since_1970->count, since_1970->unit, parsed->has_zone};
}

std::optional<Value> parse_length_of_time(std::string_view text, TimeUnit unit) {
  if (const auto nanoseconds = parse_duration(text)) {
    return to_duration(*nanoseconds, TimeUnit::second);
  }
  const auto number = parse_number(text);
  if (!number || number->get<std::int64_t>() == nullptr) return std::nullopt;
  return Duration{*number->get<std::int64_t>(), unit};
}

std::optional<Value> parse_interval_bytes(std::string_view text) {
  const auto interval = parse_interval(text);
  if (!interval) return std::nullopt;
  Bytes bytes{std::string(sizeof(MonthsDaysNanos), '\0')};
  store(bytes.data.data(), *interval);
  return bytes;
}

std::optional<Value> parse_time_of_day(std::string_view text) {
  const auto nanoseconds = parse_time(text);
  return nanoseconds ? std::optional<Value>(Time{*nanoseconds}) : std::nullopt;
}

bool overflowed(const Value& value, std::string_view text) {
  const auto* number = value.get<double>();
  return number != nullptr && std::isinf(*number) && text.find_first_of("iI") == text.npos;
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const std::uint8_t byte : as_bytes(bytes)) {
    text += digits[byte >> 4];
    text += digits[byte & 15U];
  }
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* at = text.data(); at != text.data() + text.size(); at += 2) {
    std::uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::optional<Value> parse_like(std::string_view text, const DataType& type) {
  if (type.is_text()) return std::string(text);
  if (type.is_integer()) return parse_number(text);
  if (type.is_floating()) return parse_float(text, type.id);
  switch (type.id) {
    case TypeId::boolean: return parse_boolean(text);
    case TypeId::decimal: return parse_number(text);
    case TypeId::date:
    case TypeId::timestamp: return parse_instant(text);
    case TypeId::time: return parse_time_of_day(text);
    case TypeId::duration: return parse_length_of_time(text, type.unit);
    case TypeId::interval: return parse_interval_bytes(text);
    case TypeId::binary:
    case TypeId::fixed_binary: return Bytes{unescaped(text)};
    case TypeId::uuid: return parse_uuid(text);
    default: return std::nullopt;
  }
}

Value parse_value(std::string_view text, const DataType& type) {
  const auto value = parse_like(text, type);
  if (!value) {
    fail(ErrorKind::invalid_argument, "{} is not a valid {}", quote(text), to_string(type));
  }
  auto held = exactly_as(*value, type);
  if (!held && type.is_text()) fail(ErrorKind::invalid_argument, "{} is not UTF-8", quote(text));
  if (!held || overflowed(*held, text)) {
    fail(ErrorKind::invalid_argument, "{} does not fit {}", quote(text), to_string(type));
  }
  return std::move(*held);
}

std::string to_string(const Value& value) { return std::visit(Printer{}, value.variant()); }

std::string to_string(const Value& value, const DataType& type) {
  if (const auto* number = value.get<double>()) {
    if (type.id == TypeId::float32) return float_text(static_cast<float>(*number));
    if (type.id == TypeId::float16) return float16_text(*number);
  }
  if (const auto* bytes = value.get<Bytes>(); bytes && bytes->data.size() == type.value_width()) {
    if (type.id == TypeId::uuid) return uuid_text(bytes->data);
    if (type.id == TypeId::interval) return Printer{}(load<MonthsDaysNanos>(bytes->data.data()));
  }
  return to_string(value);
}

}  // namespace marquet
