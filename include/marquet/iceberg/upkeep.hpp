#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/progress.hpp"

namespace marquet::iceberg {

// The upkeep of a table, which these methods of `Table` do. Each blocks, changes no row, and may
// run beside writers and other upkeep. One that is killed leaves at worst files that nothing names.
//
//   rewrite_files     Copies small files, and those with many deleted rows, into files of the
//                     target size, and drops the delete files that no longer apply.
//   expire_snapshots  Forgets old snapshots, and removes the files that only they used.
//   remove_orphans    Removes old files that no snapshot names.
//   maintain          All three, and the manifests, the key index and old metadata files.
//
// A file is removed only from the table's own data and metadata folders, never if it was
// registered, and not at all if the property `gc.enabled` is false.

struct UpkeepOptions {
  using Age = std::optional<std::chrono::milliseconds>;

  /// Reports what would be done to the table as it is, and changes nothing.
  bool dry_run = false;

  /// For `expire_snapshots` and `remove_orphans`. By default, as the two below.
  Age older_than;

  /// For `maintain`: the age of snapshots to expire. By default the table's, or 5 days. With zero,
  /// no stored object keeps a deleted row, but for what the report names.
  Age keep_history;

  /// For `maintain`: the age of orphans to remove, by default 3 days. The files of a running writer
  /// look like orphans, so it must be longer than any write, and any wait of staged files.
  Age orphan_age;

  /// A limit on the rows and manifest entries held. The rest wait on disk.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;

  /// Its rows are those copied and the manifest entries read.
  ProgressCallback progress;

  /// Sets any but `progress` from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

struct UpkeepReport {
  bool dry_run = false;
  std::uint64_t files_rewritten = 0;
  std::uint64_t files_written = 0;  ///< An estimate, in a dry run.
  std::uint64_t delete_files_dropped = 0;
  std::uint64_t manifests_rewritten = 0;
  std::uint64_t snapshots_expired = 0;
  std::uint64_t files_removed = 0;  ///< Of every kind, orphans too.
  std::uint64_t orphans_removed = 0;
  std::uint64_t bytes_removed = 0;

  std::vector<std::string> removed;       ///< The locations that `files_removed` counts.
  std::vector<std::string> refs_expired;  ///< Tags and branches that were past their own age.

  /// If no history was to be kept: the tags and branches that keep files which the table has given
  /// up, and so may hold deleted rows.
  std::vector<std::string> held_by_refs;

  /// Registered files that the table has given up. They are left as they are, with all their rows.
  std::vector<std::string> originals;

  std::vector<std::string> notes;  ///< What was left undone, and why.
};

/// A line for each thing that was done.
std::string to_string(const UpkeepReport& report);

class Table;

/// The state of a table's current snapshot.
struct TableFacts {
  /// Without deleted ones. Nothing if the table has deletes that marquet cannot apply.
  std::optional<std::uint64_t> rows;
  std::uint64_t data_files = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t delete_files = 0;
  std::uint64_t manifests = 0;
  std::uint64_t snapshots = 0;

  /// Why `maintain` is due. Empty if it is not.
  std::vector<std::string> upkeep_due;
};

/// Reads the manifests and delete files, and no data file. Blocks.
TableFacts inspect(const Table& table);

}  // namespace marquet::iceberg
