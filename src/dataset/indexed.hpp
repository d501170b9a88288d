#pragma once

#include <memory>
#include <vector>

#include "key_index/columns.hpp"
#include "key_index/read/index.hpp"
#include "marquet/open.hpp"
#include "scan/task.hpp"

namespace marquet {

// Folders and single files that have a key index. The listing, or the open file, is the truth: the
// index speaks for a file only at the size and version that it has there.

/// Where the index of a folder or file would lie. Throws if it has no such place. One that lies
/// beside the data shares its store, and so its credentials, if that is given.
key_index::Home index_home(const Location& data, const std::string& index_location,
                           std::shared_ptr<Store> data_store = nullptr);

/// That index, not yet loaded. Null if there is no place to look.
std::shared_ptr<key_index::Index> index_of(const Location& data, std::shared_ptr<Store> data_store,
                                           const OpenOptions& options);

/// For `FileId::changed`.
std::int64_t change_time_of(const std::string& location);

/// What an index knows a single file as.
key_index::FileId id_of_file(const std::string& location, const File& file);

/// The same file, whose lookups look for its index when they need one.
File with_shortcut(const File& file, const Location& location, const OpenOptions& options);

/// A source that is refused once it no longer has the version that was listed.
std::shared_ptr<Source> at_version(std::shared_ptr<Source> source, std::string version);

/// Likewise by the size that a table has for it.
std::shared_ptr<Source> at_size(std::shared_ptr<Source> source, std::uint64_t bytes);

struct ListedFile {
  FileTask task;
  key_index::FileId id;
  std::shared_ptr<Source> source;
  std::optional<Metadata> outline;  ///< If the index has it.
};

/// As `listed_tasks`, but lookups go through the index. `is_versioned` is as in `Recipe`.
std::shared_ptr<TaskFinder> indexed_tasks(std::shared_ptr<key_index::Index> index,
                                          std::shared_ptr<const key_index::Columns> columns,
                                          std::vector<ListedFile> files, bool is_versioned = true);

}  // namespace marquet
