#pragma once

#include <string>
#include <vector>

#include "iceberg/change/row_search.hpp"
#include "iceberg/write/commit.hpp"
#include "iceberg/write/data_files.hpp"

namespace marquet::iceberg {

// A delete, an upsert and an overwrite are one thing: a commit that adds some rows, which may be
// none, and takes away the rows of a choice.
//
// The new rows are written once. Then each attempt finds the chosen rows in the newest snapshot,
// and writes position deletes for them, or copies of their files without them. It may be committed
// on a later snapshot only if it would have come out the same there: its files are still live, have
// lost no other rows that matter, and no chosen row has come or come back. Otherwise its files are
// removed and another attempt is made. So the result is that of running alone at the moment of the
// commit.

constexpr const char* delete_mode_property = "write.delete.mode";
constexpr const char* merge_mode_property = "write.merge.mode";

/// Whether the property says `merge-on-read`, and not `copy-on-write`. Throws if it says neither.
bool merges_on_read(const TableMetadata& table, const char* mode_property);

/// One change, through all its attempts. What it is given must outlive it.
class ChangeOfRows {
 public:
  /// The new rows are written, and the choice is understood, as `start` has the columns.
  ChangeOfRows(TableState& table, TableVersion start, const DataOptions& data,
               const CommitOptions& options);

  /// The half of `memory_bytes` that the caller may hold until the end.
  std::uint64_t spare_memory() const noexcept { return data_.memory_bytes; }

  /// Runs `steps`, which call the methods below. If it throws, what they wrote is removed.
  ChangeReport run(const std::function<ChangeReport()>& steps) {
    return written_.removed_on_failure(steps);
  }

  /// `inspect` sees the rows in the table's schema, and may throw to refuse them.
  void add(BatchReader& rows, const RowsHandler& inspect);

  ChangeReport commit(const RowChoice& choice, const char* mode_property);

 private:
  class Attempt;

  TableState& table_;
  const TableVersion start_;
  DataOptions data_;  // With the other half of the memory.
  WrittenFiles written_;
  PendingSnapshot pending_;  // With the new rows alone.
  std::int64_t new_rows_ = 0;
};

}  // namespace marquet::iceberg
