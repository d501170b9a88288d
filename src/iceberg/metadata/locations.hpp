#pragma once

#include <optional>
#include <string>
#include <vector>

#include "marquet/iceberg/table_metadata.hpp"

namespace marquet::iceberg {

// How a table spells the places of its files.

/// A local path from the root, so that other processes find it too. A URL stays as it is.
std::string absolute_location(const std::string& location);

/// Likewise, for a location that a table will keep. Throws for a URL that may hold a secret.
std::string lasting_location(const std::string& location);

/// Without `file:`, after which Iceberg decodes nothing: in `file:/a%20b`, `%20` is in the name.
std::string plain_location(const std::string& location);

/// The same for every spelling of one file's location. It follows a local path's links.
std::string canonical_location(const std::string& location);

/// What follows the last slash.
std::string_view file_name_of(std::string_view location);

/// A table's or a namespace's name as that of a folder.
std::string folder_name(const std::string& name);

/// Beside the versions of a table that needs no catalog server, it holds the newest one's number.
constexpr std::string_view version_hint_name = "version-hint.text";

/// A new location for a manifest that `Table::stage` writes. It tells the table, and its sequence
/// number at the time.
std::string staged_manifest_location(const TableMetadata& metadata);

/// That sequence number, if `location` is such a one and of this table.
std::optional<std::int64_t> staged_at(std::string_view location, const TableMetadata& metadata);

/// The name of the data file `number` of one append.
std::string data_file_name(const std::string& append_uuid, std::uint64_t number);

/// Whether `location` has such a name, which no other engine gives, and lies under `folder`.
bool is_own_data_file(std::string_view location, std::string_view folder);

// Without a slash at the end.
std::string without_final_slash(std::string location);
std::string data_folder(const TableMetadata& metadata);
std::string metadata_folder(const TableMetadata& metadata);

/// The folders in which alone a table's files may be removed: those of its data and its metadata.
class OwnFolders {
 public:
  explicit OwnFolders(const TableMetadata& metadata);

  /// Under any spelling, and false for a link that leads out of them.
  bool hold(const std::string& location) const;

 private:
  std::vector<std::string> folders_;
};

/// Whether `location` lies below `folder`. Both are as `canonical_location` gives them.
bool lies_in(std::string_view location, std::string_view folder);

}  // namespace marquet::iceberg
