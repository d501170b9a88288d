#include "tables.hpp"

#include "capsules.hpp"
#include "marquet/scan.hpp"
#include "rows.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

nb::object schema_capsule(const Schema& schema) {
  return make_capsule<ArrowSchema>([&](ArrowSchema* out) { export_schema(schema, out); });
}

class UnlockedReader final : public BatchReader {
 public:
  explicit UnlockedReader(std::unique_ptr<BatchReader> reader) : reader_(std::move(reader)) {}

  const Schema& schema() const override { return reader_->schema(); }

  std::optional<Batch> next() override try {
    return blocking([this] { return reader_->next(); });
  } catch (const Error& error) {
    raise_interrupt_later(error);
    throw;
  }

 private:
  std::unique_ptr<BatchReader> reader_;
};

class ReportingReader final : public PartedReader {
 public:
  ReportingReader(std::unique_ptr<BatchReader> reader, ProgressCallback callback)
      : reader_(std::move(reader)), callback_(std::move(callback)) {}

  const Schema& schema() const override { return reader_->schema(); }

  std::optional<Batch> next() override {
    InterruptScope::poll();
    std::optional<Batch> batch = reader_->next();
    if (batch && callback_) {
      progress_.rows += static_cast<std::int64_t>(batch->num_rows);
      callback_(progress_);
    }
    return batch;
  }

  void preview_rest(const std::function<void(const Batch&)>& visit) const override {
    if (const auto* parted = dynamic_cast<PartedReader*>(reader_.get()))
      parted->preview_rest(visit);
  }

 private:
  std::unique_ptr<BatchReader> reader_;
  ProgressCallback callback_;
  Progress progress_;
};

struct NativeBatch {
  Batch batch;
  std::shared_ptr<const Schema> schema;
};

/// Pulls `marquet.Batch`es from a Python iterator, whose exceptions reach the caller as themselves.
class IteratorReader final : public BatchReader {
 public:
  IteratorReader(Schema schema, nb::handle iterator)
      : schema_(std::move(schema)), iterator_(iterator) {}

  const Schema& schema() const override { return schema_; }

  std::optional<Batch> next() override {
    const WithGil held;
    try {
      const nb::object batch = call(imported("builtins", "next"), iterator_.get(), nb::none());
      if (batch.is_none()) return std::nullopt;
      return nb::cast<const NativeBatch&>(batch).batch;
    } catch (const nb::python_error& exception) {
      throw carry(exception, ErrorKind::cancelled);
    }
  }

 private:
  Schema schema_;
  Reference iterator_;
};

nb::tuple from_fields(std::span<const Field> fields) {
  const nb::object field_class = imported("marquet._values", "Field");
  nb::list result;
  for (const Field& field : fields) {
    result.append(call(field_class, from_text(field.name), from_text(to_string(field.type)),
                       nb::bool_(field.nullable),
                       field.field_id ? nb::object(nb::int_(*field.field_id)) : nb::none(),
                       from_key_values(field.metadata), from_fields(field.type.children)));
  }
  return nb::tuple(result);
}

// Release 0.1 pickled a schema as its fields and metadata, with each field as a tuple.

KeyValues load_key_values(nb::handle saved) {
  KeyValues entries;
  for (const auto [key, value] : nb::cast<nb::dict>(saved)) {
    entries.emplace_back(to_text(key, "a key"), to_text(value, "a value"));
  }
  return entries;
}

std::vector<Field> load_fields(nb::handle saved) {
  std::vector<Field> fields;
  for (const nb::handle parts : saved) {
    const auto number = [parts](int index) {
      return nb::cast<std::int32_t>(nb::int_(parts[index]));
    };
    Field field{.name = to_text(parts[0], "a name"),
                .type = {.id = static_cast<TypeId>(number(5)),
                         .unit = static_cast<TimeUnit>(number(6)),
                         .timezone = to_text(parts[7], "a zone"),
                         .precision = number(8),
                         .scale = number(9),
                         .width = number(10),
                         .children = load_fields(parts[11]),
                         .layout = static_cast<Layout>(number(12)),
                         .annotation = to_text(parts[13], "an annotation")},
                .nullable = number(1) != 0,
                .metadata = load_key_values(parts[4])};
    if (number(2) != 0) field.field_id = number(3);
    if (number(14) != 0) field.type.dictionary = {static_cast<TypeId>(number(14)), number(15) != 0};
    fields.push_back(std::move(field));
  }
  return fields;
}

