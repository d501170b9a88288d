#include "arrow/rounding.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "arrow/float16.hpp"
#include "arrow/int256.hpp"

namespace marquet {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The least and greatest integers that a type stores.
struct Steps {
  Int256 min;
  Int256 max;
};

Steps steps_of(const DataType& type) {
  if (type.id == TypeId::decimal) {
    const Int256 max =
        add(power_of_ten(std::clamp(type.precision, 0, max_decimal_digits)), to_int256(-1));
    return {negate(max), max};
  }
  const Int128 count = Int128{1} << (8 * type.value_width());
  if (type.is_unsigned()) return {to_int256(0), to_int256(count - 1)};
  Int128 max = count / 2 - 1;
  if (type.id == TypeId::time) {
    max =
        std::min<Int128>(max, std::numeric_limits<std::int64_t>::max() / nanos_per_unit(type.unit));
  }
  return {to_int256(max == count / 2 - 1 ? -max - 1 : -max), to_int256(max)};
}

Value value_of_step(const Int256& step, const DataType& type) {
  const auto count = static_cast<std::int64_t>(step[0]);
  switch (type.id) {
    case TypeId::decimal: return Decimal{step, type.scale};
    case TypeId::uint64: return step[0];
    case TypeId::date: return Date{static_cast<std::int32_t>(count)};
    case TypeId::time: return Time{count * nanos_per_unit(type.unit)};
    case TypeId::timestamp: return Timestamp{count, type.unit, !type.timezone.empty()};
    case TypeId::duration: return Duration{count, type.unit};
    default: return count;
  }
}

/// `floor` is absent for a value too far from zero to have one.
Neighbours neighbours_of_step(const std::optional<RoundedDown>& floor, bool negative,
                              const DataType& type) {
  const Steps steps = steps_of(type);
  if (floor ? compare_signed(floor->value, steps.min) < 0 : negative) {
    return {.above = value_of_step(steps.min, type)};
  }
  if (!floor || compare_signed(floor->value, steps.max) >= 0) {
    const Value max = value_of_step(steps.max, type);
    if (floor && floor->is_exact && floor->value == steps.max) return {max, max, true};
    return {.below = max};
  }
  const Value below = value_of_step(floor->value, type);
  if (floor->is_exact) return {below, below, true};
  return {below, value_of_step(add(floor->value, {1}), type)};
}

/// Every digit of a finite `number`, such as `1.25e-01`.
std::string exact_digits(double number) {
  constexpr int most_digits = 767;
  std::array<char, most_digits + 16> space;
  const auto written = std::to_chars(space.data(), space.data() + space.size(), number,
                                     std::chars_format::scientific, most_digits);
  std::string text(space.data(), written.ptr);
  const std::size_t exponent_at = text.find('e');
  const std::size_t zeros_at = text.find_last_not_of('0', exponent_at - 1) + 1;
  return text.erase(zeros_at, exponent_at - zeros_at);
}

std::optional<RoundedDown> round_down(double number, std::int32_t scale) {
  if (std::isinf(number)) return std::nullopt;
  if (const auto exact = to_decimal(number)) return round_down(*exact, scale);
  auto result = round_down(leading_digits(number), scale);
  if (!result) return std::nullopt;
  if (result->is_exact && number < 0) result->value = add(result->value, to_int256(-1));
  result->is_exact = false;
  return result;
}

std::optional<Neighbours> among_numbers(const Value& value, const DataType& type) {
  const std::int32_t scale = type.id == TypeId::decimal ? type.scale : 0;
  if (const auto* number = value.get<double>()) {
    if (std::isnan(*number)) return std::nullopt;
    return neighbours_of_step(round_down(*number, scale), *number < 0, type);
  }
  const auto number = to_decimal(value);
  if (!number) return std::nullopt;
  return neighbours_of_step(round_down(*number, scale), is_negative(number->words), type);
}

std::optional<Neighbours> among_times(const Value& value, const DataType& type) {
  const auto nanoseconds = to_nanoseconds(value);
  if (!nanoseconds || (value.get<Time>() != nullptr) != (type.id == TypeId::time) ||
      (value.get<Duration>() != nullptr) != (type.id == TypeId::duration)) {
    return std::nullopt;
  }
  const std::int64_t step = type.id == TypeId::date ? nanos_per_day : nanos_per_unit(type.unit);
  const Int128 count = floor_divide(*nanoseconds, step);
  return neighbours_of_step(RoundedDown{to_int256(count), count * step == *nanoseconds}, count < 0,
                            type);
}

double next_float(double number, double towards, TypeId type) {
  if (type == TypeId::float64) return std::nextafter(number, towards);
  if (type == TypeId::float32) {
    return std::nextafter(static_cast<float>(number), static_cast<float>(towards));
  }
  if (number == 0) return std::copysign(float16_to_float(1), towards);
  const int outwards = (towards > 0) == (number > 0) ? 1 : -1;
  return float16_to_float(static_cast<std::uint16_t>(float16_from_double(number) + outwards));
}

std::optional<Neighbours> among_floats(const Value& value, TypeId type) {
  const auto nearest = nearest_float(value, type);
  if (!nearest || std::isnan(*nearest)) return std::nullopt;
  const auto order = compare(*nearest, value);
  return Neighbours{order > 0 ? next_float(*nearest, -infinity, type) : *nearest,
                    order < 0 ? next_float(*nearest, infinity, type) : *nearest, order == 0};
}

/// Whether decimal text that is out of a float's range is so by being huge, rather than tiny.
bool is_huge(std::string_view text) {
  const std::size_t exponent_at = std::min(text.find_first_of("eE"), text.size());
  const auto point = static_cast<double>(std::min(text.find('.'), exponent_at));
  const auto first_digit = static_cast<double>(text.find_first_of("123456789"));
  double exponent = 0;
  for (const char digit : text.substr(exponent_at)) {
    if (digit >= '0' && digit <= '9') exponent = exponent * 10 + (digit - '0');
  }
  if (text.find('-', exponent_at) != std::string_view::npos) exponent = -exponent;
  return point - first_digit + exponent > 0;
}

template <typename T>
std::optional<double> parse_as(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc{}) return number;
  return std::copysign(is_huge(text) ? infinity : 0.0, text[0] == '-' ? -1.0 : 1.0);
}

}  // namespace

