#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "iceberg/scan/planning.hpp"

namespace marquet::iceberg {

// The columns of a position delete file.
constexpr std::int32_t deleted_path_id = 2147483546;
constexpr std::int32_t deleted_position_id = 2147483545;

/// For each data file of a plan, the sorted numbers of its deleted rows, or null.
using DeletesByFile = std::vector<std::shared_ptr<const std::vector<std::int64_t>>>;

/// Reads the position delete files that apply, in one round of `plan->call`. Fails by name if any
/// other kind of delete applies. Either calls `done` or throws, and never blocks.
void find_deleted_rows(const SnapshotView& view, std::shared_ptr<const ScanPlan> plan,
                       Callback<DeletesByFile> done);

/// Some of a snapshot's data files, without these rows of each.
Dataset dataset_of_files(const SnapshotView& view, std::vector<LiveFile> files,
                         DeletesByFile left_out);

/// Throws, naming what it is, unless `file` is plain Parquet.
void check_readable(const DataFile& file);

}  // namespace marquet::iceberg
