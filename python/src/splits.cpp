// A split crosses as the bytes that it saves.

#include "marquet/iceberg/table.hpp"
#include "marquet/split.hpp"
#include "options.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

Split to_split(nb::handle saved) { return Split(to_buffer(saved, "a saved split")); }

nb::list plan(const Scan& scan, nb::handle target_bytes) {
  const SplitOptions options{.target_bytes = to_count(target_bytes, "target_bytes")};
  nb::list saved;
  for (const Split& split : blocking([&] { return plan_splits(scan, options); })) {
    saved.append(from_bytes(split.save().text()));
  }
  return saved;
}

nb::tuple size(nb::handle saved) {
  const Split split = to_split(saved);
  return nb::make_tuple(split.max_rows(), split.estimated_bytes());
}

nb::list files(nb::handle saved) {
  nb::list all;
  for (const SplitFile& file : to_split(saved).files()) {
    nb::list row_groups;
    for (const std::size_t ordinal : file.row_groups) row_groups.append(ordinal);
    all.append(nb::make_tuple(from_text(file.location), nb::tuple(row_groups)));
  }
  return all;
}

Scan read_split(nb::handle saved, nb::handle storage, const nb::dict& keywords) {
  const Split split = to_split(saved);
  const StorageOptions storage_options = to_storage_options(storage);
  const OpenOptions options = to_open_options(keywords);
  return blocking([&] { return split.read(storage_options, options); });
}

Scan read_of_table(nb::handle saved, const iceberg::Table& table, const nb::dict& keywords) {
  const Split split = to_split(saved);
  const OpenOptions options = to_open_options(keywords);
  return blocking([&] { return split.read_from(*table.version().store, options); });
}

nb::list list_folder(nb::handle folder, nb::handle storage) {
  const std::string location = to_text(folder, "the folder");
  const StorageOptions options = to_storage_options(storage);
  const FoundObjects listed = blocking([&] {
    const std::shared_ptr<Store> store = store_for(location, options);
    return wait_for<FoundObjects>([&](const Call& context, Callback<FoundObjects> done) {
      store->list(location, {}, context, std::move(done));
    });
  });
  nb::list locations;
  for (const ObjectInfo& object : listed.objects) locations.append(from_text(object.location));
  return locations;
}

void remove_file(nb::handle file, nb::handle storage) {
  const std::string location = to_text(file, "the file");
  const StorageOptions options = to_storage_options(storage);
  blocking([&] { store_for(location, options)->remove(location); });
}

const Registration registration([](nb::module_& module) {
  const auto saved = nb::arg("saved").none();
  const auto storage = nb::arg("storage").none();
  module.def("plan_splits", plan, nb::arg("scan"), nb::arg("target_bytes").none());
  module.def("split_size", size, saved);
  module.def("split_files", files, saved);
  module.def("read_split", read_split, saved, storage, nb::arg("options"));
  module.def("read_split_of_table", read_of_table, saved, nb::arg("table"), nb::arg("options"));
  module.def("list_folder", list_folder, nb::arg("folder"), storage);
  module.def("remove_file", remove_file, nb::arg("file"), storage);
});

}  // namespace
}  // namespace marquet::python
