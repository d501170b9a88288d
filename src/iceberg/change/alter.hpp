#pragma once

#include <optional>

#include "iceberg/write/table_state.hpp"

namespace marquet::iceberg {

// A table's columns and properties, and how they change.

/// Properties as a table keeps them. Throws for another format version than 2.
Properties properties_to_keep(Properties given);

/// Throws for a property that no write could follow, while it can still be changed.
void check_properties(const TableMetadata& table);

/// Rows on their way into a table, with the version to write them against.
class IncomingRows final : public BatchReader {
 public:
  /// With `evolve`, it commits the columns that the table lacks, once it has seen that the first
  /// rows will then fit. `rows` must outlive it.
  IncomingRows(TableState& table, BatchReader& rows, const DataOptions& options);

  /// For a table that has been refreshed since the caller saw it at `known`. Plain rows have taken
  /// that version's columns, so rows that fit it alone are written against it, as an append's are.
  IncomingRows(TableState& table, BatchReader& rows, const DataOptions& options,
               const TableVersion& known);

  const TableVersion& version() const noexcept { return version_; }
  const Schema& schema() const override { return rows_.schema(); }
  std::optional<Batch> next() override;

 private:
  BatchReader& rows_;
  TableVersion version_;
  std::optional<std::optional<Batch>> first_;  // If it was read ahead.
};

}  // namespace marquet::iceberg
