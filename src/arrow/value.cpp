#include "marquet/value.hpp"

#include <cmath>
#include <utility>

#include "arrow/int256.hpp"
#include "arrow/rounding.hpp"
#include "arrow/value_kinds.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

constexpr auto unordered = std::partial_ordering::unordered;

std::strong_ordering compare_decimals(const Decimal& left, const Decimal& right) {
  if (left.scale > right.scale) return 0 <=> compare_decimals(right, left);
  if (const auto widened = left.rescaled(right.scale)) {
    return compare_signed(widened->words, right.words);
  }
  return is_negative(left.words) ? std::strong_ordering::less : std::strong_ordering::greater;
}

std::partial_ordering compare_with_float(const Value& left, double right) {
  const auto nearest = nearest_float(left, TypeId::float64);
  if (!nearest || std::isnan(right)) return unordered;
  if (std::isinf(right)) return 0.0 <=> right;
  if (*nearest != right) return *nearest <=> right;

  const Decimal number = to_decimal(left).value_or(Decimal{});
  if (const auto exact = to_decimal(right)) return compare_decimals(number, *exact);
  // The float has more digits than a decimal can, so it lies just beyond its own first 76.
  const auto order = compare_decimals(number, leading_digits(right));
  return order != 0 ? order : 0.0 <=> right;
}

std::partial_ordering compare_times(const Value& left, const Value& right) {
  const auto first = to_nanoseconds(left);
  const auto second = to_nanoseconds(right);
  if (!first || !second || (left.get<Time>() == nullptr) != (right.get<Time>() == nullptr) ||
      (left.get<Duration>() == nullptr) != (right.get<Duration>() == nullptr)) {
    return unordered;
  }
  return *first <=> *second;
}

template <typename T>
bool both_are(const Value& left, const Value& right) {
  return left.get<T>() != nullptr && right.get<T>() != nullptr;
}

/// Whether the type holds `integer` as a `std::int64_t`.
bool holds_integer(TypeId type, std::int64_t integer) {
  switch (type) {
    case TypeId::int8: return std::in_range<std::int8_t>(integer);
    case TypeId::int16: return std::in_range<std::int16_t>(integer);
    case TypeId::int32: return std::in_range<std::int32_t>(integer);
    case TypeId::uint8: return std::in_range<std::uint8_t>(integer);
    case TypeId::uint16: return std::in_range<std::uint16_t>(integer);
    case TypeId::uint32: return std::in_range<std::uint32_t>(integer);
    default: return type == TypeId::int64;
  }
}

std::optional<Value> as_bytes_of_type(const Value& value, const DataType& type) {
  const std::string* bytes = bytes_of(value);
  if (bytes == nullptr) return std::nullopt;
  if (type.is_text()) return is_utf8(*bytes) ? std::optional<Value>(*bytes) : std::nullopt;
  if (type.id == TypeId::binary) return Bytes{*bytes};
  // The text of a UUID or an interval is not its bytes.
  if (type.id != TypeId::fixed_binary && value.get<Bytes>() == nullptr) return std::nullopt;
  return bytes->size() == type.value_width() ? std::optional<Value>(Bytes{*bytes}) : std::nullopt;
}

}  // namespace

std::optional<Int128> to_nanoseconds(const Value& value) noexcept {
  if (const auto* at = value.get<Timestamp>()) return Int128{at->count} * nanos_per_unit(at->unit);
  if (const auto* date = value.get<Date>()) return Int128{date->days} * nanos_per_day;
  if (const auto* time = value.get<Time>()) return time->nanoseconds;
  if (const auto* span = value.get<Duration>()) {
    return Int128{span->count} * nanos_per_unit(span->unit);
  }
  return std::nullopt;
}

std::partial_ordering compare(const Value& left, const Value& right) {
  if (both_are<std::int64_t>(left, right)) {
    return *left.get<std::int64_t>() <=> *right.get<std::int64_t>();
  }
  if (both_are<double>(left, right)) return *left.get<double>() <=> *right.get<double>();
  if (both_are<bool>(left, right)) return *left.get<bool>() <=> *right.get<bool>();
  if (const std::string* first = bytes_of(left)) {
    const std::string* second = bytes_of(right);
    return second != nullptr ? first->compare(*second) <=> 0 : unordered;
  }
  if (const auto* number = right.get<double>()) return compare_with_float(left, *number);
  if (const auto* number = left.get<double>()) return 0 <=> compare_with_float(right, *number);
  if (const auto first = to_decimal(left)) {
    const auto second = to_decimal(right);
    return second ? compare_decimals(*first, *second) : unordered;
  }
  return compare_times(left, right);
}

std::optional<Value> exactly_as(const Value& value, const DataType& type) {
  if (value.is_null()) return value;
  if (type.id == TypeId::boolean) {
    return value.get<bool>() != nullptr ? std::optional(value) : std::nullopt;
  }
  if (holds_bytes(type)) return as_bytes_of_type(value, type);
  if (const auto* integer = value.get<std::int64_t>();
      integer && holds_integer(type.id, *integer)) {
    return value;
  }
  if (type.id == TypeId::date && value.get<Date>() != nullptr) return value;
  if (const auto* at = value.get<Timestamp>();
      at && type.id == TypeId::timestamp && at->unit == type.unit) {
    return Timestamp{at->count, at->unit, !type.timezone.empty()};
  }
  if (const auto* number = value.get<double>(); number != nullptr && type.is_floating()) {
    const bool is_held = std::isnan(*number) || round_to_float(*number, type.id) == *number;
    return is_held ? std::optional(value) : std::nullopt;
  }
  auto neighbours = neighbours_in(value, type);
  return neighbours && neighbours->is_exact ? std::move(neighbours->below) : std::nullopt;
}

}  // namespace marquet