void define_schema(nb::module_& module) {
  nb::class_<Schema>(module, "Schema",
                     "Columns and their types. Made from text such as 'id int64, tags "
                     "list<string>', or from any Arrow schema.")
      .def(
          "__init__", [](Schema* self, nb::handle schema) { new (self) Schema(to_schema(schema)); },
          nb::arg("schema").none())
      .def_prop_ro("fields", [](const Schema& self) { return from_fields(self.fields); })
      .def_prop_ro("metadata", [](const Schema& self) { return from_key_values(self.metadata); })
      .def_prop_ro("names",
                   [](const Schema& self) {
                     nb::list names;
                     for (const Field& field : self.fields) names.append(from_text(field.name));
                     return names;
                   })
      .def("__getitem__",
           [](const Schema& self, nb::handle name) -> nb::object {
             return from_fields({&self.at(self.resolve(to_text(name, "a column's name"))), 1})[0];
           })
      .def("__contains__",
           [](const Schema& self, nb::handle name) {
             return self.find(to_text(name, "a name")).has_value();
           })
      .def("__iter__", [](const Schema& self) { return nb::iter(from_fields(self.fields)); })
      .def("__len__", [](const Schema& self) { return self.fields.size(); })
      .def("__eq__", &Schema::operator==, nb::is_operator())
      .def("__repr__",
           [](const Schema& self) {
             const std::string text = to_string(DataType::structure(self.fields));
             const std::size_t start = text.find('<') + 1;
             return nb::str("Schema({!r})")
                 .format(from_text(text.substr(start, text.size() - start - 1)));
           })
      .def("_repr_html_",
           [](nb::handle self) { return call(imported("marquet._notebook", "schema_html"), self); })
      .def("__arrow_c_schema__", schema_capsule)
      .def("__getstate__",
           [](const Schema& self) { return nb::make_tuple(from_bytes(self.save().text())); })
      .def("__setstate__", [](Schema* self, const nb::tuple& state) {
        new (self)
            Schema(state.size() == 1 ? Schema::load(to_buffer(state[0], "a schema").span())
                                     : Schema{load_fields(state[0]), load_key_values(state[1])});
      });
}

nb::object array_capsules(const NativeBatch& self, nb::handle /*requested_schema*/) {
  nb::object array;
  const nb::object schema = make_capsule<ArrowSchema>([&](ArrowSchema* out_schema) {
    array = make_capsule<ArrowArray>([&](ArrowArray* out) {
      blocking([&] { export_batch(self.batch, *self.schema, out, out_schema); });
    });
  });
  return nb::make_tuple(schema, array);
}

void define_batch(nb::module_& module) {
  const auto requested_schema = nb::arg("requested_schema") = nb::none();
  nb::class_<NativeBatch>(module, "Batch",
                          "Some rows, which any Arrow library takes without a copy.")
      .def_prop_ro("schema", [](const NativeBatch& self) { return *self.schema; })
      .def_prop_ro("num_rows", [](const NativeBatch& self) { return self.batch.num_rows; })
      .def_prop_ro("nbytes",
                   [](const NativeBatch& self) {
                     std::size_t total = 0;
                     for (const Array& column : self.batch.columns) total += column.byte_size();
                     return total;
                   })
      .def("__len__", [](const NativeBatch& self) { return self.batch.num_rows; })
      .def(
          "to_pylist",
          [](const NativeBatch& self) { return rows_from_batch(self.batch, *self.schema); },
          "A dict for each row.")
      .def(
          "to_pydict",
          [](const NativeBatch& self) { return columns_from_batch(self.batch, *self.schema); },
          "A list for each column.")
      .def(
          "to_numpy",
          [](nb::handle self) { return call(imported("marquet._numpy", "arrays_of_batch"), self); },
          "A NumPy array for each column, as `Scan.to_numpy` gives.")
      .def("_repr_html_",
           [](nb::handle self) { return call(imported("marquet._notebook", "batch_html"), self); })
      .def("__repr__",
           [](const NativeBatch& self) {
             return nb::str("<Batch of {} rows, {!r}>")
                 .format(self.batch.num_rows, from_schema(*self.schema));
           })
      .def("__arrow_c_schema__",
           [](const NativeBatch& self) { return schema_capsule(*self.schema); })
      .def("__arrow_c_array__", array_capsules, requested_schema)
      .def(
          "__arrow_c_stream__",
          [](const NativeBatch& self, nb::handle) {
            return to_stream_capsule(read_batches(*self.schema, {self.batch}));
          },
          requested_schema);
  module.def("take_rows", [](nb::handle iterator, const Schema& schema, std::size_t first_row,
                             std::size_t bytes, std::size_t most_rows) {
    BuiltRows built = take_rows(iterator, schema, first_row, bytes, most_rows);
    return nb::make_tuple(
        from_batch(std::move(built.batch), std::make_shared<const Schema>(schema)),
        built.used_up_values);
  });
  module.def("first_rows", [](const NativeBatch& rows, std::size_t most) {
    return from_batch(slice(rows.batch, *rows.schema, 0, std::min(most, rows.batch.num_rows)),
                      rows.schema);
  });
  module.def("pull_batches", [](const Schema& schema, nb::handle iterator) {
    return Batches{std::make_unique<IteratorReader>(schema, iterator)};
  });
}

