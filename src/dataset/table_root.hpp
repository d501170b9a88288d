#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "marquet/storage.hpp"

namespace marquet {

// Telling that a folder is the root of a table, whose own files then say which rows count. A short
// listing of the folder shows that for nothing. A long one, which may have millions of data
// files, waits after its first page until the two places have been asked that would tell.

struct TableRoot {
  enum class Format : std::uint8_t { delta, iceberg };

  Format format = Format::delta;
  std::string folder;  ///< Ends in a slash.
  std::vector<ObjectVersion>
      versions;  ///< Delta Lake's log, or Iceberg's hint and numbered versions.
};

/// From some objects under `folder`. A table that is in both formats is read as Delta Lake.
std::optional<TableRoot> table_among(const std::string& folder,
                                     std::span<const ObjectVersion> objects);

/// Whether a folder of the file system is worth a `look_for_table`.
bool may_be_local_table(const std::string& folder);

/// Nothing also if a request fails. With `only_newest`, earlier versions may be left out.
void look_for_table(const std::shared_ptr<Store>& store, const std::string& folder,
                    bool only_newest, const Call& call,
                    const std::function<void(std::optional<TableRoot>)>& done);

/// The kind of table that has a file at `path` among those that say which of its data files count.
std::optional<std::string_view> table_with_file(std::string_view path);

/// Throws if the file at `path` below the listed `folder` shows that to hold a table, of any
/// format.
void refuse_table_file(const std::string& folder, std::string_view path);

/// Whether a hidden folder must be listed for these to see a table.
bool is_folder_of_log(std::string_view path);

}  // namespace marquet
