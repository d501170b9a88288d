#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "iceberg/write/table_state.hpp"

namespace marquet::iceberg {

// Changing a table. An operation writes its files under unique names, where no reader sees them,
// and then commits one snapshot, trying again on top of whatever has come meanwhile. Every try has
// the same snapshot id and requires its own parent, so at most one can land. Files are removed only
// when it is certain that none has.

/// What a snapshot does, in the words of its summary.
enum class Operation : std::uint8_t {
  append,     ///< Only adds rows.
  replace,    ///< Changes files or manifests, and no row.
  overwrite,  ///< Adds and removes rows.
  remove,     ///< Only removes rows.
};

/// A snapshot to be made on top of whichever is current.
struct PendingSnapshot {
  std::int64_t id = 0;
  Operation operation = Operation::append;
  std::vector<ManifestFile> added;

  /// Manifests whose files `added` lists anew. It is a conflict if one is no longer in the table.
  std::set<std::string> replaced;
  /// Data and delete files that leave the table. It is a conflict if one has left already.
  std::set<std::string> removed;
  CommitOptions options;

  /// Whether the caller has brought `added`, and so may bring them again.
  bool is_staged = false;

  /// Called before each try, with the manifests that the snapshot would follow. It throws to give
  /// up, and returns the table properties to set. May be null.
  std::function<Properties(const SnapshotView&, const std::vector<ManifestFile>&)> prepare;

  /// Likewise, but first. It gives a snapshot that has done the same already, or null.
  std::function<const Snapshot*(const SnapshotView&, const std::vector<ManifestFile>&)>
      find_earlier;
};

/// Commits, trying again after conflicts and faults. Afterwards `written` holds only what no
/// snapshot can be using, whether it returns or throws.
Snapshot commit_snapshot(TableState& table, const PendingSnapshot& pending, WrittenFiles& written);

/// The snapshot of the main branch that has the options' idempotency key, after a refresh. One that
/// has expired has only its id, sequence number, time and key.
std::optional<Snapshot> find_repeat(TableState& table, const CommitOptions& options);

}  // namespace marquet::iceberg
