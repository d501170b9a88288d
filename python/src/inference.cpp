// `TypeInference`, with kinds and units by their names.

#include <utility>

#include "marquet/rows.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

constexpr std::pair<std::string_view, TypeId> kinds_with_parameters[] = {
    {"decimal", TypeId::decimal}, {"list", TypeId::list}, {"struct", TypeId::structure}};

TypeId to_kind(nb::handle name) {
  const std::string text = to_text(name, "a kind");
  for (const auto& [spelling, kind] : kinds_with_parameters) {
    if (spelling == text) return kind;
  }
  return parse_type(text).id;
}

nb::object kind_so_far(const TypeInference& self) {
  const TypeId found = self.kind();
  for (const auto& [spelling, kind] : kinds_with_parameters) {
    if (kind == found) return from_text(spelling);
  }
  if (found == TypeId::map) return from_text("map");
  const std::string text = to_string(DataType{.id = found});
  return from_text(text.substr(0, text.find('(')));
}

void add_seen(TypeInference& self, nb::handle kind, nb::handle unit, bool has_zone,
              bool is_negative, std::int64_t scale) {
  const TimeUnit finest = parse_type("duration(" + to_text(unit, "a unit") + ")").unit;
  self.add({to_kind(kind), finest, has_zone, is_negative, scale});
}

const Registration inference_registration([](nb::module_& module) {
  module.attr("SAMPLE_ROWS") = TypeInference::sample_rows;
  nb::class_<TypeInference>(module, "TypeInference")
      .def(nb::init<>())
      .def(nb::init<const Schema&>())
      .def("add", add_seen, nb::arg("kind"), nb::arg("unit") = "s", nb::arg("has_zone") = false,
           nb::arg("is_negative") = false, nb::arg("scale") = 0)
      .def("add_untyped",
           [](TypeInference& self, nb::handle name) { self.add_untyped(to_text(name, "a name")); })
      .def("suggest", [](TypeInference& self,
                         nb::handle type) { self.suggest(parse_type(to_text(type, "a type"))); })
      .def("is_declared", &TypeInference::is_declared)
      .def("is_settled", &TypeInference::is_settled)
      .def("items", &TypeInference::items, nb::rv_policy::reference_internal)
      .def(
          "field",
          [](TypeInference& self, nb::handle name) -> TypeInference& {
            return self.field(to_text(name, "a name"));
          },
          nb::rv_policy::reference_internal)
      .def("kind", kind_so_far)
      .def("schema", [](const TypeInference& self) { return from_schema(self.schema()); });
});

}  // namespace
}  // namespace marquet::python
