#pragma once

#include <map>
#include <vector>

#include "read/plan/bloom_probe.hpp"
#include "read/plan/group_plan.hpp"

namespace marquet {

// From a query to the pages that it needs, for one file and with no I/O.
//
// Each row group is a candidate that position, statistics, Bloom filters and the page index may
// rule out or narrow, in that order. A step that lacks its bytes asks for them and takes it that
// everything may match, so that one pass asks for all that the later steps lack too. Pruning never
// changes a result: what is unknown, damaged or untrustworthy may match.

/// What each step of planning ruled out.
struct Pruning {
  std::size_t row_groups = 0;
  std::size_t by_position = 0;
  std::size_t by_statistics = 0;
  std::size_t by_bloom_filter = 0;
  std::size_t by_page_index = 0;
  std::int64_t rows_by_page_index = 0;
  std::int64_t rows_left = 0;
};

/// Works out which pages of one file a read needs. It does no I/O: call `advance`, fetch what that
/// asks for, `supply` it, and repeat until it is done. One thread at a time.
class Planner {
 public:
  Planner(std::shared_ptr<const FileQuery> query, const CostModel& cost,
          std::shared_ptr<BloomProbes> shared_probes);

  /// Plans as far as the bytes at hand allow, and returns the ranges to fetch next. It may be done
  /// and still ask for some: those are for the handle's later reads.
  std::vector<IndexRange> advance();
  void supply(const std::vector<Buffer>& bytes);

  bool done() const noexcept { return candidates_.empty(); }
  std::vector<GroupPlan> take_groups();
  const Pruning& pruning() const noexcept { return pruning_; }

  /// Whether the order of the rows does not lead to the matches, so that it needs Bloom filters or
  /// reads on until it meets them.
  bool has_to_search() const noexcept { return has_to_search_; }

 private:
  /// Where a candidate stands after a pass.
  enum class Standing : std::uint8_t {
    ruled_out,  ///< No row of it can match.
    waiting,    ///< It has asked for bytes, and gets another pass when they have come.
    planned,    ///< Its pages are known.
  };

  struct Candidate {
    std::size_t row_group = 0;
    RowSelection rows;
    FileFilter filter;
    std::map<std::size_t, ChunkMetadata> filter_chunks;
    /// The bytes that the current pass would have used, had they been at hand.
    std::vector<IndexRange> lacking;
  };

  struct Planned {
    GroupPlan plan;
    bool filter_is_ordered = false;
  };

  RowSelection possible_groups();
  void choose_candidates();
  RowSelection rows_of(const RowGroupMetadata& group) const;
  const ChunkMetadata& chunk(Candidate& candidate, std::size_t leaf) const;

  Standing settle(Candidate& candidate);
  void probe_bloom_filters(Candidate& candidate, std::vector<IndexRange>& missing);
  using BoundsTest = bool (Predicate::*)(const Statistics&) const;
  std::optional<RowSelection> pages_that(BoundsTest pass, Candidate& candidate,
                                         const ColumnTest& test, bool& ordered);
  std::vector<ChunkPlan> plan_chunks(Candidate& candidate, const RowSelection& rows);
  std::shared_ptr<const OffsetIndexArtifact> offset_index(Candidate& candidate, std::size_t leaf,
                                                          const ChunkMetadata& chunk);
  void want(Candidate& candidate, const IndexRange& range) const;

  bool fetch_ahead(ArtifactKind kind, std::size_t leaf);

  const std::shared_ptr<const FileQuery> query_;
  const File::Handle& file_;
  const CostModel cost_;
  IndexStore store_;
  const std::shared_ptr<BloomProbes> shared_probes_;
  std::map<const ColumnTest*, std::shared_ptr<const BloomProbe>> probes_;

  std::vector<Candidate> candidates_;
  std::vector<Planned> planned_;
  Pruning pruning_;
  bool may_fetch_indexes_ = true;
  bool has_to_search_ = false;

  std::vector<IndexRange> wanted_;

  std::map<std::pair<ArtifactKind, std::size_t>, bool> ahead_;
  std::uint64_t ahead_bytes_left_;
};

}  // namespace marquet
