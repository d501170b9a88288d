#pragma once

#include <vector>

#include "interpreter.hpp"
#include "marquet/open.hpp"

// Python objects as the library's sources and sinks. All need the GIL.
namespace marquet::python {

/// From a path or URL as a `str`, `bytes` of data, or an adapter of `marquet._sources`.
Location to_location(nb::handle source, const StorageOptions& storage);

/// From a list of those, and the `storage` argument.
std::vector<Location> to_locations(nb::handle sources, nb::handle storage);

/// From a `marquet._sources.SinkAdapter`.
std::unique_ptr<Sink> to_sink(nb::handle adapter);

}  // namespace marquet::python