std::optional<Neighbours> neighbours_in(const Value& value, const DataType& type) {
  if (type.is_floating()) return among_floats(value, type.id);
  if (type.is_integer() || type.id == TypeId::decimal) return among_numbers(value, type);
  if (type.id >= TypeId::date && type.id <= TypeId::duration) return among_times(value, type);
  return std::nullopt;
}

double round_to_float(double number, TypeId type) noexcept {
  if (type == TypeId::float16) return float16_to_float(float16_from_double(number));
  return type == TypeId::float32 ? static_cast<float>(number) : number;
}

std::optional<double> parse_float(std::string_view text, TypeId type) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (type == TypeId::float32) return parse_as<float>(text);
  const auto number = parse_as<double>(text);
  return number ? std::optional(round_to_float(*number, type)) : std::nullopt;
}

std::optional<double> nearest_float(const Value& value, TypeId type) {
  if (const auto* number = value.get<double>()) return round_to_float(*number, type);
  constexpr std::int64_t exact_limit = std::int64_t{1} << 53;
  const auto* integer = value.get<std::int64_t>();
  if (integer != nullptr && *integer >= -exact_limit && *integer <= exact_limit) {
    return round_to_float(static_cast<double>(*integer), type);
  }
  const auto number = to_decimal(value);
  if (!number) return std::nullopt;
  std::array<char, max_decimal_length> text;
  return parse_float({text.data(), write_decimal(text.data(), *number)}, type);
}

std::optional<Decimal> to_decimal(const Value& value) {
  if (const auto* number = value.get<Decimal>()) return *number;
  if (const auto* number = value.get<std::int64_t>()) return Decimal{to_int256(*number)};
  if (const auto* number = value.get<std::uint64_t>()) return Decimal{to_int256(*number)};
  const auto* number = value.get<double>();
  if (number == nullptr || !std::isfinite(*number)) return std::nullopt;
  if (std::fabs(*number) < 0x1p63 && std::trunc(*number) == *number) {
    return Decimal{to_int256(static_cast<std::int64_t>(*number))};
  }
  return Decimal::parse(exact_digits(*number));
}

Decimal leading_digits(double number) {
  std::string text = exact_digits(number);
  const std::size_t exponent_at = text.find('e');
  const std::size_t kept = std::min(text.find('.') + max_decimal_digits, exponent_at);
  return Decimal::parse(text.erase(kept, exponent_at - kept)).value_or(Decimal{});
}

}  // namespace marquet
