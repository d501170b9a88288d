#pragma once

#include <concepts>
#include <string_view>
#include <utility>

#include "base/fail.hpp"

// Arithmetic on numbers that come from a file. `what` names the number in the error.
namespace marquet {

template <std::integral T>
T checked_add(T left, T right, std::string_view what) {
  T sum;
  if (__builtin_add_overflow(left, right, &sum)) fail(ErrorKind::corrupt, "{} overflows", what);
  return sum;
}

template <std::integral To, std::integral From>
To checked_cast(From value, std::string_view what) {
  if (!std::in_range<To>(value)) fail(ErrorKind::corrupt, "{} is out of range ({})", what, value);
  return static_cast<To>(value);
}

}  // namespace marquet
