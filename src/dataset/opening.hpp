#pragma once

#include <optional>
#include <vector>

#include "dataset/search.hpp"
#include "marquet/open.hpp"

namespace marquet {

// Many files as one. Each location is searched for what it stands for, the files are opened side by
// side, their schemas are united, and each becomes a task with its folders' values as constants. A
// file that a filter rules out by its folders need not be opened.

struct OpenedTable;

/// The open files of some locations.
struct OpenedFiles {
  /// Without those that a key index stands in for.
  std::vector<File> files;
  /// For each of `files`, as `change_time_of` gave it before the file was opened.
  std::vector<std::int64_t> change_times;
  /// What they share in place of a caller's cache. May be null.
  std::shared_ptr<ArtifactCache> artifacts;

  /// Every file of `dataset`, with its name as messages give it.
  std::vector<LazyFile> members;
  std::vector<ObjectVersion> versions;

  /// Nothing if they are just one file that was named, and need not be a dataset.
  std::optional<Dataset> dataset;

  /// With `LocationOptions::apart`, in place of `dataset`: each file with its partition columns.
  std::vector<Dataset> apart;
  Stats stats;

  /// Whether some files were left unopened, so that the schema may lack their columns.
  bool pruned = false;

  /// Set for the root of a table. It then has `dataset` and `stats`, and no files.
  std::shared_ptr<const OpenedTable> table;
  /// For each location.
  std::vector<EarlierSearch> searches;
};

struct LocationOptions {
  OpenOptions open;
  bool always_dataset = false;

  /// Leaves the files' schemas as they are, so that they need not agree.
  bool apart = false;

  /// Whether to look for key indexes. Files that those cover are then not opened.
  bool with_indexes = false;

  /// Files whose folders rule this out are left out.
  Expression where;
  /// The types to read partition columns as, in place of those that their values suggest.
  Schema partition_types;
  /// The same locations as they were opened before, with the same options. A file that is listed at
  /// the same version is taken from there. May be null.
  std::shared_ptr<const OpenedFiles> earlier;
  /// Whether to go on with the stores of `earlier`, and so with their credentials.
  bool keeps_stores = false;
};

/// Lists `locations` side by side, then opens their files side by side.
void open_locations(const std::vector<Location>& locations, LocationOptions options,
                    const Call& call, Callback<OpenedFiles> done);

}  // namespace marquet
