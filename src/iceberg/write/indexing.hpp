#pragma once

#include "iceberg/write/table_state.hpp"
#include "marquet/key_index.hpp"

namespace marquet::iceberg {

// Keeping a table's key index current.

/// Whether the table's properties name an index.
bool has_index(const TableMetadata& table);

/// Adds the files and manifests of a snapshot that has just landed, if the table has an index. A
/// failure only leaves them uncovered, and goes to the handle's `notice`.
void index_commit(TableState& table, const Snapshot& snapshot);

/// What becomes of the entries of files that have left the current snapshot.
enum class DeadEntries : std::uint8_t {
  thinned,  ///< They go once they are a good part of their run.
  erased,   ///< None is left in any stored object.
};

/// As `Table::index`.
IndexStatus update_index(TableState& table, const IndexOptions& options, DeadEntries dead);

}  // namespace marquet::iceberg
