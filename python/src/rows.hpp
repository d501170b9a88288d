#pragma once

#include "interpreter.hpp"
#include "marquet/batch.hpp"

// Batches as plain Python rows, and the reverse. All need the GIL.
namespace marquet::python {

/// A list for each column, by name.
nb::dict columns_from_batch(const Batch& batch, const Schema& schema);

/// A dict for each row.
nb::list rows_from_batch(const Batch& batch, const Schema& schema);

/// `rows` holds dicts or tuples. An error numbers them from `first_row`.
Batch rows_to_batch(nb::handle rows, const Schema& schema, std::size_t first_row);

}  // namespace marquet::python
