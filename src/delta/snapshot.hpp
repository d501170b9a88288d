#pragma once

#include <memory>
#include <string>
#include <vector>

#include "delta/log.hpp"
#include "delta/table_schema.hpp"

namespace marquet::delta {

/// One version of a table. Immutable.
struct Snapshot {
  std::string root;  ///< Ends in a slash.
  std::int64_t version = 0;

  /// The last file of the log that it was made from.
  ObjectVersion last;

  Protocol protocol;
  Definition definition;
  TableSchema schema;

  /// Oldest first, in an order that no checkpoint changes. Paths below `root` are relative.
  std::vector<std::shared_ptr<const FileAction>> files;

  /// Of a file, or of anything else that the log names.
  std::string location_of(const std::string& path) const;
};

using SharedSnapshot = std::shared_ptr<const Snapshot>;

struct SnapshotRequest {
  std::shared_ptr<Store> store;
  std::string root;
  std::vector<ObjectVersion> log;
  OpenOptions options;

  /// If the log only goes on from this one, just the commits since are read. May be null.
  SharedSnapshot earlier;
};

/// One round, and another for a checkpoint's sidecars. Never blocks.
void read_snapshot(SnapshotRequest request, const Call& call, const Callback<SharedSnapshot>& done);

}  // namespace marquet::delta
