#include "rows.hpp"

#include "marquet/variant.hpp"
#include "values.hpp"

#include <map>

namespace marquet::python {
namespace {

using Objects = std::vector<nb::object>;

Objects values_of(const Array& array, const DataType& type);

nb::list list_of(std::span<const nb::object> items) {
  const auto list = nb::borrow<nb::list>(checked(PyList_New(std::ssize(items))));
  for (std::size_t i = 0; i < items.size(); ++i) {
    PyList_SetItem(list.ptr(), static_cast<Py_ssize_t>(i), items[i].inc_ref().ptr());
  }
  return list;
}

template <typename Make>
Objects each_row(const Array& array, Make&& make) {
  Objects values;
  values.reserve(array.length);
  for (std::size_t row = 0; row < array.length; ++row) {
    values.push_back(array.is_null(row) ? nb::object(nb::none()) : nb::object(make(row)));
  }
  return values;
}

Objects column_values(const Array& array, const Field& field) {
  try {
    return values_of(array, field.type);
  } catch (const Error& error) {
    throw error.within("column " + quote(field.name));
  }
}

Objects dicts_of(const Array& parent, std::span<const Array> arrays,
                 std::span<const Field> fields) {
  Objects dicts = each_row(parent, [](std::size_t) { return nb::dict(); });
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const nb::object name = from_text(fields[i].name);
    const Objects values = column_values(arrays[i], fields[i]);
    for (std::size_t row = 0; row < dicts.size(); ++row) {
      if (!dicts[row].is_none()) nb::borrow<nb::dict>(dicts[row])[name] = values[row];
    }
  }
  return dicts;
}

// A map becomes a list of pairs, since its keys may repeat or be unhashable.
Objects lists_of(const Array& array, const DataType& type) {
  const auto* offsets = array.offsets.as<std::uint32_t>();
  const DataType& item_type = type.children[0].type;
  const Array items =
      slice(array.children[0], item_type, offsets[0], offsets[array.length] - offsets[0]);
  Objects values;
  if (type.id == TypeId::map) {
    const Objects keys = values_of(items.children[0], item_type.children[0].type);
    const Objects mapped = values_of(items.children[1], item_type.children[1].type);
    values = each_row(items, [&](std::size_t i) { return nb::make_tuple(keys[i], mapped[i]); });
  } else {
    values = values_of(items, item_type);
  }
  return each_row(array, [&](std::size_t row) {
    return list_of({values.data() + (offsets[row] - offsets[0]), offsets[row + 1] - offsets[row]});
  });
}

// Rows with the same value share one object.
Objects dictionary_values(const Array& array, const DataType& type) {
  if (array.dictionary->length > array.length) {
    return values_of(without_dictionaries(array, type), type);
  }
  const ValueMaker make(type);
  Objects known(array.dictionary->length);
  return each_row(array, [&](std::size_t row) {
    nb::object& value = known[array.values.as<std::uint32_t>()[row]];
    if (!value.is_valid()) value = make(value_at(array, type, row));
    return value;
  });
}

class VariantMaker {
 public:
  nb::object operator()(const Variant& variant) {
    if (variant.kind() == Variant::Kind::scalar) {
      const DataType& type = variant.type();
      return makers_.try_emplace(&type, type).first->second(variant.scalar());
    }
    const std::size_t size = variant.size();
    if (variant.kind() == Variant::Kind::array) {
      nb::list items;
      for (std::size_t at = 0; at < size; ++at) items.append((*this)(variant.item(at)));
      return items;
    }
    nb::dict members;
    for (std::size_t at = 0; at < size; ++at)
      members[from_text(variant.name(at))] = (*this)(variant.item(at));
    return members;
  }

 private:
  std::map<const DataType*, ValueMaker> makers_;
};

Objects values_of(const Array& array, const DataType& type) {
  if (array.length == 0) return {};
  if (type.is_decoded_variant) {
    VariantMaker make;
    return each_row(array, [&](auto row) { return make(Variant::at(array, row)); });
  }
  if (array.dictionary) return dictionary_values(array, type);
  if (type.is_text())
    return each_row(array, [&](auto row) { return from_text(array.bytes_at(row)); });
  switch (type.id) {
    case TypeId::int64:
      return each_row(array,
                      [&](auto row) { return nb::int_(array.values.as<std::int64_t>()[row]); });
    case TypeId::float64:
      return each_row(array, [&](auto row) { return nb::float_(array.values.as<double>()[row]); });
    case TypeId::structure: return dicts_of(array, array.children, type.children);
    case TypeId::list:
    case TypeId::map: return lists_of(array, type);
    default: break;
  }
  const ValueMaker make(type);
  return each_row(array, [&](auto row) { return make(value_at(array, type, row)); });
}

/// Null if there is none, or with an error set. Without a GIL, a borrowed one could be freed at
/// once.
nb::object item_of(const nb::dict& items, nb::handle key) {
#ifdef Py_GIL_DISABLED
  PyObject* item = nullptr;
  PyDict_GetItemRef(items.ptr(), key.ptr(), &item);
  return nb::steal(item);
#else
  return nb::borrow(PyDict_GetItemWithError(items.ptr(), key.ptr()));
#endif
}

/// Appends Python values to a builder.
class Appender {
 public:
  Appender(ArrayBuilder& builder, bool nullable, bool& used_up_values)
      : builder_(builder), nullable_(nullable), used_up_values_(used_up_values) {
    const DataType& type = builder.type();
    for (const Field& field : type.children) {
      children_.emplace_back(builder.child(children_.size()), field.nullable, used_up_values);
      names_.push_back(from_text(field.name));
    }
    if (type.id == TypeId::map) children_[0].children_[0].nullable_ = false;
  }

