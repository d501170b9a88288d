#include "marquet/key_index.hpp"

#include "marquet/iceberg/table.hpp"
#include "module.hpp"
#include "options.hpp"
#include "sources.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

nb::tuple from_status(const IndexStatus& status) {
  nb::list keys;
  for (const std::string& key : status.keys) keys.append(from_text(key));
  return nb::make_tuple(from_text(status.location), nb::tuple(keys), status.files,
                        status.files_unindexed, status.rows, status.runs, status.bytes);
}

IndexOptions to_index_options(const nb::dict& keywords, nb::handle progress,
                              nb::handle distribute) {
  auto options = to_options<IndexOptions>(keywords, {.progress = to_progress_callback(progress)});
  if (distribute.is_none()) return options;
  options.distribute = [callback = Reference(distribute)](const std::vector<Buffer>& tasks) {
    return with_gil([&] {
      nb::list given;
      for (const Buffer& task : tasks) given.append(nb::bytes(task.data(), task.size()));
      std::vector<Buffer> results;
      for (const nb::handle result :
           items_of(call(callback.get(), given), "what distribute returns")) {
        results.push_back(to_buffer(result, "each result of distribute"));
      }
      return results;
    });
  };
  return options;
}

Location to_location_to_index(nb::handle sources, nb::handle storage) {
  std::vector<Location> locations = to_locations(sources, storage);
  if (locations.size() != 1)
    throw Error(ErrorKind::invalid_argument, "a key index is of one folder, glob or file");
  return std::move(locations.front());
}

nb::tuple index_source(nb::handle sources, nb::handle storage, const nb::dict& open_keywords,
                       const nb::dict& keywords, nb::handle progress, nb::handle distribute) {
  const Location source = to_location_to_index(sources, storage);
  const OpenOptions open_options = to_open_options(open_keywords);
  const IndexOptions options = to_index_options(keywords, progress, distribute);
  return from_status(blocking([&] { return index(source, options, open_options); }));
}

nb::tuple status_of_source(nb::handle sources, nb::handle storage, const nb::dict& open_keywords) {
  const Location source = to_location_to_index(sources, storage);
  const OpenOptions options = to_open_options(open_keywords);
  return from_status(blocking([&] { return index_status(source, options); }));
}

void drop_index_of_source(nb::handle sources, nb::handle storage, const nb::dict& open_keywords) {
  const Location source = to_location_to_index(sources, storage);
  const OpenOptions options = to_open_options(open_keywords);
  blocking([&] { drop_index(source, options); });
}

nb::tuple index_table(iceberg::Table& table, const nb::dict& keywords, nb::handle progress,
                      nb::handle distribute) {
  const IndexOptions options = to_index_options(keywords, progress, distribute);
  return from_status(blocking([&] { return table.index(options); }));
}

nb::bytes run_task(nb::handle task, nb::handle storage, const iceberg::Table* table) {
  const Buffer saved = to_buffer(task, "task");
  const StorageOptions options = to_storage_options(storage);
  const Buffer result = blocking([&] {
    return table != nullptr ? run_index_task(saved, table->version().store)
                            : run_index_task(saved, options);
  });
  return nb::bytes(result.data(), result.size());
}

const Registration key_index_registration([](nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("index", index_source, any, any, any, any, any, any);
  module.def("index_status", status_of_source, any, any, any);
  module.def("drop_index", drop_index_of_source, any, any, any);
  module.def("index_table", index_table, any, any, any, any);
  module.def("table_index_status", [](const iceberg::Table& table) {
    return from_status(blocking([&] { return table.index_status(); }));
  });
  module.def("drop_table_index",
             [](iceberg::Table& table) { blocking([&] { table.drop_index(); }); });
  module.def("run_index_task", run_task, any, any, any);
});

}  // namespace
}  // namespace marquet::python
