#pragma once

#include <nanobind/nanobind.h>

namespace marquet::python {

namespace nb = nanobind;

/// Adds a file's classes and functions to `marquet._native`. Define one at namespace scope. They
/// run in no particular order.
struct Registration {
  explicit Registration(void (*define)(nb::module_&));
};

}  // namespace marquet::python
