#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "iceberg/metadata/schema_json.hpp"
#include "marquet/iceberg/manifest.hpp"
#include "marquet/metadata.hpp"

namespace marquet::iceberg {

/// One leaf of a Parquet file, as a column of a table.
struct FileColumn {
  const Field* field = nullptr;  ///< The table's.
  std::string name;              ///< With its parents' names, joined by dots.
  bool repeated = false;         ///< Whether it is inside a list or map.
  bool required = false;         ///< Whether it and all its parents are.

  /// Of the whole file. Its bounds are values of the table's type, and are not cut.
  Statistics statistics;
  std::int64_t bytes = 0;
};

/// Describes Parquet files as data files of a table, which must outlive it.
class FileDescriber {
 public:
  /// `mapping` is what files without field ids will be read by.
  explicit FileDescriber(const TableMetadata& table, NameMapping mapping = {});

  /// Finds each of the file's columns in the current schema, by field id or else by name. Throws
  /// for a file that the table could not read in full.
  std::vector<FileColumn> columns_of(const Metadata& footer) const;

  /// All but the partition and the sort order.
  DataFile describe(std::string path, const Metadata& footer,
                    const std::vector<FileColumn>& columns) const;

 private:
  struct Matching;
  ColumnMetrics metrics_of(const FileColumn& column) const;

  const TableMetadata& table_;
  std::vector<std::string> keys_;
  NameMapping mapping_;
  std::set<std::pair<std::int32_t, std::string>> known_names_;  // Of every version of the schema.
};

/// Whether the file's columns have field ids, and so need no name mapping.
bool has_field_ids(const Metadata& footer);

}  // namespace marquet::iceberg
