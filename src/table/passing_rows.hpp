#pragma once

#include "marquet/filter.hpp"

namespace marquet {

// Filters on rows that are already in memory, where there is nothing to prune.

/// The values of the column or struct field at `path`, null too where a struct above it is.
Array column_at(const Batch& batch, const FieldPath& path, const DataType& type);

/// A bit for each row, set where it passes.
Buffer passing_rows(const Filter& filter, const Batch& batch);

}  // namespace marquet
