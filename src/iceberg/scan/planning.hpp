#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "iceberg/scan/snapshot_view.hpp"
#include "scan/task.hpp"

namespace marquet::iceberg {

// A snapshot as a finder of tasks. The manifest list is one round, the manifests that may match
// another, and the delete files that apply a third. Iceberg never changes a file, so each is cached
// by its location. A bound that may be wrong rules nothing out.

/// A live file, with only what a read needs of its entry.
struct LiveFile {
  DataFile file;  ///< Its only metrics are the bounds of the paths in a position delete file.
  std::int32_t spec_id = 0;
  std::int64_t sequence_number = 0;

  /// What its columns leave of its size: its footer, indexes and Bloom filters. 0 if unknown.
  std::uint64_t metadata_bytes = 0;

  std::int64_t added_by = 0;  ///< A snapshot's id.
  /// Of the columns that a plan's query has `bounded`, where its manifest was read.
  std::vector<std::pair<FieldPath, Statistics>> bounds;
};

/// Throws if the entry lacks what every live one has.
LiveFile live_file_of(const ManifestEntry& entry, const ManifestFile& manifest);

/// Equal for files of one spec and partition, and never empty.
std::string partition_of(const LiveFile& live);

struct ScanPlan {
  std::vector<LiveFile> data;  ///< Oldest first.
  std::vector<LiveFile> deletes;
  Call call;  ///< For the round after the manifests'.
};

/// For each manifest of a list, or for none, the files to take from it in place of reading it.
using KnownManifests = std::vector<std::optional<std::vector<LiveFile>>>;

/// The files that may hold, or delete, a row that matches. Never blocks.
void plan_scan(const SnapshotView& view, SnapshotView::Manifests manifests, KnownManifests known,
               const TaskQuery& query, const Call& call, Callback<ScanPlan> done);

}  // namespace marquet::iceberg
