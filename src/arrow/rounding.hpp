#pragma once

#include <optional>
#include <string_view>

#include "marquet/value.hpp"

// Where a value falls among those that a type holds.
namespace marquet {

/// The nearest values of a type on either side of some value. Both are that value if the type holds
/// it. One is absent if the type has no values on that side.
struct Neighbours {
  std::optional<Value> below;
  std::optional<Value> above;
  bool is_exact = false;
};

/// For types of numbers and of times. Integers and times are taken to reach as far as their storage
/// does, and decimals as far as their precision. Nothing if `compare` leaves `value` unordered with
/// the type's values.
std::optional<Neighbours> neighbours_in(const Value& value, const DataType& type);

/// The value of a floating-point `type` that is nearest to `number`. It may be infinite.
double round_to_float(double number, TypeId type) noexcept;

/// Likewise for decimal text, `inf` or `nan`. Nothing if it is none of those.
std::optional<double> parse_float(std::string_view text, TypeId type);

/// Likewise for a number of any alternative. Nothing for any other value.
std::optional<double> nearest_float(const Value& value, TypeId type);

/// A finite number with no rounding. Nothing for other values, or a float of over 76 digits.
std::optional<Decimal> to_decimal(const Value& value);

/// A finite `number`, cut after its first 76 digits.
Decimal leading_digits(double number);

}  // namespace marquet
