#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "iceberg/scan/pruning.hpp"
#include "iceberg/scan/table_cache.hpp"
#include "key_index/columns.hpp"
#include "marquet/iceberg/catalog.hpp"

namespace marquet::iceberg {

/// One snapshot of one version of a table. Immutable and cheap to copy.
class SnapshotView {
 public:
  using Manifests = std::shared_ptr<const std::vector<ManifestFile>>;

  /// Without an id, the current snapshot with the current schema.
  SnapshotView(TableVersion version, std::shared_ptr<TableCache> cache,
               std::optional<std::int64_t> snapshot_id = std::nullopt,
               std::optional<std::int32_t> schema_id = std::nullopt);

  const TableVersion& version() const noexcept { return version_; }
  const TableMetadata& metadata() const noexcept { return *version_.metadata; }
  const TableSchema& schema() const noexcept { return *schema_; }
  TableCache& cache() const noexcept { return *cache_; }
  const Snapshot* snapshot() const noexcept { return snapshot_; }  ///< Null if there is none yet.

  /// How the schema's columns are found in the data files.
  std::shared_ptr<const key_index::Columns> columns() const;

  /// None for a table that has no snapshot yet. `done` is called even if the list is damaged.
  void read_manifests(const Call& call, Callback<Manifests> done) const;

  /// A pruner for each partition spec of `manifests`, by its id.
  std::map<std::int32_t, Pruner> pruners(const Filter& filter,
                                         std::span<const ManifestFile> manifests) const;

  // These block.
  Manifests manifests() const;

  /// Visits the bytes of each, in order, with few manifests in memory at once.
  void for_each_manifest(std::span<const ManifestFile> manifests,
                         const std::function<void(const ManifestFile&, Buffer)>& visit) const;

  // These visit the entries that are not deleted.
  using EntryVisitor = std::function<void(const ManifestFile&, const ManifestEntry&)>;
  void for_each_entry(std::span<const ManifestFile> manifests, const EntryVisitor& visit) const;
  void for_each_entry(const ManifestFile& manifest, Buffer bytes, const EntryVisitor& visit) const;

 private:
  void read_unlisted_manifests(const Call& call, Callback<Manifests> done) const;

  TableVersion version_;
  std::shared_ptr<TableCache> cache_;
  const Snapshot* snapshot_ = nullptr;
  const TableSchema* schema_ = nullptr;
};

/// The unit that INT96 is read in, unless the options name one.
TimeUnit int96_unit_of(const TableSchema& schema);

/// The snapshot's rows, oldest commit first.
Dataset snapshot_dataset(const SnapshotView& view);

}  // namespace marquet::iceberg
