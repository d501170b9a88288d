#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "scan/driver.hpp"

namespace marquet {

/// A file with the row groups that pruning left of it.
struct PlannedFile {
  FileTask task;
  std::shared_ptr<const FileQuery> query;
  std::vector<GroupPlan> groups;
  Call call;  ///< Of the last round that it waited for.
};

/// About what each file that is being read holds for a filter of many tests. 0 for a few.
std::uint64_t bytes_a_file(const Filter& filter);

/// The first stage of a run: finds the tasks, opens and plans their files side by side, and gives
/// them in order.
class FileQueue final : public Stage<PlannedFile> {
 public:
  explicit FileQueue(RunContext run);

  void advance() override;
  std::optional<PlannedFile> pop() override;
  bool finished() const override { return search_ == Search::ended && files_.empty(); }

  /// Whether it still fetches indexes for later reads, which ending the run would throw away.
  bool busy() const { return fetching_ahead_ != 0; }

  /// Lets more files be opened at once: for when those so far were not enough.
  void reach_further();
  bool opens_one_at_a_time() const { return files_at_once_ == 1; }

 private:
  enum class Search : std::uint8_t { unstarted, running, ended };

  struct Entry {
    /// A file goes through these in order. Files enter `opening` and `planning` in their order.
    enum class State : std::uint8_t {
      listed,    ///< Too far back to be worth opening yet.
      opening,   ///< Its footer and its deletes are on their way.
      opened,    ///< Waits for the files before it, which give its rows their numbers.
      planning,  ///< Its planner is at work, or waits for indexes.
      planned,   ///< Ready to be popped.
    };

    PlannedFile result;
    State state = State::listed;
    std::optional<std::int64_t> first_row;  ///< In the dataset, if the tasks' counts gave it.
    std::optional<File> file;
    DeletedRows deleted;
  };

  void find();
  void add(FoundTasks found);
  void open(const std::shared_ptr<Entry>& entry);
  void plan(const std::shared_ptr<Entry>& entry);
  void drive(const std::shared_ptr<Entry>& entry, const std::shared_ptr<Planner>& planner,
             std::vector<ByteRange> wanted);

  const RunContext run_;
  Search search_ = Search::unstarted;
  std::deque<std::shared_ptr<Entry>> files_;
  std::size_t past_listed_ = 0;  // How many of `files_` have left that state.
  std::size_t past_opened_ = 0;
  const bool is_lookup_;
  const std::size_t most_files_;
  std::size_t files_at_once_;
  const std::shared_ptr<BloomProbes> probes_ = std::make_shared<BloomProbes>();
  std::int64_t next_row_ = 0;
  std::size_t fetching_ahead_ = 0;
};

}  // namespace marquet
