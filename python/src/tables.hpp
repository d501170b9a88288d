#pragma once

#include <memory>

#include "interpreter.hpp"
#include "marquet/batch.hpp"
#include "marquet/progress.hpp"

// Schemas, batches and streams, through the Arrow PyCapsule Interface. All need the GIL.
namespace marquet::python {

/// From a `marquet.Schema`, text such as `id int64, name string`, a dict of such types by name, or
/// anything with `__arrow_c_schema__`.
Schema to_schema(nb::handle schema);

/// A `marquet.Schema`.
nb::object from_schema(const Schema& schema);

/// From anything with `__arrow_c_stream__` or `__arrow_c_array__`. Pull it without the GIL.
std::unique_ptr<BatchReader> to_reader(nb::handle data);

/// Rows that can be read only once. `to_reader` takes them.
struct Batches {
  std::unique_ptr<BatchReader> reader;
};

/// A capsule that consumers may pull from any thread, with or without the GIL.
nb::object to_stream_capsule(std::unique_ptr<BatchReader> reader);

/// A `marquet.Batch`.
nb::object from_batch(Batch batch, std::shared_ptr<const Schema> schema);

/// Calls a Python function with a `marquet.Progress`. Empty for `None`.
ProgressCallback to_progress_callback(nb::handle callback);

/// The same batches, reported as each is handed over. Needs no GIL.
std::unique_ptr<BatchReader> with_progress(std::unique_ptr<BatchReader> reader,
                                           ProgressCallback callback);

}  // namespace marquet::python
