#pragma once

#include <cstddef>

#include "marquet/batch.hpp"
#include "marquet/metadata.hpp"

// Between a column's own type and its physical values. An array of physical values has a slot for
// each null, a byte for each boolean, and offsets only for byte arrays.
namespace marquet {

/// The bytes of one physical value, or 0 for a byte array.
std::size_t physical_width(const LeafColumn& column) noexcept;

/// An array of `column.type`, which shares the buffers where the two forms are the same. A null's
/// slot must hold zeros or an empty string. Throws for a value that the type cannot hold, and for
/// text that is not UTF-8, which costs a pass over it: convert a dictionary before gathering from
/// it. `physical` has no dictionary.
Array from_physical(Array physical, const LeafColumn& column);

/// The inverse, for one of `leaf_columns`. Of an array with a dictionary, it converts that and
/// keeps the indices. What a null's slot holds is unspecified, before and after. Throws
/// `ErrorKind::invalid_argument` for a decimal with too many digits and an interval that Parquet
/// cannot hold. Text is not checked. An array of the null type gets no buffers.
Array to_physical(Array array, const LeafColumn& column);

}  // namespace marquet
