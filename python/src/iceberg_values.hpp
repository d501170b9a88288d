#pragma once

#include <string>
#include <vector>

#include "interpreter.hpp"
#include "marquet/iceberg/manifest.hpp"
#include "marquet/iceberg/table_metadata.hpp"

// Iceberg's plain values. `DataFile` and `ManifestEntry` are bound as themselves. All need the GIL.
namespace marquet::python {

/// `marquet._iceberg`, which holds everything of Iceberg's that is native.
nb::module_ iceberg_module();

std::vector<std::string> to_texts(nb::handle texts, std::string_view what);
std::optional<std::int64_t> to_optional_integer(nb::handle number, std::string_view what);

/// From a dict of text.
iceberg::Properties to_properties(nb::handle properties);
nb::dict from_properties(const iceberg::Properties& properties);

const iceberg::DataFile& to_data_file(nb::handle file);

iceberg::ManifestFile to_manifest_file(nb::handle manifest);
nb::object from_manifest_file(const iceberg::ManifestFile& manifest);
nb::list from_manifest_files(const std::vector<iceberg::ManifestFile>& manifests);
nb::object from_snapshot(const iceberg::Snapshot& snapshot);

iceberg::Datum to_datum(nb::handle value);
nb::object from_datum(const iceberg::Datum& datum);

/// A native `ManifestWriter`.
nb::object from_manifest_writer(iceberg::ManifestWriter writer);
iceberg::ManifestContent to_manifest_content(nb::handle content);

}  // namespace marquet::python
