#pragma once

#include "marquet/batch.hpp"

namespace marquet {

/// The rows of `values` that the 32-bit numbers of `indices` name, and null where an index is. An
/// index that is not null must be in range.
Array gather(const Array& values, const DataType& type, const Array& indices);

}  // namespace marquet
