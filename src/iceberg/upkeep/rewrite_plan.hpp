#pragma once

#include <vector>

#include "iceberg/change/row_search.hpp"

namespace marquet::iceberg {

/// Which files of a snapshot are worth copying into new ones.
///
/// In each partition those are the small files, if there are several, and any that has lost a good
/// part of its rows. Copies are made a batch at a time, each with its own commit, so that a run
/// that is killed or disturbed loses little.
struct RewritePlan {
  struct Rules {
    /// Files that came after this sequence number are left, so that a run comes to an end.
    std::int64_t newest = 0;
    bool takes_every_delete = false;  ///< One deleted row is enough, however large its file.
    std::uint64_t memory_bytes = 0;
  };

  struct Input {
    const LiveFile* live = nullptr;
    std::int64_t deleted_rows = 0;
  };

  /// Reads the delete files. Blocks. `files` are all the snapshot's, and must outlive the plan.
  RewritePlan(const TableMetadata& table, const CandidateFiles& files, const Rules& rules);

  /// The position delete files that name no row once the first `count` of `chosen` have left.
  std::vector<LiveFile> needless_deletes(const CandidateFiles& files, std::size_t count) const;

  std::vector<Input> chosen;  ///< Partition by partition.
  std::vector<Input> left;
  std::size_t first_batch = 0;  ///< How many of `chosen` to copy next.
  std::uint64_t outputs = 0;    ///< About how many files all of them become.
};

}  // namespace marquet::iceberg
