#pragma once

#include <span>
#include <string>

#include "marquet/value.hpp"

namespace marquet::iceberg {

/// Appends bytes that are equal for equal values of one partition field, and that sort as they do:
/// null first, -0 before +0, and NaN last. No value's bytes are the start of another's.
void append_key(std::string& key, const Value& value);

std::string partition_key(std::span<const Value> partition);

}  // namespace marquet::iceberg
