#pragma once

#include <memory>
#include <optional>

#include "base/process.hpp"
#include "iceberg/scan/snapshot_view.hpp"
#include "marquet/iceberg/table.hpp"
#include "table/written_files.hpp"

namespace marquet::iceberg {

/// What the copies of a `Table` share. Safe from any thread.
struct TableState {
  TableState(std::shared_ptr<Catalog> owner, TableName table, TableVersion version,
             OpenOptions options);

  TableVersion version() const;

  /// The version to write against. Throws if the table cannot be written.
  TableVersion writable_version() const;

  /// Loads the newest version, and moves to it. Throws if it is of another table.
  TableVersion refresh();

  /// Moves to the version that `ask` gets from the catalog, and returns that. The catalog's word
  /// counts even where it goes back, as after a reset of a branch. Only if another thread has moved
  /// meanwhile is the later of the two kept. `ask` runs within the handle's timeout.
  TableVersion move_to(const std::function<TableVersion()>& ask);

  const std::shared_ptr<Catalog> catalog;
  const TableName name;
  const std::shared_ptr<TableCache> cache;

 private:
  struct Position {
    TableVersion version;
    std::uint64_t moves = 0;
  };

  ForkSafe<Position> position_;
};

/// The options of a new manifest, with a new location in the table's metadata folder.
ManifestOptions new_manifest_options(const TableMetadata& table, const PartitionSpec& spec,
                                     std::optional<std::int64_t> snapshot_id);

/// Rolls at the table's target size. What it is given must outlive it.
RollingManifestWriter rolling_manifests(const TableMetadata& table, const PartitionSpec& spec,
                                        std::optional<std::int64_t> snapshot_id,
                                        WrittenFiles& written,
                                        ManifestContent content = ManifestContent::data);

}  // namespace marquet::iceberg
