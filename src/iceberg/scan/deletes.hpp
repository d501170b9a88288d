#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "iceberg/scan/planning.hpp"

namespace marquet::iceberg {

// The columns of a position delete file.
constexpr std::int32_t deleted_path_id = 2147483546;
constexpr std::int32_t deleted_position_id = 2147483545;

/// For each data file of a plan, the sorted numbers of its deleted rows, or null.
using DeletesByFile = std::vector<std::shared_ptr<const std::vector<std::int64_t>>>;

class EqualityDeletes;

/// The deletes of every kind that apply to the data files of a plan. Safe from any thread once it
/// is loaded.
class Deletes : public std::enable_shared_from_this<Deletes> {
 public:
  /// Throws, naming it, if one that applies cannot be read.
  Deletes(SnapshotView view, std::shared_ptr<const ScanPlan> plan);

  /// Reads the files of positions and of keys. Vectors are read with their data files. Never
  /// blocks.
  void load(const Done& done);

  /// The call for requests that had to wait for those.
  Call next_call() const;

  // For a task of the plan's data file `file`, which reads those of `rows` that pass `filter`.
  LoadDeletes loader(std::size_t file, const Filter& filter,
                     const std::optional<RowSelection>& rows) const;
  bool are_searched(std::size_t file) const;

 private:
  /// The contents of one position delete file: row numbers by the path of the data file.
  using Positions = std::unordered_map<std::string, std::vector<std::int64_t>>;

  void load_positions(std::size_t index, const Done& done);
  LoadDeletes positions_of(std::size_t file) const;

  const SnapshotView view_;
  const std::shared_ptr<const ScanPlan> plan_;
  std::vector<std::vector<std::size_t>>
      applying_;  // A vector or position files, for each data file.
  std::vector<std::size_t> needed_;
  std::vector<std::shared_ptr<const Positions>> contents_;  // Of each delete file that is needed.
  std::shared_ptr<EqualityDeletes> equality_;               // Null if the plan has none.
};

/// All that `Deletes` gives for each file. Either calls `done` or throws, and never blocks.
void find_deleted_rows(const SnapshotView& view, std::shared_ptr<const ScanPlan> plan,
                       const Callback<DeletesByFile>& done);

/// Some of a snapshot's data files, without these rows of each.
Dataset dataset_of_files(const SnapshotView& view, const std::vector<LiveFile>& files,
                         DeletesByFile left_out);

/// Throws, naming what it is, unless `file` is plain Parquet or a plain deletion vector.
void check_readable(const DataFile& file);

}  // namespace marquet::iceberg
