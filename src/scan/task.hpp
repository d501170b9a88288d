#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async/join.hpp"
#include "filter/inner_test.hpp"
#include "marquet/dataset.hpp"
#include "read/plan/group_plan.hpp"

namespace marquet {

// What a scan runs. A folder, a split, a table format or an index is only a finder of tasks: it
// says which files to read and what it knows of each, and the scan does the rest. Whatever a task
// knows may save work, and the scan still tests the whole filter on the rows.

/// Numbers of rows to leave out, sorted. Null for none.
using DeletedRows = std::shared_ptr<const std::vector<std::int64_t>>;

using LoadDeletes = std::function<void(const Call&, Callback<DeletedRows>)>;

/// How many of `rows`, which may be null, are in a file of `count` rows.
inline std::int64_t deleted_among(const DeletedRows& rows, std::int64_t count) {
  return rows ? std::ranges::lower_bound(*rows, count) - rows->begin() : 0;
}

/// One file's share of a scan. Paths and filters are on the dataset's schema.
struct FileTask {
  LazyFile file;
  /// As in `DatasetFile`.
  std::vector<std::pair<FieldPath, Value>> constants;

  /// Only these rows, counted from the start of the file.
  std::optional<RowSelection> rows;
  /// Runs beside the opening of the file, and not at all if the scan ends before that. May be null.
  /// It may leave out rows that the scan's filter rules out.
  LoadDeletes load_deletes;
  /// Whether `load_deletes` reads the file, and so takes rounds of its own.
  bool deletes_are_searched = false;

  /// What is known of some columns' values.
  std::vector<std::pair<FieldPath, Statistics>> bounds;
  /// With its deleted rows. If every task has it, a read by row numbers opens only what it needs.
  std::optional<std::int64_t> num_rows;
  /// Of a file that may be replaced under its name.
  std::string version;

  /// If set, these are read and nothing is planned, so the footer need describe no row group.
  std::optional<std::vector<ReadyGroup>> ready_groups;

  /// Whether a key index chose its rows.
  bool is_indexed = false;

  /// What a finder or a run knows it by, once others have narrowed or reordered its tasks.
  std::int64_t number = 0;
  /// Whether the run's counters have its file already.
  bool is_counted = false;

  /// False only if `bounds` show that no row can match.
  bool may_match(const Filter& filter) const;
  /// True only if they show that every row does.
  bool must_match(const Filter& filter) const;
};

/// What is known of a column that has `value` in every row.
Statistics statistics_of_constant(const Value& value);

/// A `load_deletes` for rows that are known already.
LoadDeletes known_deletes(DeletedRows rows);

/// What a scan will do with its tasks. A finder may use any of it to find fewer, or sooner.
struct TaskQuery {
  Filter filter;
  std::vector<FieldPath> columns;
  /// The columns whose `bounds` it can use: to order the tasks, or to count their rows unread.
  std::vector<FieldPath> bounded;
  std::optional<std::int64_t> limit;

  /// The leaves that it would read of a task's file, in order. Null if it takes no `ready_groups`.
  std::function<std::vector<std::size_t>(const File&, const FileTask&)> leaves;
};

struct FoundTasks {
  std::vector<FileTask> tasks;
  /// The call for requests that had to wait for the finder's own: see `Call::next_round`.
  Call call;

  /// A line for `Scan::explain` on how they were found. May be empty.
  std::string explanation;
};

/// Called from any thread, and never blocks.
class TaskFinder {
 public:
  virtual ~TaskFinder() = default;

  /// The tasks that may hold a match, in the dataset's order.
  virtual void find(const TaskQuery& query, const Call& call, Callback<FoundTasks> done) = 0;
};

/// A finder that a single file may turn out to have. Called from any thread, and never blocks.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  /// Whether there is one. Nothing until a `look` has ended.
  virtual std::optional<bool> exists() const = 0;
  virtual void look(const Call& call, Done done) = 0;

  /// Whether to wait for a `look` before anything else is fetched.
  virtual bool is_worth_waiting_for() const = 0;

  /// Only if it exists.
  virtual void find(const File& file, const TaskQuery& query, const Call& call,
                    Callback<FoundTasks> done) = 0;
};

/// Whether every row that matches has one of some listed values, as by `=` and `IN`.
bool is_lookup(const Filter& filter);

/// Appends the columns that it tests, some perhaps more than once.
void add_tested_columns(const Filter& filter, std::vector<FieldPath>& columns);

/// Finds those of `tasks` that `may_match`.
std::shared_ptr<TaskFinder> listed_tasks(std::vector<FileTask> tasks);

/// Asks them side by side, and gives their tasks one after another.
std::shared_ptr<TaskFinder> joined_tasks(std::vector<std::shared_ptr<TaskFinder>> finders);

/// Finds only these rows, of the files with these names, in the order of the names.
std::shared_ptr<TaskFinder> tasks_by_name(std::shared_ptr<TaskFinder> all,
                                          std::map<std::string, RowSelection> rows);

Dataset dataset_of_tasks(Schema schema, std::shared_ptr<TaskFinder> finder, DatasetOptions options);

/// A file's name in a form that is the same for a handle and for its pickle, whose paths are
/// absolute.
std::string address_of(const std::string& file);

}  // namespace marquet
