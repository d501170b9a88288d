#include "module.hpp"

#include <vector>

#include "marquet/version.hpp"

namespace marquet::python {
namespace {

std::vector<void (*)(nb::module_&)>& definitions() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

}  // namespace

Registration::Registration(void (*define)(nb::module_&)) { definitions().push_back(define); }

NB_MODULE(_native, module) {
  // Daemon threads and other libraries may rightly hold objects when the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = nb::str(version().data(), version().size());
  for (const auto define : definitions()) define(module);
}

}  // namespace marquet::python
