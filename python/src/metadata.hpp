#pragma once

#include "interpreter.hpp"
#include "marquet/metadata.hpp"

// The plain objects of `marquet._metadata`. `Metadata` is bound as itself. All need the GIL.
namespace marquet::python {

nb::object from_statistics(const Statistics& statistics, const DataType& type);
nb::object from_page_index(const PageIndex& index, const DataType& type);

}  // namespace marquet::python
