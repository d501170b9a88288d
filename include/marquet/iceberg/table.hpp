#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "marquet/dataset.hpp"
#include "marquet/iceberg/catalog.hpp"
#include "marquet/iceberg/changes.hpp"
#include "marquet/iceberg/manifest.hpp"
#include "marquet/iceberg/upkeep.hpp"
#include "marquet/key_index.hpp"
#include "marquet/writer.hpp"

namespace marquet {
class Follower;
}  // namespace marquet

namespace marquet::iceberg {

struct CreateTableOptions {
  std::vector<std::string> partition_by;  ///< As `PartitionSpec::parse` reads them.

  /// The table's sort order. Each append sorts the rows of each partition by it.
  std::vector<SortKey> sort_by;

  /// The columns that rows will be looked up by, kept in the property `marquet.keys`.
  std::vector<std::string> keys;
  Properties properties;
  std::string location;  ///< Empty to let the catalog choose.

  /// Whether a table of that name is loaded as it is, rather than refused.
  bool if_not_exists = false;

  /// Sets `location`, `if_not_exists` or `properties.KEY`, or adds an item to one of the lists,
  /// from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

struct DataOptions {
  /// Takes the place of the table's sort order.
  std::vector<SortKey> sort_by;

  /// A limit on the rows held, however many partitions there are. The rest wait on disk.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;

  /// Whether columns and struct fields that the table lacks are added to it, rather than refused.
  /// That is a commit of its own, which comes first.
  bool evolve = false;

  /// Sets `memory_bytes` or `evolve`, or adds a key to `sort_by`, from text. Throws for a name or
  /// value that is wrong.
  void set(std::string_view name, std::string_view value);
};

struct CommitOptions {
  /// If a snapshot of the main branch already carries this key, nothing is added and that snapshot
  /// is returned. It outlives its snapshot by `marquet.idempotency.keep-ms` (7 days).
  std::string idempotency_key;

  /// Added to the snapshot's summary.
  Properties summary;

  /// Sets `idempotency_key` or `summary.KEY` from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

struct TableState;

/// An Iceberg table. It stays on one version until `refresh`, `revalidate` or a commit of its own.
/// Copies share that version and the cached manifests. Safe from any thread; what needs a request
/// blocks.
class Table {
 public:
  /// `options` apply to the data files, and their `timeout` to each call of the catalog too.
  static Table load(std::shared_ptr<Catalog> catalog, TableName name, OpenOptions options = {});
  static Table create(std::shared_ptr<Catalog> catalog, TableName name, const Schema& schema,
                      const CreateTableOptions& definition = {}, OpenOptions options = {});

  const TableName& name() const;
  TableVersion version() const;
  void refresh();

  /// The current snapshot, or an earlier one with the schema that it had, unless another is named.
  /// Rows come oldest commit first. Makes no request.
  Dataset dataset(std::optional<std::int64_t> snapshot_id = std::nullopt) const;
  Dataset dataset(std::optional<std::int64_t> snapshot_id,
                  std::optional<std::int32_t> schema_id) const;
  Scan read(ReadOptions options = {}) const { return dataset().read(std::move(options)); }

  /// The id of the snapshot that was current at `time`, which is in UTC. Throws if none is kept.
  std::int64_t snapshot_at(const Timestamp& time) const;

  std::vector<ManifestFile> manifests(std::optional<std::int64_t> snapshot_id = std::nullopt) const;

  /// Visits each live data and delete file that may hold a row that matches `where`.
  void for_each_file(const std::function<void(const ManifestEntry&)>& visit,
                     const Expression& where = {},
                     std::optional<std::int64_t> snapshot_id = std::nullopt) const;

  // A commit is retried on conflict. If one fails, what it wrote is removed, unless the error says
  // that the outcome is unknown.

  /// Columns are matched by name, and cast where no value changes. One that is left out is null.
  Snapshot append(BatchReader& batches, const DataOptions& data = {},
                  const CommitOptions& options = {});

  /// For a stream of small writes.
  Appender appender(const AppenderOptions& options = {}, const DataOptions& data = {});

  // Each of these three is one commit on the newest snapshot, as if no other writer ran meanwhile.
  // It copies files or writes position deletes, as `write.delete.mode` says, or for an upsert
  // `write.merge.mode`.

  ChangeReport delete_rows(const Expression& where, const DataOptions& data = {},
                           const CommitOptions& options = {});

  /// Each row replaces those that are equal to it in the columns `on`, which by default are the
  /// schema's identifier fields. Null equals null. Rows that have a key twice are refused.
  ChangeReport upsert(BatchReader& batches, std::vector<std::string> on,
                      const DataOptions& data = {}, const CommitOptions& options = {});

  /// Replaces the rows that match `where`. New rows that do not match it are refused.
  ChangeReport overwrite(BatchReader& batches, const Expression& where = {},
                         const DataOptions& data = {}, const CommitOptions& options = {});

  /// One commit, which rewrites no file and adds no snapshot.
  void alter(const Alteration& alteration);

  /// Registers Parquet files where they are, from their footers. Each must lie in one partition,
  /// which its `column=value` folders may name, and must not be in the table yet.
  Snapshot add_files(const std::vector<std::string>& paths, const CommitOptions& options = {});

  /// Rewrites the small manifests, grouped by partition. Nothing if there are none to merge.
  std::optional<Snapshot> compact();

  /// Makes the table's key index, or brings it up to date, and names it in the property
  /// `marquet.index`. Commits then keep it current. With no keys, a new one takes `marquet.keys`.
  IndexStatus index(const IndexOptions& options = {});
  IndexStatus index_status() const;
  void drop_index();

  // Upkeep, which upkeep.hpp describes.

  UpkeepReport rewrite_files(const UpkeepOptions& options = {});
  UpkeepReport expire_snapshots(const UpkeepOptions& options = {});
  UpkeepReport remove_orphans(const UpkeepOptions& options = {});
  UpkeepReport maintain(const UpkeepOptions& options = {});

  // An append in two steps, so that many tasks can write and one can commit.

  /// Writes data files and their manifests, which no reader sees yet.
  std::vector<ManifestFile> stage(BatchReader& batches, const DataOptions& data = {}) const;

  /// Adds manifests of added files in one snapshot. It never removes them, even if it fails.
  /// Committing the same files again adds nothing, and returns their snapshot. Manifests that
  /// repeat only some of the table's files, or whose field ids mean something else here, are
  /// refused.
  Snapshot commit(const std::vector<ManifestFile>& manifests, const CommitOptions& options = {});

  /// A new manifest in the table's metadata folder, of its current schema and partition spec.
  ManifestWriter new_manifest(ManifestContent content = ManifestContent::data) const;

 private:
  explicit Table(std::shared_ptr<TableState> state);

  std::shared_ptr<TableState> state_;
  std::shared_ptr<Follower> follower_;
};

}  // namespace marquet::iceberg
