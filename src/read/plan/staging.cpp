#include "read/plan/staging.hpp"

#include <algorithm>

#include "base/async/stop_scope.hpp"
#include "read/fetch/requests.hpp"

namespace marquet {
namespace {

/// How many values the filter looks for, if it is a lookup: all that it keeps equals one of them.
std::optional<std::size_t> keys_of(const GroupPlan& group) {
  std::size_t keys = 0;
  const FileFilter without_keys = group.filter.simplified([&](const ColumnTest& test) {
    const auto& points = test.predicate.points();
    keys += points ? points->size() : 0;
    return points ? std::optional(false) : std::nullopt;
  });
  return without_keys.never() ? std::optional(keys) : std::nullopt;
}

bool dictionaries_may_end(const GroupPlan& group) {
  const auto if_absent = [&](const ColumnTest& test) {
    const bool able = test.predicate.points() &&
                      dictionary_can_rule_out(test, group.chunks[group.position_of(test.leaf())]);
    return able ? std::optional(false) : std::nullopt;
  };
  return group.filter.simplified(if_absent).never();
}

/// The share of a chunk's pages that the filter may turn out not to need.
double share_saved(const ChunkPlan& chunk, const GroupPlan& group, bool ordered,
                   std::optional<std::size_t> keys) {
  // A lookup by a column in no order finds most row groups empty. A range is as likely to be wide.
  if (!ordered) return keys ? 1 : chunk.index ? 0.5 : 0.25;
  // The page index has left only pages that do match, so what can be saved is finer pages.
  if (!keys || !chunk.index) return 0;
  const auto pages = static_cast<double>(chunk.pages_for(group.rows).size());
  return std::max(0.0, 1 - static_cast<double>(*keys) / std::max(pages, 1.0));
}

}  // namespace

bool dictionary_can_rule_out(const ColumnTest& test, const ChunkPlan& chunk) {
  return test.on_leaf() && !test.predicate.matches_null() && chunk.only_dictionary_pages &&
         chunk.dictionary.length != 0;
}

void Staging::weigh(GroupPlan& group, bool ordered) {
  if (group.filter.always()) return;
  StopScope::check();
  const std::optional<std::size_t> keys = keys_of(group);
  const bool by_dictionaries = !ordered && dictionaries_may_end(group);
  groups_with_dictionaries_ += by_dictionaries ? 1 : 0;
  const auto round = static_cast<double>(ordered ? bytes_worth_a_parallel_round(cost_)
                                                 : bytes_worth_a_round(cost_));
  for (const ChunkPlan& chunk : group.chunks) {
    // A row group that turns out to have no match spares the other columns' dictionaries too.
    const bool may_be_spared = keys && !ordered && !chunk.for_filter;
    const std::uint64_t bytes =
        chunk.bytes_for(group.rows) + (may_be_spared ? chunk.dictionary.length : 0);
    const double rounds = static_cast<double>(bytes) / round;
    if (!chunk.for_filter) {
      saved_by_filter_ += rounds * share_saved(chunk, group, ordered, keys);
      if (may_be_spared) group.saved_by_keys += rounds;
    } else if (by_dictionaries) {
      saved_by_dictionaries_ += rounds;
    }
  }
}

void Staging::apply(GroupPlan& group) const {
  if (group.filter.always()) return;
  StopScope::check();
  group.filter_first = saved_by_filter_ > 1;
  // A value that is sought is in some row group, so among very few there is little to rule out.
  group.dictionaries_first = groups_with_dictionaries_ > 2 &&
                             (is_local(cost_) || saved_by_dictionaries_ > 1) &&
                             dictionaries_may_end(group);
}

}  // namespace marquet