const Registration tables_registration([](nb::module_& module) {
  define_schema(module);
  // Unlike a dict, it keeps a key that comes more than once.
  module.def("metadata_pairs", [](nb::handle schema) {
    nb::list pairs;
    for (const auto& [key, value] : to_schema(schema).metadata)
      pairs.append(nb::make_tuple(from_text(key), from_text(value)));
    return pairs;
  });
  define_batch(module);
});

}  // namespace

Schema to_schema(nb::handle schema) {
  if (nb::isinstance<Schema>(schema)) return nb::cast<const Schema&>(schema);
  if (nb::isinstance<nb::str>(schema)) return parse_schema(to_text(schema, "schema"));
  if (nb::hasattr(schema, "__arrow_c_schema__")) {
    return import_schema(*contents_of<ArrowSchema>(call(schema.attr("__arrow_c_schema__"))));
  }
  if (!nb::isinstance<nb::dict>(schema))
    refuse_type("schema", "text, a dict or an Arrow schema", schema);
  Schema result;
  for (const auto [name, type] : nb::borrow<nb::dict>(schema)) {
    result.fields.push_back({.name = to_text(name, "a column's name"),
                             .type = parse_type(to_text(type, "a column's type"))});
  }
  return result;
}

nb::object from_schema(const Schema& schema) { return nb::cast(schema, nb::rv_policy::copy); }

std::unique_ptr<BatchReader> to_reader(nb::handle data) {
  if (nb::isinstance<NativeBatch>(data)) {
    const auto& own = nb::cast<const NativeBatch&>(data);
    return read_batches(*own.schema, {own.batch});
  }
  if (nb::isinstance<Batches>(data)) {
    auto& reader = nb::cast<Batches&>(data).reader;
    if (!reader) throw Error(ErrorKind::closed, "the data was already written");
    return std::move(reader);
  }
  // A scan of ours keeps its errors, and its dictionaries as they are, by not going through Arrow.
  if (nb::isinstance(data, imported("marquet._scan", "Scan"))) {
    const auto scan = nb::cast<Scan>(data.attr("_native"));
    return with_progress(blocking([&] { return scan.start(); }),
                         to_progress_callback(data.attr("_progress")));
  }
  if (nb::hasattr(data, "__arrow_c_stream__")) {
    const nb::object capsule = call(data.attr("__arrow_c_stream__"));
    auto* stream = contents_of<ArrowArrayStream>(capsule);
    return blocking([stream] { return import_stream(stream); });
  }
  if (!nb::hasattr(data, "__arrow_c_array__")) refuse_type("data", "Arrow data", data);
  const nb::tuple capsules =
      items_of(call(data.attr("__arrow_c_array__")), "what Arrow data gives");
  const ArrowSchema* schema = contents_of<ArrowSchema>(capsules[0]);
  auto* array = contents_of<ArrowArray>(capsules[1]);
  return blocking([=] { return import_stream(array, *schema); });
}

nb::object to_stream_capsule(std::unique_ptr<BatchReader> reader) {
  return make_capsule<ArrowArrayStream>([&](ArrowArrayStream* out) {
    export_stream(std::make_unique<UnlockedReader>(std::move(reader)), out);
  });
}

nb::object from_batch(Batch batch, std::shared_ptr<const Schema> schema) {
  return nb::cast(NativeBatch{std::move(batch), std::move(schema)});
}

ProgressCallback to_progress_callback(nb::handle callback) {
  if (callback.is_none()) return nullptr;
  if (PyCallable_Check(callback.ptr()) == 0) refuse_type("progress", "callable", callback);
  return [function = Reference(callback)](const Progress& progress) {
    with_gil([&] {
      call(function.get(),
           call(imported("marquet._values", "Progress"), nb::int_(progress.rows),
                progress.fraction ? nb::object(nb::float_(*progress.fraction)) : nb::none()));
    });
  };
}

std::unique_ptr<BatchReader> with_progress(std::unique_ptr<BatchReader> reader,
                                           ProgressCallback callback) {
  return std::make_unique<ReportingReader>(std::move(reader), std::move(callback));
}

}  // namespace marquet::python
