#pragma once

#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "iceberg/write/table_state.hpp"

// Carrying the entries of manifests into new ones. An entry keeps its sequence numbers and the
// snapshot that added it, since those decide which deletes apply.
namespace marquet::iceberg {

/// Manifests can be merged only if they have one partition spec and one content.
using ManifestKind = std::pair<std::int32_t, ManifestContent>;
using ManifestGroups = std::map<ManifestKind, std::vector<ManifestFile>>;

/// Those that pass `test`, and whose partitions marquet can write.
ManifestGroups group_manifests(const TableMetadata& table, std::span<const ManifestFile> manifests,
                               const std::function<bool(const ManifestFile&)>& test);

bool is_small_manifest(const TableMetadata& table, const ManifestFile& manifest);

/// `entry` as a later snapshot lists it.
ManifestEntry as_existing(ManifestEntry entry);

/// Merges the small ones of a new snapshot's manifests, if the table's properties say that there
/// are enough. Those that the snapshot has written itself are counted, but left as they are.
void merge_manifests(const SnapshotView& view, std::vector<ManifestFile>& all,
                     std::int64_t snapshot_id, WrittenFiles& written);

}  // namespace marquet::iceberg
