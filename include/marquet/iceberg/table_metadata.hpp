#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "marquet/iceberg/avro.hpp"
#include "marquet/iceberg/partition.hpp"

namespace marquet::iceberg {

struct Snapshot {
  std::int64_t id = 0;
  std::optional<std::int64_t> parent_id;
  std::int64_t sequence_number = 0;
  std::int64_t timestamp_ms = 0;
  std::string manifest_list;
  std::optional<std::int32_t> schema_id;
  Properties summary;  ///< `operation`, and counts such as `added-records`.
};

struct SortField {
  std::int32_t source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = false;
};

struct SortOrder {
  std::int32_t id = 0;  ///< 0 for unsorted.
  std::vector<SortField> fields;
};

/// All that a new table is made of.
struct TableDefinition {
  TableSchema schema;
  PartitionSpec spec;
  SortOrder sort_order;
  Properties properties;
  std::string location;  ///< Empty to let the catalog choose.
};

/// What one commit does: `snapshot` becomes the head of the main branch, which must still be its
/// parent.
struct TableChange {
  Snapshot snapshot;
  Properties properties;  ///< Set along with it.
};

/// Any commit, as the REST catalog's specification has it. Each member is the text of a JSON array.
struct TableUpdate {
  /// What must still be true of the table, such as `assert-ref-snapshot-id`.
  std::string requirements = "[]";
  /// What changes, in order, such as `add-snapshot` and `set-properties`.
  std::string updates = "[]";
};

/// One version of a table's metadata file, of format version 1 to 3.
struct TableMetadata {
  std::int32_t format_version = 2;
  std::string uuid;
  std::string location;
  std::int64_t last_sequence_number = 0;
  std::int64_t last_updated_ms = 0;
  std::vector<TableSchema> schemas;
  std::int32_t current_schema_id = 0;
  std::vector<PartitionSpec> specs;
  std::int32_t default_spec_id = 0;
  SortOrder sort_order;  ///< The default one.
  Properties properties;
  std::vector<Snapshot> snapshots;  ///< Oldest first.
  std::optional<std::int64_t> current_snapshot_id;
  std::map<std::string, std::int64_t> refs;  ///< The snapshot of each branch and tag.

  /// The whole document, with all that the members above leave out.
  std::string json;

  static TableMetadata parse(std::string document);

  /// Of a new table of format version 2. The definition must have a location.
  static TableMetadata create(const TableDefinition& definition);

  /// The next version, given where this one is kept. All else in the document is preserved.
  TableMetadata after(const TableChange& change, const std::string& metadata_location) const;

  /// Likewise for any commit. Throws `ErrorKind::conflict` if a requirement does not hold, and
  /// `ErrorKind::unsupported` for a kind of requirement or update that it does not know.
  TableMetadata updated(const TableUpdate& update, const std::string& metadata_location) const;

  // These throw if there is no such id.
  const TableSchema& schema(std::int32_t id) const;
  const PartitionSpec& spec(std::int32_t id) const;

  /// The id of the snapshot that is written as `name`: a branch, a tag, or an id in decimal.
  std::int64_t snapshot_named(const std::string& name) const;

  /// The current schema's id if `name` is a branch. A tag or an id is read with its snapshot's own.
  std::optional<std::int32_t> schema_named(const std::string& name) const;

  const TableSchema& current_schema() const { return schema(current_schema_id); }
  const PartitionSpec& default_spec() const { return spec(default_spec_id); }

  // These give null if there is none.
  const Snapshot* find_snapshot(std::int64_t id) const;
  const Snapshot* current_snapshot() const;
};

}  // namespace marquet::iceberg
