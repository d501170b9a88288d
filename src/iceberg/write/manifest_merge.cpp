#include "iceberg/write/manifest_merge.hpp"

#include <algorithm>
#include <set>

#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/types.hpp"

namespace marquet::iceberg {

ManifestGroups group_manifests(const TableMetadata& table, std::span<const ManifestFile> manifests,
                               const std::function<bool(const ManifestFile&)>& test) {
  ManifestGroups groups;
  for (const ManifestFile& manifest : manifests) {
    if (test(manifest)) groups[{manifest.partition_spec_id, manifest.content}].push_back(manifest);
  }
  std::erase_if(groups, [&](const auto& group) {
    return std::ranges::any_of(partition_type_of(table, group.first.first),
                               [](const Field& field) { return field.type.id == TypeId::null; });
  });
  return groups;
}

bool is_small_manifest(const TableMetadata& table, const ManifestFile& manifest) {
  return std::cmp_less(manifest.length, manifest_targets(table).target_bytes / 4 * 3);
}

ManifestEntry as_existing(ManifestEntry entry) {
  entry.status = EntryStatus::existing;
  // Early writers of format version 2 left the file's sequence number out.
  if (!entry.file_sequence_number) entry.file_sequence_number = entry.sequence_number;
  return entry;
}

void merge_manifests(const SnapshotView& view, std::vector<ManifestFile>& all,
                     std::int64_t snapshot_id, WrittenFiles& written) {
  const TableMetadata& table = view.metadata();
  const std::optional<std::int64_t> least = manifests_to_merge(table);
  if (!least || std::ssize(all) < *least) return;
  const auto is_small = [&](const ManifestFile& one) { return is_small_manifest(table, one); };
  for (auto& [kind, small] : group_manifests(table, all, is_small)) {
    if (std::ssize(small) < *least) continue;
    std::erase_if(small, [](const ManifestFile& manifest) { return !manifest.sequence_number; });
    if (small.size() < 2) continue;
    RollingManifestWriter merged =
        rolling_manifests(table, table.spec(kind.first), snapshot_id, written, kind.second);
    view.for_each_entry(small, [&](const ManifestFile&, const ManifestEntry& entry) {
      merged.write(as_existing(entry));
    });
    std::set<std::string_view> paths;
    for (const ManifestFile& manifest : small) paths.insert(manifest.path);
    std::erase_if(all, [&](const ManifestFile& manifest) { return paths.contains(manifest.path); });
    for (const ManifestFile& manifest : merged.close()) all.push_back(manifest);
  }
}

}  // namespace marquet::iceberg
