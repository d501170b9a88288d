#include "marquet/convert.hpp"

#include <algorithm>

#include "options.hpp"
#include "sources.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

class PythonStream final : public InputStream {
 public:
  explicit PythonStream(nb::handle adapter)
      : read_(adapter.attr("read")), name_(to_text(adapter.attr("name"), "name")) {}

  std::size_t read(std::span<std::uint8_t> out) override {
    const Buffer bytes =
        with_gil([&] { return to_buffer(call(read_.get(), nb::int_(out.size())), "read()"); });
    if (bytes.size() > out.size()) {
      throw Error(ErrorKind::io, name_ + ": read() gave more bytes than it was asked for");
    }
    std::copy_n(bytes.data(), bytes.size(), out.data());
    return bytes.size();
  }

  std::string name() const override { return name_; }

 private:
  Reference read_;
  std::string name_;
};

std::vector<Input> to_inputs(nb::handle sources, const nb::dict& arguments) {
  const StorageOptions storage = to_storage_options(arguments["input_storage"]);
  std::vector<Input> inputs;
  for (const nb::handle source : sources) {
    inputs.push_back(nb::hasattr(source, "read") ? Input(std::make_shared<PythonStream>(source))
                                                 : Input(to_location(source, storage)));
  }
  return inputs;
}

InputOptions to_input_options(const nb::dict& arguments) {
  InputOptions options{.progress = to_progress_callback(arguments["progress"])};
  if (const nb::object schema = arguments["schema"]; !schema.is_none()) {
    options.text.schema = to_schema(schema);
  }
  options.text.notice = [notice = Reference(arguments["notice"])](const std::string& text) {
    with_gil([&] { call(notice.get(), from_text(text)); });
  };
  return options;
}

Batches rows_for_table(nb::handle sources, nb::handle table_schema, const nb::dict& arguments,
                       const nb::dict& keywords) {
  const std::vector<Input> inputs = to_inputs(sources, arguments);
  InputOptions options = to_input_options(arguments);
  options.text.table_schema = to_schema(table_schema);
  options = to_options(keywords, std::move(options));
  return {blocking([&] { return read_inputs(inputs, options); })};
}

Metadata convert_inputs(nb::handle sources, nb::handle destination, const nb::dict& arguments,
                        const nb::dict& keywords) {
  const std::vector<Input> inputs = to_inputs(sources, arguments);
  ConvertOptions options{.input = to_input_options(arguments)};
  options = to_options(keywords, std::move(options));
  if (nb::isinstance<nb::str>(destination)) {
    const Location location = to_location(destination, to_storage_options(arguments["storage"]));
    return blocking([&] { return convert(inputs, location, options); });
  }
  std::unique_ptr<Sink> sink = to_sink(destination);
  return blocking([&] { return convert(inputs, std::move(sink), options); });
}

nb::list from_written_files(const std::vector<WrittenFile>& files) {
  nb::list list;
  for (const auto& [location, rows, bytes] : files)
    list.append(nb::make_tuple(from_text(location), rows, bytes));
  return list;
}

nb::list convert_inputs_to_folder(nb::handle sources, nb::handle destination,
                                  const nb::dict& arguments, const nb::dict& layout,
                                  const nb::dict& keywords) {
  const std::vector<Input> inputs = to_inputs(sources, arguments);
  const auto options = to_options(keywords, ConvertOptions{.input = to_input_options(arguments)});
  const auto folder = to_options(layout, FolderOptions{.notice = options.input.text.notice});
  const Location location = to_location(destination, to_storage_options(arguments["storage"]));
  return from_written_files(
      blocking([&] { return convert_to_folder(inputs, location, folder, options); }));
}

nb::list write_batches_to_folder(nb::handle batches, nb::handle destination,
                                 const nb::dict& arguments, const nb::dict& layout,
                                 const nb::dict& keywords) {
  const InputOptions given = to_input_options(arguments);
  const auto folder =
      to_options(layout, FolderOptions{.schema = given.text.schema, .notice = given.text.notice});
  const auto options = to_options<WriteOptions>(keywords);
  const Location location = to_location(destination, to_storage_options(arguments["storage"]));
  const auto rows = with_progress(to_reader(batches), given.progress);
  return from_written_files(
      blocking([&] { return write_folder(*rows, location, folder, options); }));
}

const Registration convert_registration([](nb::module_& module) {
  module.def("convert", convert_inputs);
  module.def("convert_to_folder", convert_inputs_to_folder);
  module.def("write_folder", write_batches_to_folder);
  module.def("rows_for_table", rows_for_table);
});

}  // namespace
}  // namespace marquet::python
