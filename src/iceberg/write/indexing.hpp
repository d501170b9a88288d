#pragma once

#include "iceberg/write/table_state.hpp"
#include "key_index/write/update.hpp"
#include "marquet/key_index.hpp"

namespace marquet::iceberg {

// Keeping a table's key index current.

/// Whether the table's properties name an index.
bool has_index(const TableMetadata& table);

/// Adds the files and manifests of a snapshot that has just landed, if the table has an index. A
/// failure only leaves them uncovered, and goes to the handle's `notice`.
void index_commit(TableState& table, const Snapshot& snapshot);

using key_index::DeadEntries;

/// As `Table::index`.
IndexStatus update_index(TableState& table, const IndexOptions& options, DeadEntries dead);

/// Whether every column that the index was of has been dropped.
bool has_lost_its_keys(TableState& table);

/// As `Table::drop_index`.
void remove_index(TableState& table);

/// Leaves an update the keys that a table still has among its `columns`, under today's names.
void follow_columns(key_index::Update& update, const Schema& columns);

}  // namespace marquet::iceberg
