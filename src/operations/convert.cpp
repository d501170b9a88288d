#include "marquet/convert.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/setters.hpp"
#include "base/text.hpp"
#include "marquet/file.hpp"
#include "marquet/option_values.hpp"
#include "operations/inputs.hpp"
#include "text/options.hpp"

namespace marquet {
namespace {

using Extent = text::TextTable::Extent;

Scan::Purpose purpose_of(const WriteOptions& options) {
  return options.sort_by.empty() ? Scan::Purpose::copy : Scan::Purpose::sort;
}

Metadata write_all(BatchReader& rows, std::unique_ptr<Sink> sink, const WriteOptions& options) {
  Writer writer(std::move(sink), rows.schema(), options);
  writer.write(rows);
  return writer.close();
}

std::vector<std::string> input_option_names() {
  std::vector<std::string> names = text::option_names();
  for (std::string& name : OpenOptions::names()) names.push_back(std::move(name));
  names.insert(names.end(), {"columns", "where", "params"});
  return names;
}

bool is_among(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

void InputOptions::set(std::string_view name, std::string_view value) {
  if (name == "evolve") {
    evolve = parse_switch(value);
    return;
  }
  if (name == "where") {
    where = value;
    return;
  }
  if (name == "params") return params.push_back(value);
  if (is_among(text::option_names(), name)) return text.set(name, value);
  if (is_among(OpenOptions::names(), name)) return open.set(name, value);
  if (name != "columns") refuse_option("option", name, input_option_names());
  if (!columns.items) columns.items.emplace();
  columns.items->emplace_back(value);
}

void ConvertOptions::set(std::string_view name, std::string_view value) {
  if (name == "overwrite") {
    create.overwrite = parse_switch(value);
    return;
  }
  const std::vector<std::string> names = input_option_names();
  if (is_among(names, name)) return input.set(name, value);
  // A name that is nearly an input's is not for the writer to refuse.
  if (!is_among(WriteOptions::names(), name) && name.find('.') == name.npos &&
      !suggestion(name, names).empty()) {
    refuse_option("option", name, names);
  }
  write.set(name, value);
}

std::unique_ptr<BatchReader> read_inputs(const std::vector<Input>& inputs,
                                         const InputOptions& options) {
  return std::make_shared<InputSet>(inputs, options, Extent::thorough, Scan::Purpose::merge)
      ->read();
}

Metadata convert(const std::vector<Input>& inputs, const Location& destination,
                 const ConvertOptions& options) {
  check_destination(inputs, destination, options.input.open);
  // Made first, so that a destination that is refused costs no reading.
  std::unique_ptr<Sink> sink = create(destination, options.create);
  const auto opened =
      std::make_shared<InputSet>(inputs, options.input, Extent::quick, purpose_of(options.write));
  return write_or_widen(*opened, [&](BatchReader& rows) {
    return write_all(rows, sink ? std::move(sink) : create(destination, options.create),
                     options.write);
  });
}

std::vector<WrittenFile> convert_to_folder(const std::vector<Input>& inputs, const Location& folder,
                                           const FolderOptions& layout,
                                           const ConvertOptions& options) {
  if (layout.existing == Existing::replace && !options.create.overwrite) {
    fail(ErrorKind::invalid_argument, "existing is replace, but overwrite is off");
  }
  check_folder_destination(inputs, folder, layout.existing, options.input.open);
  const auto opened =
      std::make_shared<InputSet>(inputs, options.input, Extent::quick, Scan::Purpose::sort);
  return write_or_widen(*opened, [&](BatchReader& rows) {
    return write_folder(rows, folder, layout, options.write);
  });
}

Metadata convert(const std::vector<Input>& inputs, std::unique_ptr<Sink> destination,
                 const ConvertOptions& options) {
  const auto opened = std::make_shared<InputSet>(inputs, options.input, Extent::thorough,
                                                 purpose_of(options.write));
  return write_all(*opened->read(), std::move(destination), options.write);
}

}  // namespace marquet