  void append(nb::handle value) {
    const DataType& type = builder_.type();
    if (value.is_none()) return append_single({});
    if (type.is_nested()) return append_nested(value);
    if (type.is_text() && PyUnicode_Check(value.ptr())) {
      if (PyObject* const text = PyUnicode_AsUTF8String(value.ptr())) {
        const auto bytes = nb::steal<nb::bytes>(text);
        return builder_.append_bytes({bytes.c_str(), bytes.size()});
      }
      PyErr_Clear();  // It has a surrogate, which the slower way names.
    }
    if (type.id == TypeId::interval && PyTuple_Check(value.ptr())) {
      return append(call(imported("marquet._values", "pack_interval"), value));
    }
    if (type.is_text() && !PyUnicode_Check(value.ptr()) && !PyBytes_Check(value.ptr())) {
      const char* const convert = type.id == TypeId::json ? "as_json" : "as_text";
      return append_single(to_value(call(imported("marquet._values", convert), value)));
    }
    append_single(to_value(value));
  }

 private:
  void append_nested(nb::handle given) {
    PyObject* object = given.ptr();
    const bool is_plain = PyDict_Check(object) || PyList_Check(object) || PyTuple_Check(object);
    const nb::object value =
        is_plain ? nb::borrow(given) : call(imported("marquet._values", "plain_nested"), given);
    if (value.is_none()) return append_single({});
    if (!is_plain && PyIter_Check(value.ptr()) != 0) used_up_values_ = true;
    if (builder_.type().id == TypeId::structure) return append_struct(value);
    append_list(value);
  }

  void append_single(const Value& value) {
    if (value.is_null() && !nullable_)
      throw Error(ErrorKind::invalid_argument, "a value is required");
    builder_.append(value);
  }

  void append_list(nb::handle value) {
    const bool is_mapping = builder_.type().id == TypeId::map && nb::hasattr(value, "items");
    const nb::tuple items = items_of(is_mapping ? call(value.attr("items")) : value, "the value");
    for (const nb::handle item : items) children_[0].append(item);
    builder_.end_nested();
  }

  void append_struct(nb::handle value) {
    if (PyDict_Check(value.ptr())) {
      append_by_name(nb::borrow<nb::dict>(value));
    } else if (!PyTuple_Check(value.ptr()) && nb::hasattr(value, "keys")) {
      append_by_name(nb::borrow<nb::dict>(call(reinterpret_cast<PyObject*>(&PyDict_Type), value)));
    } else {
      const nb::tuple fields = items_of(value, "a row or struct that is not a dict");
      if (fields.size() != children_.size()) {
        throw Error(ErrorKind::invalid_argument, "expected " + std::to_string(children_.size()) +
                                                     " values, not " +
                                                     std::to_string(fields.size()));
      }
      for (std::size_t i = 0; i < children_.size(); ++i) append_field(i, fields[i]);
    }
    builder_.end_nested();
  }

  void append_by_name(const nb::dict& fields) {
    std::size_t found = 0;
    for (std::size_t i = 0; i < children_.size(); ++i) {
      const nb::object value = item_of(fields, names_[i]);
      if (!value.is_valid() && PyErr_Occurred() != nullptr) throw nb::python_error();
      found += value.is_valid() ? 1 : 0;
      append_field(i, value.is_valid() ? value.ptr() : Py_None);
    }
    if (found >= fields.size()) return;
    const Schema known{builder_.type().children};
    for (const auto [key, value] : fields) known.resolve(to_text(key, "a column's name"));
    throw Error(ErrorKind::invalid_argument, "a struct's fields belong in a dict of their own");
  }

  void append_field(std::size_t index, nb::handle value) {
    const auto place = [&] { return "column " + quote(builder_.type().children[index].name); };
    try {
      children_[index].append(value);
    } catch (const Error& error) {
      throw error.within(place());
    } catch (const nb::python_error& exception) {
      throw carry(exception).within(place());
    }
  }

  ArrayBuilder& builder_;
  bool nullable_;
  bool& used_up_values_;
  std::vector<Appender> children_;
  Objects names_;
};

}  // namespace

nb::dict columns_from_batch(const Batch& batch, const Schema& schema) {
  nb::dict columns;
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    columns[from_text(field.name)] = list_of(column_values(batch.columns[i], field));
  }
  return columns;
}

nb::list rows_from_batch(const Batch& batch, const Schema& schema) {
  return list_of(dicts_of({.length = batch.num_rows}, batch.columns, schema.fields));
}

BuiltRows take_rows(nb::handle iterator, const Schema& schema, std::size_t first_row,
                    std::size_t bytes, std::size_t most_rows) {
  BuiltRows built;
  ArrayBuilder builder(DataType::structure(schema.fields));
  Appender appender(builder, false, built.used_up_values);
  const auto place = [&] { return "row " + std::to_string(first_row + builder.length()); };
  const nb::object next = imported("builtins", "next");
  const nb::list end;
  while (builder.length() < most_rows && builder.byte_size() < bytes) {
    const nb::object row = call(next, iterator, end);
    if (row.is(end)) break;
    try {
      appender.append(row);
    } catch (const Error& error) {
      throw error.within(place());
    } catch (const nb::python_error& exception) {
      throw carry(exception).within(place());
    }
  }
  Array array = builder.finish();
  built.batch = {array.length, std::move(array.children)};
  return built;
}

}  // namespace marquet::python
