#pragma once

#include <random>
#include <string>
#include <vector>

#include "marquet/batch.hpp"

namespace marquet::test {

using Texts = std::vector<std::string>;

/// Each row as text, such as `[1, null]` or `{a, 2}`.
Texts rows_of(const Array& array, const DataType& type);

Array array_of(const DataType& type, const std::vector<Value>& values);

/// One type for each shape and width of array, in each layout.
const std::vector<DataType>& sample_types();

/// Values with nulls. It may be a slice of a longer array, and may or may not use a dictionary
/// where its type allows one.
Array sample_array(const DataType& type, std::size_t length, std::mt19937& random);

}  // namespace marquet::test
