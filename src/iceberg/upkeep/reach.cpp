#include "iceberg/upkeep/reach.hpp"

#include <algorithm>
#include <filesystem>

#include "base/async/join.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/metadata/updates.hpp"
#include "iceberg/write/commit_memory.hpp"
#include "remote/http/url.hpp"
#include "remote/stores.hpp"
#include "storage/source.hpp"

namespace marquet::iceberg {
namespace {

/// Dots and doubled slashes are part of a key, but some stores resolve them. Writers may reach one
/// place by several schemes and hosts, so only the path counts.
std::size_t hash_of_place(const std::string& location) {
  std::string place = canonical_location(location);
  if (const std::string scheme = scheme_of(place); !scheme.empty())
    place.erase(0, place.find('/', scheme.size() + 3));
  return std::hash<std::string>()(std::filesystem::path(place).lexically_normal().native());
}

}  // namespace

std::vector<ManifestFile> SnapshotWalk::new_manifests(const TableVersion& version,
                                                      std::span<const Snapshot* const> snapshots,
                                                      const Visitor& visit) {
  std::vector<ManifestFile> manifests;
  const auto take = [&](const std::vector<ManifestFile>& listed) {
    for (const ManifestFile& manifest : listed) {
      if (seen_.insert(manifest.path).second) manifests.push_back(manifest);
    }
  };
  std::vector<std::string> lists;
  for (const Snapshot* snapshot : snapshots) {
    if (snapshot->manifest_list.empty()) {
      take(*SnapshotView(version, job_->table.cache, snapshot->id).manifests());
    } else if (seen_.insert(snapshot->manifest_list).second) {
      lists.push_back(snapshot->manifest_list);
    }
  }
  const std::vector<Buffer> files = wait_for_each<Buffer>(
      lists.size(), job_->table.cache->options().runtime,
      [store = version.store, lists](std::size_t index, const Call& call, Callback<Buffer> done) {
        read_object(store->open(lists[index], std::nullopt), call, std::move(done));
      });
  for (std::size_t index = 0; index < lists.size(); ++index) {
    take(attempt_on(lists[index], [&] { return read_manifest_list(files[index]); }).value());
    visit(Role::list, {lists[index], files[index].size()}, nullptr);
  }
  return manifests;
}

void SnapshotWalk::run(const TableVersion& version, std::span<const Snapshot* const> snapshots,
                       const Visitor& visit) {
  const SnapshotView view(version, job_->table.cache);
  for (std::size_t begin = 0; begin < snapshots.size(); begin += requests_at_once) {
    const auto some =
        snapshots.subspan(begin, std::min(requests_at_once, snapshots.size() - begin));
    const auto read = [&](const ManifestFile& manifest, Buffer bytes) {
      visit(Role::manifest, {manifest.path, bytes.size()}, nullptr);
      std::int64_t live = 0;
      ManifestReader reader(std::move(bytes), manifest,
                            partition_type_of(view.metadata(), manifest.partition_spec_id));
      for (ManifestEntry entry; reader.next(entry); job_->count_rows(1)) {
        InterruptScope::poll();
        const bool is_live = entry.status != EntryStatus::deleted;
        live += is_live ? 1 : 0;
        visit(is_live ? Role::live : Role::deleted,
              {entry.file.path, static_cast<std::uint64_t>(entry.file.file_bytes)}, &entry.file);
      }
      // An Avro file that is cut between two blocks looks whole.
      if (live - manifest.added_files.value_or(0) < manifest.existing_files.value_or(0)) {
        fail(ErrorKind::corrupt, "manifest {}: it has fewer files than its list says",
             quote(manifest.path));
      }
      job_->show(0.5 * static_cast<double>(begin) / static_cast<double>(snapshots.size()));
    };
    view.for_each_manifest(new_manifests(version, some, visit), read);
  }
}

std::vector<ObjectInfo> statistics_files(const TableMetadata& table,
                                         const std::function<bool(std::int64_t)>& test) {
  const Json document = parse_json(table.json);
  std::vector<ObjectInfo> files;
  for (const char* list : {"statistics", "partition-statistics"}) {
    for (const Json& file : array_member(document, list)) {
      if (!test(long_member(file, "snapshot-id"))) continue;
      const std::int64_t bytes = optional_long(file, "file-size-in-bytes").value_or(0);
      files.push_back({text_member(file, "statistics-path"), static_cast<std::uint64_t>(bytes)});
    }
  }
  return files;
}

void NeededFiles::add(const TableVersion& version, const std::set<std::int64_t>& leaving) {
  const TableMetadata& table = *version.metadata;
  const auto need = [&](const std::string& location) {
    if (!location.empty()) hashes_.insert(hash_of_place(location));
  };
  const auto stays = [&](std::int64_t id) { return !leaving.contains(id); };
  need(version.metadata_location);
  need(text_property(table.properties, memory_file_property));
  for (const std::string& location : logged_metadata(table)) need(location);
  for (const ObjectInfo& file : statistics_files(table, stays)) need(file.location);
  std::vector<const Snapshot*> kept;
  for (const Snapshot& snapshot : table.snapshots) {
    if (stays(snapshot.id)) kept.push_back(&snapshot);
  }
  walk_.run(version, kept, [&](SnapshotWalk::Role role, const ObjectInfo& file, const DataFile*) {
    if (role != SnapshotWalk::Role::deleted) need(file.location);
  });
}

bool NeededFiles::has(const std::string& location) const {
  return hashes_.contains(hash_of_place(location));
}

}  // namespace marquet::iceberg
