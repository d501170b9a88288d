#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/manifest/metrics.hpp"
#include "marquet/iceberg/table.hpp"
#include "table/written_files.hpp"

namespace marquet::iceberg {

using DataFileHandler = std::function<void(const DataFile&)>;
using RowsHandler = std::function<void(const Batch&)>;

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
  WriteOptions options;  ///< Rows must come in the order of its `sort_by`.
  std::optional<std::int32_t> sort_order_id;
  std::uint64_t target_bytes = 0;

 private:
  std::string append_id_;
  std::uint64_t files_ = 0;
};

/// Writes the rows of one partition to as many files as they need. What it is given must outlive
/// it.
class RollingDataWriter {
 public:
  RollingDataWriter(DataLayout& layout, std::vector<Value> partition, WrittenFiles& written,
                    const DataFileHandler& on_file);

  void write(const Batch& batch);

  /// Publishes the open file, if there is one.
  void close();

 private:
  std::uint64_t expected_bytes() const;

  DataLayout& layout_;
  std::vector<Value> partition_;
  WrittenFiles& written_;
  const DataFileHandler& on_file_;
  std::string location_;
  std::optional<Writer> writer_;
  std::uint64_t plain_bytes_ = 0;  // Of the rows in the open file.
  double ratio_ = 1;               // Of the file to its rows, when last measured.
};

/// Visits the rows in a table's `schema`, in pieces that weigh about `piece_bytes` at most.
void for_each_fitted(BatchReader& batches, const Schema& schema, std::uint64_t piece_bytes,
                     const RowsHandler& visit);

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
