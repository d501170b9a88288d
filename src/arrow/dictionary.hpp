#pragma once

#include "marquet/batch.hpp"

namespace marquet {

/// The values of an array with no dictionary, as indices into the distinct ones, which keep the
/// order in which they first appear. For a type that is neither nested nor null.
Array with_dictionary(const Array& array, const DataType& type);

}  // namespace marquet
