#pragma once

#include <functional>
#include <string>
#include <vector>

#include "arrow/fit.hpp"
#include "marquet/writer.hpp"
#include "table/written_files.hpp"

namespace marquet {

// Rows into many files, for a table's data and for a folder alike. The first few partitions that
// are met get an open file each. Rows of any other go to the external sorter, and are written a
// partition at a time at the end, so memory and open files do not grow with the partitions. Within
// a partition rows keep their order. A file is published as soon as it reaches its size.

using RowsHandler = std::function<void(const Batch&)>;

/// Where one value of a row's partition comes from.
struct PartitionSource {
  FieldPath path;  ///< Empty for a value that is always null.
  /// Of a value that is not null. Null to take it as it is.
  std::function<Value(const Value&)> transform;
};

struct FilesPlan {
  Schema schema;  ///< Of the rows.
  /// Of the files: the same columns in the same order, perhaps without some that are partitions.
  Schema stored;
  std::vector<PartitionSource> partition;
  /// Its `memory_bytes` is for all the files together, and its `sort_by` orders each partition.
  WriteOptions options;
  std::uint64_t file_bytes = 0;
  /// Each must be unique.
  std::function<std::string(const std::vector<Value>& partition)> new_location;
  /// Told of each file once it is published.
  std::function<void(const std::string& location, const std::vector<Value>& partition,
                     const Metadata& footer)>
      on_file;
};

/// Writes all the rows, after fitting them to `plan.schema` as `demand` says. `inspect` sees them
/// first, in that schema, and may be null.
void write_partitioned(BatchReader& batches, Fit demand, FilesPlan plan, WrittenFiles& written,
                       const RowsHandler& inspect = nullptr);

/// Visits the rows in `schema`, in pieces that weigh about `piece_bytes` at most.
void for_each_fitted(BatchReader& batches, const Schema& schema, std::uint64_t piece_bytes,
                     const RowsHandler& visit, Fit demand = Fit::table);

}  // namespace marquet
