#include <algorithm>

#include "iceberg/manifest/entry.hpp"
#include "iceberg/manifest/schema.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/write/commit.hpp"
#include "marquet/loop.hpp"
#include "sort/keys.hpp"
#include "sort/sorter.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

/// Puts any number of entries in the order of their partitions, and otherwise of their age.
class EntrySorter {
 public:
  EntrySorter(std::vector<Field> partition_type, const Runtime& runtime)
      : partition_type_(std::move(partition_type)),
        sorter_({.fields = {{"key", binary()}, {"entry", binary()}}}, {{"key"}}, memory_bytes,
                runtime) {}

  void add(const ManifestEntry& entry) {
    std::string key = sorting::key_of(entry.file.partition);
    sorting::append_key(key, entry.sequence_number.value_or(0));
    keys_.append_bytes(key);
    encoded_.clear();
    // Early writers of format version 2 left the file's sequence number out.
    put_entry(encoded_,
              {EntryStatus::existing, entry.snapshot_id, entry.sequence_number,
               entry.file_sequence_number ? entry.file_sequence_number : entry.sequence_number},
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
  static constexpr std::uint64_t memory_bytes = std::uint64_t{64} << 20;
  static constexpr std::size_t batch_bytes = std::size_t{1} << 20;
  static DataType binary() { return {.id = TypeId::binary}; }

  void flush() { sorter_.add({keys_.length(), {keys_.finish(), entries_.finish()}}); }

  std::vector<Field> partition_type_;
  Sorter sorter_;
  ArrayBuilder keys_{binary()};
  ArrayBuilder entries_{binary()};
  BufferBuilder encoded_;
};

/// The manifests worth merging, by partition spec.
std::map<std::int32_t, std::vector<ManifestFile>> small_manifests(const SnapshotView& view) {
  const std::uint64_t small_bytes = manifest_targets(view.metadata()).target_bytes / 4 * 3;
  std::map<std::int32_t, std::vector<ManifestFile>> groups;
  const SnapshotView::Manifests manifests = view.manifests();
  for (const ManifestFile& manifest : *manifests) {
    if (manifest.content == ManifestContent::data && std::cmp_less(manifest.length, small_bytes)) {
      groups[manifest.partition_spec_id].push_back(manifest);
    }
  }
  std::erase_if(groups, [&](const auto& group) {
    const std::vector<Field> type = partition_type_of(view.metadata(), group.first);
    const auto is_unknown = [](const Field& field) { return field.type.id == TypeId::null; };
    return group.second.size() < 2 || std::any_of(type.begin(), type.end(), is_unknown);
  });
  return groups;
}

}  // namespace

std::optional<Snapshot> Table::compact() {
  state_->refresh();
  const SnapshotView view(state_->writable_version(), state_->cache);
  const TableMetadata& table = view.metadata();
  const auto groups = small_manifests(view);
  if (groups.empty()) return std::nullopt;

  WrittenFiles written(view.version().store);
  return written.removed_on_failure([&] {
    PendingSnapshot pending{.id = random_id(), .operation = Operation::replace};
    for (const auto& [spec_id, small] : groups) {
      EntrySorter sorter(partition_type_of(table, spec_id), state_->cache->options().runtime);
      view.for_each_entry(
          small, [&](const ManifestFile&, const ManifestEntry& entry) { sorter.add(entry); });
      RollingManifestWriter merged =
          rolling_manifests(table, table.spec(spec_id), pending.id, written);
      sorter.write_to(merged);
      for (const ManifestFile& manifest : merged.close()) pending.added.push_back(manifest);
      for (const ManifestFile& manifest : small) pending.replaced.insert(manifest.path);
    }
    return commit_snapshot(*state_, pending, written);
  });
}

}  // namespace marquet::iceberg
