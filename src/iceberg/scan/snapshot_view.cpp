#include "iceberg/scan/snapshot_view.hpp"

#include <algorithm>

#include "base/async/join.hpp"
#include "base/checked.hpp"
#include "base/fail.hpp"
#include "cache/flights.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/types.hpp"
#include "marquet/loop.hpp"
#include "table/json.hpp"

namespace marquet::iceberg {
namespace {

std::size_t memory_bytes(const std::vector<ManifestFile>& manifests) {
  std::size_t bytes = manifests.capacity() * sizeof(ManifestFile);
  for (const ManifestFile& manifest : manifests) {
    bytes += manifest.path.size();
    for (const PartitionSummary& summary : manifest.partitions) {
      bytes += sizeof summary + summary.lower_bound.value_or("").size() +
               summary.upper_bound.value_or("").size();
    }
  }
  return bytes;
}

/// The first few of `manifests`: as many as are worth fetching together.
std::span<const ManifestFile> next_group(std::span<const ManifestFile> manifests) {
  constexpr std::int64_t group_bytes = std::int64_t{16} << 20;
  std::size_t count = 0;
  for (std::int64_t bytes = 0; count < manifests.size() && bytes < group_bytes; ++count) {
    bytes += std::min(manifests[count].length, group_bytes);
  }
  return manifests.first(count);
}

/// Format version 1 lets a snapshot name its manifests itself, and say nothing more of them.
std::vector<ManifestFile> manifests_in_metadata(const TableMetadata& table, std::int64_t id) {
  const Json document = parse_json(table.json);
  std::vector<ManifestFile> manifests;
  for (const Json& snapshot : array_member(document, "snapshots")) {
    if (long_member(snapshot, "snapshot-id") != id) continue;
    if (find_member(snapshot, "manifests") == nullptr) break;
    for (const Json& path : array_member(snapshot, "manifests")) {
      manifests.push_back({.path = text_of(path, "manifests"),
                           .sequence_number = 0,
                           .min_sequence_number = 0,
                           .added_snapshot_id = id});
    }
    return manifests;
  }
  fail(ErrorKind::corrupt, "snapshot {} has no manifest list", id);
}

void complete_from_header(ManifestFile& manifest, Buffer file) try {
  manifest.length = static_cast<std::int64_t>(file.size());
  const auto spec_id = number_property(AvroReader(std::move(file)).metadata(), "partition-spec-id");
  manifest.partition_spec_id = checked_cast<std::int32_t>(spec_id.value_or(0), "a spec id");
} catch (const Error& error) {
  throw error.within("manifest " + quote(manifest.path));
}

}  // namespace

SnapshotView::SnapshotView(TableVersion version, std::shared_ptr<TableCache> cache,
                           std::optional<std::int64_t> snapshot_id,
                           std::optional<std::int32_t> schema_id)
    : version_(std::move(version)),
      cache_(std::move(cache)),
      snapshot_(snapshot_id ? metadata().find_snapshot(*snapshot_id)
                            : metadata().current_snapshot()),
      schema_(&metadata().current_schema()) {
  if (snapshot_id && snapshot_ == nullptr) {
    fail(ErrorKind::not_found, "the table has no snapshot {}", *snapshot_id);
  }
  if (snapshot_id && !schema_id) schema_id = snapshot_->schema_id;
  if (schema_id) schema_ = &metadata().schema(*schema_id);
}

void SnapshotView::read_manifests(const Call& call, Callback<Manifests> done) const {
  using List = std::vector<ManifestFile>;
  if (snapshot_ == nullptr) return done(std::make_shared<const List>());
  const std::string& location = snapshot_->manifest_list;
  if (location.empty()) return read_unlisted_manifests(call, std::move(done));

  const auto load = [view = *this, location](const Call& shared,
                                             const Callback<Sized<List>>& land) {
    const auto decode = [location, land](Buffer file) {
      Result<List> list = attempt([&] { return read_manifest_list(std::move(file)); });
      if (!list.ok()) throw list.error().within("manifest list " + quote(location));
      const std::size_t bytes = memory_bytes(list.value());
      land(Sized<List>{std::move(list).value(), bytes});
    };
    view.cache_->fetch(view.version_, location, view.snapshot_->id, shared,
                       then<Buffer>(shared, failing(land), decode));
  };
  find_or_load<List>(cache_->plans(), {location}, call, load, std::move(done));
}

void SnapshotView::read_unlisted_manifests(const Call& call, Callback<Manifests> done) const {
  auto named = attempt([&] { return manifests_in_metadata(metadata(), snapshot_->id); });
  if (!named.ok()) return done(named.error());
  const auto list = std::make_shared<std::vector<ManifestFile>>(std::move(named).value());
  const auto describe = [view = *this, list, call](std::size_t index, const Done& ended) {
    view.cache_->read(view.version_, (*list)[index].path, view.snapshot_->id, call,
                      then<Buffer>(call, ended, [list, index, ended](Buffer file) {
                        complete_from_header((*list)[index], std::move(file));
                        ended({});
                      }));
  };
  for_each(call, list->size(), requests_at_once, describe,
           then_here(failing(done), [list, done] { done(Manifests(list)); }));
}

std::map<std::int32_t, Pruner> SnapshotView::pruners(
    const Filter& filter, std::span<const ManifestFile> manifests) const {
  std::map<std::int32_t, Pruner> result;
  for (const ManifestFile& manifest : manifests) {
    const std::int32_t id = manifest.partition_spec_id;
    if (result.contains(id)) continue;
    result.try_emplace(id, filter, schema_->columns, metadata().spec(id),
                       partition_type_of(metadata(), id), data_folder(metadata()));
  }
  return result;
}

SnapshotView::Manifests SnapshotView::manifests() const {
  return wait_for<Manifests>(
      [&](const Call& call, Callback<Manifests> done) { read_manifests(call, std::move(done)); },
      {.runtime = cache_->options().runtime});
}

void SnapshotView::for_each_manifest(
    std::span<const ManifestFile> manifests,
    const std::function<void(const ManifestFile&, Buffer)>& visit) const {
  while (!manifests.empty()) {
    const std::span<const ManifestFile> group = next_group(manifests);
    manifests = manifests.subspan(group.size());
    std::vector<std::shared_ptr<Source>> sources;
    for (const ManifestFile& manifest : group) {
      sources.push_back(version_.store->open(manifest.path, std::nullopt));
    }
    std::vector<Buffer> files = wait_for_each<Buffer>(
        sources.size(), cache_->options().runtime,
        [sources](std::size_t index, const Call& call, Callback<Buffer> done) {
          read_object(sources[index], call, std::move(done));
        });
    for (std::size_t index = 0; index < group.size(); ++index) {
      visit(group[index], std::move(files[index]));
    }
  }
}

void SnapshotView::for_each_entry(const ManifestFile& manifest, Buffer bytes,
                                  const EntryVisitor& visit) const {
  ManifestReader reader(std::move(bytes), manifest,
                        partition_type_of(metadata(), manifest.partition_spec_id));
  for (ManifestEntry entry; reader.next(entry);) {
    InterruptScope::poll();
    if (entry.status != EntryStatus::deleted) visit(manifest, entry);
  }
}

void SnapshotView::for_each_entry(std::span<const ManifestFile> manifests,
                                  const EntryVisitor& visit) const {
  for_each_manifest(manifests, [&](const ManifestFile& manifest, Buffer bytes) {
    for_each_entry(manifest, std::move(bytes), visit);
  });
}

}  // namespace marquet::iceberg
