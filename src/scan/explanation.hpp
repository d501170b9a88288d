#pragma once

#include <map>
#include <string>
#include <vector>

#include "read/plan/planner.hpp"

namespace marquet {

/// Records what each step of a run ruled out and what each round fetched. Safe from any thread, and
/// across `fork`.
class Explanation : public std::enable_shared_from_this<Explanation> {
 public:
  /// The same handle, with its requests recorded here.
  std::shared_ptr<const File::Handle> watch(const File::Handle& file);

  void opened(const Stats& opening);
  /// The finder has answered, between two readings of the counters.
  void found(const std::string& how, const Stats& before, const Stats& after);
  void mapped(const File::Handle& file, std::span<const GroupPlan> groups);
  void planned(const File::Handle& file, const Pruning& pruning, std::span<const GroupPlan> groups);
  void filtered(std::int64_t rows_tested, std::int64_t rows_kept);
  void ordered(std::string how);
  std::string text(const Stats& stats) const;

 private:
  class WatchedSource;
  struct Round {
    std::vector<std::pair<std::string, ByteRange>> requests;
  };

  std::string finder_;
  std::string order_;
  std::string opening_;
  std::map<std::string, std::string> plans_;
  std::map<std::uint64_t, Round> rounds_;
  std::int64_t rows_tested_ = 0;
  std::int64_t rows_kept_ = 0;
};

}  // namespace marquet
