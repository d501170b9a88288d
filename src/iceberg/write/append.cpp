#include "iceberg/write/commit.hpp"
#include "iceberg/write/data_files.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {

std::vector<ManifestFile> write_rows(const TableMetadata& table, BatchReader& batches,
                                     const DataOptions& options, const Runtime& runtime,
                                     std::optional<std::int64_t> snapshot_id, WrittenFiles& written,
                                     const RowsHandler& inspect) {
  RollingManifestWriter manifests =
      rolling_manifests(table, table.default_spec(), snapshot_id, written);
  write_data_files(
      table, batches, options, runtime, written, [&](const DataFile& file) { manifests.add(file); },
      inspect);
  return manifests.close();
}

Snapshot append_rows(TableState& table, const TableVersion& base, BatchReader& batches,
                     const DataOptions& data, const CommitOptions& options) {
  WrittenFiles written(base.store);
  return written.removed_on_failure([&] {
    PendingSnapshot pending{.id = random_id(), .options = options};
    pending.added = write_rows(*base.metadata, batches, data, table.cache->options().runtime,
                               pending.id, written);
    return commit_snapshot(table, pending, written);
  });
}

}  // namespace marquet::iceberg
