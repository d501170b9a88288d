// The buffers of columns, for marquet/_numpy.py. NumPy itself is never called here.

#include <bit>

#include "rows.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

/// Bytes that `numpy.asarray` takes without a copy. A cache may share them, so they are read-only.
struct NativeBytes {
  Buffer bytes;
};

nb::dict array_interface(const NativeBytes& self) {
  static const std::uint64_t nothing = 0;
  const void* address = self.bytes.empty() ? static_cast<const void*>(&nothing) : self.bytes.data();
  nb::dict interface;
  interface["version"] = 3;
  interface["typestr"] = "|u1";
  interface["shape"] = nb::make_tuple(self.bytes.size());
  interface["data"] = nb::make_tuple(std::bit_cast<std::uintptr_t>(address), true);
  return interface;
}

/// Empty if NumPy has no such type. A date is of 32 bits, and a boolean of one.
std::string dtype_of(const DataType& type) {
  static constexpr std::array units = {"s", "ms", "us", "ns"};
  const std::string unit = units.at(static_cast<std::size_t>(type.unit));
  const std::string width = std::to_string(type.value_width());
  if (type.is_integer()) return (type.is_unsigned() ? "u" : "i") + width;
  if (type.is_floating()) return "f" + width;
  switch (type.id) {
    case TypeId::boolean: return "?";
    case TypeId::date: return "M8[D]";
    case TypeId::timestamp: return "M8[" + unit + "]";
    case TypeId::duration: return "m8[" + unit + "]";
    default: return {};
  }
}

bool has_buffers(const DataType& type) {
  return type.id == TypeId::list ? has_buffers(type.children[0].type) : !dtype_of(type).empty();
}

nb::object buffers_of(const Array& array, const DataType& type) {
  const bool is_list = type.id == TypeId::list;
  return call(imported("marquet._numpy", "Buffers"), nb::int_(array.length),
              array.null_count == 0 ? nb::none() : nb::cast(NativeBytes{array.validity}),
              nb::cast(NativeBytes{is_list ? array.offsets : array.values}),
              from_text(dtype_of(type)),
              type.layout == Layout::fixed_size ? nb::object(nb::int_(type.width)) : nb::none(),
              is_list ? buffers_of(array.children[0], type.children[0].type) : nb::none());
}

/// For each column of a batch its buffers, or else a list of its values. `None` stands for no rows.
nb::list numpy_columns(const Schema& schema, nb::handle rows) {
  const std::optional<Batch> batch = rows.is_none() ? std::nullopt : to_reader(rows)->next();
  nb::list columns;
  for (const Field& field : schema.fields) {
    const Array array = batch ? batch->columns[columns.size()] : repeat({}, field.type, 0);
    columns.append(
        has_buffers(field.type)
            ? buffers_of(without_dictionaries(array, field.type), field.type)
            : nb::object(columns_from_batch({array.length, {array}}, {{field}}).values()[0]));
  }
  return columns;
}

Schema numpy_schema(nb::handle name, nb::handle item, const nb::tuple& widths) {
  DataType type = parse_type(to_text(item, "a type"));
  for (std::size_t depth = widths.size(); depth != 0; --depth) {
    const std::uint64_t width = to_count(widths[depth - 1], "a size");
    if (width > INT32_MAX) throw Error(ErrorKind::limit_exceeded, "a row has over 2^31 values");
    type = DataType::list({"element", std::move(type)});
    type.layout = Layout::fixed_size;
    type.width = static_cast<std::int32_t>(width);
  }
  return {{{to_text(name, "a column's name"), std::move(type)}}};
}

/// `shape` has the number of rows, and then the length of the lists at each depth.
Array array_of(std::span<const std::size_t> shape, Array items) {
  if (shape.size() == 1) return items;
  std::vector<std::size_t> inner(shape.begin() + 1, shape.end());
  inner[0] *= shape[0];
  BufferBuilder offsets((shape[0] + 1) * sizeof(std::int32_t));
  for (std::size_t row = 0; row <= shape[0]; ++row)
    offsets.as<std::int32_t>()[row] = static_cast<std::int32_t>(row * shape[1]);
  return {.length = shape[0],
          .offsets = offsets.finish(),
          .children = {array_of(inner, std::move(items))}};
}

nb::object numpy_batch(const Schema& schema, const nb::tuple& sizes, nb::handle values,
                       nb::handle validity, std::size_t null_count) {
  std::vector<std::size_t> shape;
  std::size_t count = 1;
  for (const nb::handle size : sizes) count *= shape.emplace_back(to_count(size, "a size"));
  if (count > INT32_MAX) throw Error(ErrorKind::limit_exceeded, "a row has over 2^31 values");
  Array items{.length = count,
              .null_count = null_count,
              .validity = to_buffer(validity, "a mask"),
              .values = to_buffer(values, "values")};
  return from_batch({shape[0], {array_of(shape, std::move(items))}},
                    std::make_shared<const Schema>(schema));
}

const Registration numpy_registration([](nb::module_& module) {
  nb::class_<NativeBytes>(module, "Bytes").def_prop_ro("__array_interface__", array_interface);
  module.def("numpy_columns", numpy_columns, nb::arg("schema"), nb::arg("batch").none());
  module.def("numpy_schema", numpy_schema, nb::arg("name").none(), nb::arg("item"),
             nb::arg("widths"));
  module.def("numpy_batch", numpy_batch);
});

}  // namespace
}  // namespace marquet::python
