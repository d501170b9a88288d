#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "iceberg/change/key_set.hpp"
#include "iceberg/scan/deletes.hpp"

namespace marquet::iceberg {

// Finding the rows that a change takes away, as files and positions in them.
//
// The ordinary scan finds them, so whatever speeds a lookup speeds a change. A file whose
// partition or bounds prove that every row matches is left out of that scan.

/// Which rows of a table are meant.
struct RowChoice {
  Expression where;
  const KeySet* keys = nullptr;  ///< If set, those with one of its keys, which all pass `where`.
};

/// The files of a snapshot that may hold a row that passes a filter. Everything here blocks.
class CandidateFiles {
 public:
  CandidateFiles(SnapshotView view, Filter filter);

  const std::vector<LiveFile>& data() const noexcept { return plan_.data; }
  const std::vector<LiveFile>& deletes() const noexcept { return plan_.deletes; }

  /// The paths of those whose partition or bounds prove that every row passes.
  std::unordered_set<std::string> wholly_matching() const;

  /// Whether bounds have left so little that reading it beats looking each listed value up.
  bool are_quicker_than_index() const;

  // These take some of `data`.
  DeletesByFile deleted_rows(const std::vector<LiveFile>& files) const;
  Dataset dataset(const std::vector<LiveFile>& files) const;

 private:
  SnapshotView view_;
  Filter filter_;
  ScanPlan plan_;
  bool is_from_index_ = false;
};

/// A data file that loses rows.
struct Target {
  LiveFile file;
  std::vector<std::int64_t> rows;     ///< Sorted. Empty if the file was not read.
  DeletesByFile::value_type deleted;  ///< Those that it had lost before.
  bool is_emptied = false;
};

struct FoundRows {
  std::optional<CandidateFiles> candidates;
  std::vector<Target> targets;  ///< Oldest first.
  std::int64_t rows = 0;
  std::int64_t keys = 0;  ///< Those of the choice's that the rows have.
};

FoundRows find_rows(const SnapshotView& view, const RowChoice& choice, std::uint64_t memory_bytes);

bool has_chosen_row(const Dataset& dataset, const RowChoice& choice, std::uint64_t memory_bytes);

}  // namespace marquet::iceberg
