#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/open.hpp"
#include "marquet/progress.hpp"

namespace marquet {

// The key index finds rows by `=` and `IN` on files as they are. Reads use it by themselves, and
// one that is stale or damaged costs them time and never a row. Every function here blocks.

struct IndexOptions {
  /// Flat columns, or fields of structs as `a.b`. They join the keys that the index has.
  std::vector<std::string> keys;

  /// Where to keep it, in place of `PARENT/_marquet/NAME/`. Empty for that of the `OpenOptions`.
  std::string index_location;

  /// A limit on the keys held. The rest wait on disk.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;

  ProgressCallback progress;

  /// Has other processes read the files: it must give each task to `run_index_task`, and return
  /// what those returned. A task holds no secret. Null to read them here.
  std::function<std::vector<Buffer>(const std::vector<Buffer>& tasks)> distribute;

  /// About how many bytes of files go into each of those tasks.
  std::uint64_t task_bytes = std::uint64_t{8} << 30;

  /// Sets `index_location`, `memory_bytes` or `task_bytes`, or adds one of `keys`, from text.
  /// Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

struct IndexStatus {
  std::string location;
  std::vector<std::string> keys;  ///< None if there is no index.
  std::uint64_t files = 0;        ///< That the source has now.
  /// Those of them that an update would read.
  std::uint64_t files_unindexed = 0;
  std::uint64_t rows = 0;  ///< Of the others.
  std::uint64_t runs = 0;
  std::uint64_t bytes = 0;
};

/// Makes the index of a folder, glob or file, or brings it up to date. Any number of these may run
/// at once, and one that fails or is killed leaves the index as it was.
IndexStatus index(const Location& source, const IndexOptions& options,
                  const OpenOptions& open_options = {});

IndexStatus index_status(const Location& source, const OpenOptions& open_options = {});

/// Removes the index, whole or damaged, and no other file. It is no error if there is none. That
/// of a glob is its whole folder's.
void drop_index(const Location& source, const OpenOptions& open_options = {});

/// Does one task of `IndexOptions::distribute`.
Buffer run_index_task(const Buffer& task, const StorageOptions& storage = {});

/// Likewise through a given store, such as an Iceberg table's.
Buffer run_index_task(const Buffer& task, const std::shared_ptr<Store>& store);

}  // namespace marquet
