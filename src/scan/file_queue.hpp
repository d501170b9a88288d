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
  /// For a count: the rows of a file that need not be opened. It has no query.
  std::int64_t counted_rows = 0;
};

/// Asks for the tasks of a run. `use` is called on its strand.
void find_tasks(const RunContext& run, const TaskQuery& query,
                const std::function<void(FoundTasks)>& use);

/// Adds a file to the counters of a run, unless its task `is_counted`.
void count_file(const Call& call, const FileTask& task, const File& file, bool is_lookup);

/// About what each file that is being read holds for a filter of many tests. 0 for a few.
std::uint64_t bytes_a_file(const Filter& filter);

/// The first stage of a run: finds the tasks, opens and plans their files side by side, and gives
/// them in order.
class FileQueue final : public Stage<PlannedFile> {
 public:
  /// With `tasks`, it runs those in place of the finder's.
  explicit FileQueue(RunContext run, std::optional<FoundTasks> tasks = {});

  void advance() override;
  std::optional<PlannedFile> pop() override;
  bool finished() const override { return search_ == Search::ended && files_.empty(); }

  /// Whether it still fetches indexes for later reads, which ending the run would throw away.
  bool busy() const { return fetching_ahead_ != 0; }

  /// A read with a limit opens a few files at first. This says that their rows were not enough.
  void reach_further();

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
    std::optional<Pruning> pruning;  ///< If a planner has had its say.
  };

  void add(FoundTasks found);
  bool count_unopened(const std::shared_ptr<Entry>& entry);
  void take_groups(Entry& entry, Planner& planner);
  void open(const std::shared_ptr<Entry>& entry);
  void plan_opened();
  void plan(const std::shared_ptr<Entry>& entry);
  void drive(const std::shared_ptr<Entry>& entry, const std::shared_ptr<Planner>& planner,
             std::vector<IndexRange> wanted);

  const RunContext run_;
  Search search_ = Search::unstarted;
  std::deque<std::shared_ptr<Entry>> files_;
  std::size_t past_listed_ = 0;  // How many of `files_` have left that state.
  std::size_t past_opened_ = 0;
  const bool is_lookup_;
  const std::size_t most_files_;
  std::size_t reach_;    // How many files a read with a limit opens before it looks at their rows.
  std::size_t allowed_;  // How many of those are left.
  std::size_t unplanned_ = 0;  // How many are between `listed` and `planned`.
  double saved_by_keys_ = 0;   // The sum of `GroupPlan::saved_by_keys` so far.
  const std::shared_ptr<BloomProbes> probes_ = std::make_shared<BloomProbes>();
  std::int64_t next_row_ = 0;
  std::size_t fetching_ahead_ = 0;
};

}  // namespace marquet
