// `File`, `Listing` and `Dataset` are bound as themselves.

#include "marquet/open.hpp"

#include "mailbox.hpp"
#include "metadata.hpp"
#include "options.hpp"
#include "sources.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

nb::object from_opened(Opened opened) {
  return std::visit([](auto& handle) { return nb::cast(std::move(handle)); }, opened);
}

nb::object open_sources(nb::handle sources, nb::handle storage, const nb::dict& keywords,
                        bool as_dataset) {
  const std::vector<Location> locations = to_locations(sources, storage);
  const OpenOptions options = to_open_options(keywords);
  return from_opened(blocking([&]() -> Opened {
    if (as_dataset) return open_dataset(locations, options);
    return open_any(locations, options);
  }));
}

nb::object open_again(const Listing& earlier, nb::handle sources, nb::handle storage,
                      const nb::dict& keywords) {
  const std::vector<Location> locations = to_locations(sources, storage);
  const OpenOptions options = to_open_options(keywords);
  return from_opened(blocking([&] { return earlier.opened_again(locations, options, true); }));
}

Call open_sources_async(nb::handle sources, nb::handle storage, const nb::dict& keywords,
                        bool as_dataset, const Mailbox& mailbox, nb::handle future) {
  std::vector<Location> locations = to_locations(sources, storage);
  OpenOptions options = to_open_options(keywords);
  const Call context(
      {.runtime = options.runtime, .caller = mailbox.caller(), .timeout = options.timeout});
  if (as_dataset) {
    auto done = mailbox.settling<Listing>(future, from_opened);
    blocking([&] {
      open_dataset_async(std::move(locations), std::move(options), context, std::move(done));
    });
  } else {
    auto done = mailbox.settling<Opened>(future, from_opened);
    blocking([&] {
      open_any_async(std::move(locations), std::move(options), context, std::move(done));
    });
  }
  return context;
}

Scan read_sources(nb::handle sources, nb::handle storage, const nb::dict& read_keywords,
                  const nb::dict& open_keywords) {
  const std::vector<Location> locations = to_locations(sources, storage);
  ReadOptions options = to_read_options(read_keywords);
  OpenOptions open_options = to_open_options(open_keywords);
  return blocking(
      [&] { return read_many(locations, std::move(options), std::move(open_options)); });
}

std::vector<std::int64_t> to_numbers(const nb::tuple& rows) {
  std::vector<std::int64_t> numbers;
  for (const nb::handle row : rows) numbers.push_back(to_integer(row, "each row"));
  return numbers;
}

bool is_pair(nb::handle row) {
  return (PyTuple_Check(row.ptr()) || PyList_Check(row.ptr())) && nb::len(row) == 2;
}

std::vector<RowAddress> to_addresses(const nb::tuple& rows) {
  std::vector<RowAddress> addresses;
  for (const nb::handle row : rows) {
    if (!is_pair(row)) refuse_type("each row", "a pair of _file and _row, as the first is", row);
    addresses.push_back({to_text(row[0], "each _file"), to_integer(row[1], "each _row")});
  }
  return addresses;
}

template <typename Readable>
Scan take_rows_of(const Readable& self, nb::handle given, const nb::dict& keywords) {
  const nb::tuple rows = items_of(given, "rows");
  if (rows.size() != 0 && is_pair(rows[0]) && nb::isinstance<nb::str>(rows[0][0]))
    return self.take_at(to_addresses(rows), to_read_options(keywords));
  return self.take(to_numbers(rows), to_read_options(keywords));
}

template <typename Readable>
Scan shuffled_rows_of(const Readable& self, const nb::dict& order, const nb::dict& keywords) {
  const auto count = [&](const char* name) { return to_count(order[name], name); };
  return self.shuffled({count("batch_rows"), count("seed"), count("epoch"), count("rank"),
                        count("ranks"), count("start_batch")},
                       to_read_options(keywords));
}

template <typename Readable>
nb::class_<Readable> define_readable(nb::module_& module, const char* name) {
  return nb::class_<Readable>(module, name)
      .def("schema", [](const Readable& self) { return from_schema(self.schema()); })
      .def("read",
           [](const Readable& self, const nb::dict& keywords) {
             ReadOptions options = to_read_options(keywords);
             return blocking([&] { return self.read(std::move(options)); });
           })
      .def("take", take_rows_of<Readable>, nb::arg("rows").none(), nb::arg("options"))
      .def("shuffled", shuffled_rows_of<Readable>);
}

nb::object page_index(const File& file, std::size_t row_group, std::size_t column) {
  const auto index = blocking([&] { return file.page_index(row_group, column); });
  return index ? from_page_index(*index, file.metadata().columns()[column].type) : nb::none();
}

const Registration open_registration([](nb::module_& module) {
  define_readable<Dataset>(module, "Dataset")
      .def("take_live", [](const Dataset& self, nb::handle rows) {
        return self.take_live(to_numbers(items_of(rows, "rows")));
      });
  define_readable<File>(module, "File")
      .def("name", [](const File& file) { return from_text(file.name()); })
      .def("metadata", [](const File& file) { return file.metadata(); })
      .def("stats", [](const File& file) { return from_stats(file.stats()); })
      .def("current", &File::current)
      .def("page_index", page_index);
  nb::class_<Listing>(module, "Listing")
      .def("dataset", &Listing::dataset)
      .def("current", &Listing::current)
      .def("files",
           [](const Listing& listing) {
             nb::list files;
             for (File& file : blocking([&] { return listing.files(); }))
               files.append(std::move(file));
             return files;
           })
      .def("versions",
           [](const Listing& listing) {
             nb::list files;
             for (const ObjectVersion& file : listing.versions())
               files.append(
                   nb::make_tuple(from_text(file.location), file.size, from_text(file.version)));
             return files;
           })
      .def("table_version",
           [](const Listing& listing) -> nb::object {
             const std::optional<std::string> version = listing.table_version();
             return version ? nb::object(from_text(*version)) : nb::none();
           })
      .def("stats", [](const Listing& listing) { return from_stats(listing.stats()); })
      .def("opened_again", open_again, nb::arg("sources"), nb::arg("storage").none(),
           nb::arg("options"));
  nb::class_<Call>(module, "Call").def("cancel", &Call::cancel);

  const auto storage = nb::arg("storage").none();
  module.def("open", open_sources, nb::arg("sources"), storage, nb::arg("options"),
             nb::arg("as_dataset"));
  module.def("open_async", open_sources_async, nb::arg("sources"), storage, nb::arg("options"),
             nb::arg("as_dataset"), nb::arg("mailbox"), nb::arg("future"));
  module.def("read", read_sources, nb::arg("sources"), storage, nb::arg("options"),
             nb::arg("open_options"));
});

}  // namespace
}  // namespace marquet::python
