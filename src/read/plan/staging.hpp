#pragma once

#include "read/plan/group_plan.hpp"

namespace marquet {

/// Decides whether a file's row groups fetch all their columns at once, or spend a round first on
/// the filter's columns or dictionaries. The row groups share a round, so their savings add up.
class Staging {
 public:
  explicit Staging(const CostModel& cost) : cost_(cost) {}

  /// `ordered` says that the pages of each tested column are in order. Sets `saved_by_keys`, which
  /// a run adds up over its files.
  void weigh(GroupPlan& group, bool ordered);

  /// Call it after weighing every row group.
  void apply(GroupPlan& group) const;

 private:
  CostModel cost_;
  double saved_by_filter_ = 0;  // In rounds.
  double saved_by_dictionaries_ = 0;
  std::size_t groups_with_dictionaries_ = 0;
};

/// Whether the dictionary of a test's chunk can show that no row passes.
bool dictionary_can_rule_out(const ColumnTest& test, const ChunkPlan& chunk);

}  // namespace marquet
