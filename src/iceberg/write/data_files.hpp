#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/manifest/metrics.hpp"
#include "marquet/iceberg/table.hpp"
#include "table/partitioned_writer.hpp"

namespace marquet::iceberg {

using DataFileHandler = std::function<void(const DataFile&)>;

/// How the data files of one append are written. The table must outlive it.
struct DataLayout {
  DataLayout(const TableMetadata& metadata, const DataOptions& data, Runtime runtime);

  /// A location for a new file of `partition`.
  std::string new_location(const std::vector<Value>& partition);

  const TableMetadata& table;
  const Schema& schema;
  const PartitionSpec& spec;
  std::vector<Field> partition_type;
  FileDescriber describer;
  WriteOptions options;
  std::optional<std::int32_t> sort_order_id;
  std::uint64_t target_bytes = 0;

 private:
  std::string append_id_;
  std::uint64_t files_ = 0;
};

/// Writes all the rows as data files of the table's current schema and partition spec, and calls
/// `on_file` as each is published. `inspect` sees the rows first, in that schema.
void write_data_files(const TableMetadata& table, BatchReader& batches, const DataOptions& options,
                      const Runtime& runtime, WrittenFiles& written, const DataFileHandler& on_file,
                      const RowsHandler& inspect = nullptr);

/// Likewise, and returns their manifests.
std::vector<ManifestFile> write_rows(const TableMetadata& table, BatchReader& batches,
                                     const DataOptions& options, const Runtime& runtime,
                                     std::optional<std::int64_t> snapshot_id, WrittenFiles& written,
                                     const RowsHandler& inspect = nullptr);

/// Writes the rows as `base` has the table, and commits them.
Snapshot append_rows(TableState& table, const TableVersion& base, BatchReader& batches,
                     const DataOptions& data, const CommitOptions& options);

}  // namespace marquet::iceberg
