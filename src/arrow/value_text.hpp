#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "marquet/value.hpp"

namespace marquet {

/// `text` as a value that `compare` orders with those of `type`, which need not hold it: `1.5` for
/// an integer, or noon for a date. Only floats are rounded. Nothing if it is no such value.
std::optional<Value> parse_like(std::string_view text, const DataType& type);

/// Two lower-case digits a byte.
std::string to_hex(std::string_view bytes);

/// Nothing unless `text` is pairs of hexadecimal digits, in either case.
std::optional<std::string> from_hex(std::string_view text);

}  // namespace marquet
