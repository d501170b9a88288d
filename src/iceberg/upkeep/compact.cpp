#include <algorithm>

#include "iceberg/manifest/entry.hpp"
#include "iceberg/manifest/schema.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/upkeep/job.hpp"
#include "iceberg/write/commit.hpp"
#include "iceberg/write/manifest_merge.hpp"
#include "marquet/loop.hpp"
#include "sort/keys.hpp"
#include "sort/sorter.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

/// Puts any number of entries in the order of their partitions, and otherwise of their age.
class EntrySorter {
 public:
  EntrySorter(std::vector<Field> partition_type, std::uint64_t memory_bytes, const Runtime& runtime)
      : partition_type_(std::move(partition_type)),
        sorter_({.fields = {{"key", binary()}, {"entry", binary()}}}, {{"key"}}, memory_bytes,
                runtime) {}

  void add(const ManifestEntry& entry) {
    std::string key = sorting::key_of(entry.file.partition);
    sorting::append_key(key, entry.sequence_number.value_or(0));
    keys_.append_bytes(key);
    encoded_.clear();
    put_entry(encoded_,
              {EntryStatus::existing, entry.snapshot_id, entry.sequence_number,
               entry.file_sequence_number},
              entry.file, partition_type_);
    entries_.append_bytes(as_text(encoded_.span()));
    if (entries_.byte_size() >= batch_bytes) flush();
  }

  void write_to(RollingManifestWriter& manifests) {
    flush();
    const auto type = parse_avro_schema(manifest_entry_schema(partition_type_));
    EntryDecoder decoder(*type, partition_type_);
    ManifestEntry entry;
    const std::unique_ptr<BatchReader> sorted = sorter_.finish();
    while (const std::optional<Batch> batch = sorted->next()) {
      InterruptScope::poll();
      for (std::size_t row = 0; row < batch->num_rows; ++row) {
        AvroInput in(as_bytes(batch->columns[1].bytes_at(row)));
        decoder.read(in, entry);
        manifests.write(entry);
      }
    }
  }

 private:
  static constexpr std::size_t batch_bytes = std::size_t{1} << 20;
  static DataType binary() { return {.id = TypeId::binary}; }

  void flush() { sorter_.add({keys_.length(), {keys_.finish(), entries_.finish()}}); }

  std::vector<Field> partition_type_;
  Sorter sorter_;
  ArrayBuilder keys_{binary()};
  ArrayBuilder entries_{binary()};
  BufferBuilder encoded_;
};

constexpr std::uint64_t entry_memory_bytes = std::uint64_t{64} << 20;

/// Commits manifests with the live entries of `groups` in their place.
Snapshot replace_manifests(TableState& state, const SnapshotView& view,
                           const ManifestGroups& groups, std::uint64_t memory_bytes) {
  const TableMetadata& table = view.metadata();
  WrittenFiles written(view.version().store);
  return written.removed_on_failure([&] {
    PendingSnapshot pending{.id = random_id(), .operation = Operation::replace};
    for (const auto& [kind, group] : groups) {
      EntrySorter sorter(partition_type_of(table, kind.first), memory_bytes,
                         state.cache->options().runtime);
      view.for_each_entry(group, [&](const ManifestFile&, const ManifestEntry& entry) {
        sorter.add(as_existing(entry));
      });
      RollingManifestWriter merged =
          rolling_manifests(table, table.spec(kind.first), pending.id, written, kind.second);
      sorter.write_to(merged);
      for (const ManifestFile& manifest : merged.close()) pending.added.push_back(manifest);
      for (const ManifestFile& manifest : group) pending.replaced.insert(manifest.path);
    }
    return commit_snapshot(state, pending, written);
  });
}

}  // namespace

std::optional<Snapshot> Table::compact() {
  state_->refresh();
  const SnapshotView view(state_->writable_version(), state_->cache);
  ManifestGroups groups =
      group_manifests(view.metadata(), *view.manifests(), [&](const ManifestFile& manifest) {
        return manifest.content == ManifestContent::data &&
               is_small_manifest(view.metadata(), manifest);
      });
  std::erase_if(groups, [](const auto& group) { return group.second.size() < 2; });
  if (groups.empty()) return std::nullopt;
  return replace_manifests(*state_, view, groups, entry_memory_bytes);
}

void rewrite_manifests(UpkeepJob& job) {
  // The entry of a file that has left still has its bounds and its partition.
  const auto must_go = [&](const ManifestFile& manifest) {
    return job.erases && manifest.deleted_files != 0;
  };
  job.undisturbed([&](const SnapshotView& view) {
    ManifestGroups groups =
        group_manifests(view.metadata(), *view.manifests(), [&](const ManifestFile& manifest) {
          return must_go(manifest) || is_small_manifest(view.metadata(), manifest);
        });
    std::erase_if(groups, [&](const auto& group) {
      return group.second.size() < 2 && !must_go(group.second[0]);
    });
    if (!groups.empty() && !job.options.dry_run) {
      replace_manifests(
          job.table, view, groups,
          std::clamp<std::uint64_t>(job.options.memory_bytes / 2, 1 << 20, entry_memory_bytes));
    }
    for (const auto& [kind, group] : groups) job.report.manifests_rewritten += group.size();
  });
}

}  // namespace marquet::iceberg
