#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "key_index/columns.hpp"
#include "key_index/read/run_bytes.hpp"
#include "scan/task.hpp"

namespace marquet::key_index {

// One read's use of an index. Every run is probed in the same round, for each `=` and `IN` on a key
// that the filter's matches must pass. Lists of heavy keys take a second round, and page maps that
// were too large to fetch ahead a third. A run that fails, or whose lists would cost more than a
// scan, covers nothing in this read.

/// A file that the dataset would read without the index.
struct LiveTask {
  FileTask task;
  FileId id;

  /// Gives the file's handle, for which `outlined_file` gave this, with no request.
  std::function<File(Metadata)> open;
};

/// One thread at a time.
class Lookup : public std::enable_shared_from_this<Lookup> {
 public:
  /// Gives null if the index is of no use to the filter. Fails only if `call` has ended.
  static void start(const std::shared_ptr<Index>& index,
                    const std::shared_ptr<const Columns>& columns, const TaskQuery& query,
                    const Call& call, const Callback<std::shared_ptr<Lookup>>& done);

  /// The call for requests that had to wait for those so far.
  Call call() const { return call_.next_round(); }

  /// Those of the runs that it could load.
  std::vector<std::shared_ptr<const Contents>> contents() const;

  /// Whether the index speaks for this file. If so, only those that it `hits` can match.
  bool covers(const FileId& id) { return cover_of(id).has_value(); }
  bool may_match(const FileId& id);
  std::vector<const FileId*> hits() const;

  /// Equal for two lookups by the same `Columns` only if they cover the same files.
  std::string coverage() const;

  /// Narrows the tasks of covered files to their candidates, with their pages ready, and leaves the
  /// others as they are. Call it last.
  void finish(std::vector<LiveTask> tasks, const Call& call, Callback<FoundTasks> done);

  Lookup(std::shared_ptr<Index> index, std::shared_ptr<const Columns> columns, TaskQuery query,
         Call call);

 private:
  /// One test of the filter, in one run.
  struct Finding {
    std::vector<std::uint64_t> hashes;
    std::vector<DataType> types;  // Those that the hashes speak for.
    std::vector<RowRange> rows;
    std::vector<ByteRange> lists;
    std::uint64_t cost = 0;  // In bytes of lists, and about that for the rows.
  };

  struct Probe {
    std::shared_ptr<Run> run;
    RunBytes bytes;
    std::shared_ptr<const Contents> contents;
    std::optional<Error> error;
    bool is_dearer_than_a_scan = false;
    std::vector<Finding> findings;             // One for each of `tests_`.
    std::map<std::size_t, RowSelection> rows;  // By file, counted from its start.
    std::map<std::size_t, bool> covered_kinds;

    bool is_usable() const { return !error && !is_dearer_than_a_scan; }
  };

  struct Test {
    const Predicate* predicate;
    const Key* key;
  };

  struct Cover {
    Probe* probe;
    std::size_t file;
  };

  /// A covered file with candidates.
  struct Hit {
    Cover cover;
    std::size_t task;
    std::vector<std::size_t> leaves;
    std::optional<File> file;
  };

  using Step = std::function<void(Probe&)>;

  void probe(bool may_reload, const Callback<std::shared_ptr<Lookup>>& done);
  bool gather_tests(const Filter& filter);
  void round(const Step& ask, const Step& use, const Done& done);

  void ask_for_blocks(Probe& probe);
  void read_blocks(Probe& probe);
  std::optional<std::uint64_t> choose_tests(const Filter& filter,
                                            std::vector<std::size_t>& chosen) const;
  void ask_for_lists(Probe& probe);
  void collect_rows(Probe& probe);

  std::optional<Cover> cover_of(const FileId& id);
  bool covers_kind(const Probe& probe, std::size_t kind) const;
  bool knows(const FileId& id) const;
  std::vector<ReadyGroup> ready_groups(const Hit& hit) const;
  std::string explanation(std::int64_t rows, std::size_t hits, std::size_t others) const;

  const std::shared_ptr<Index> index_;
  const std::shared_ptr<const Edition> edition_;
  const std::shared_ptr<const Columns> columns_;
  const TaskQuery query_;
  Call call_;
  std::vector<Test> tests_;
  std::map<const Predicate*, std::size_t> test_numbers_;
  std::vector<std::size_t> chosen_;  // The tests whose rows together hold every match.
  std::vector<Probe> probes_;
};

}  // namespace marquet::key_index
