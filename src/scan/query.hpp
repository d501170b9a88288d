#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/process.hpp"
#include "marquet/dataset.hpp"
#include "scan/task.hpp"

namespace marquet {

class Explanation;
class Follower;
class Order;

/// What is amiss with a column of a dataset. It concerns only the reads that name the column.
struct ColumnDoubt {
  FieldPath column;
  std::string message;
  bool is_fatal = false;
};

/// The files that a scan reads, whether one or many.
struct Dataset::State {
  /// Of a single file, this points into its handle.
  std::shared_ptr<const Schema> schema;
  std::shared_ptr<TaskFinder> finder;
  DatasetOptions options;
  std::optional<File> single_file;

  std::vector<ColumnDoubt> doubts;
  /// Whether a task's constant counts even where its file stores that column.
  bool constants_win = false;
  /// Puts a filter in the terms of the schema, where a column means more than its type. May be
  /// null.
  std::function<Expression(const Expression&)> interpret;
  /// Of the handle that these are the newest files of. May be null.
  std::shared_ptr<Follower> follower;
};

/// What the reads of a file run on.
std::shared_ptr<const Dataset::State> as_dataset(const File& file);

struct OutputColumn {
  enum class Origin : std::uint8_t { field, file_name, row_number, task_number };
  Origin origin = Origin::field;
  FieldPath path;
  /// Of row numbers, as in `FieldPlan`.
  std::int64_t start = 0;
  std::int64_t step = 1;
  /// Set if the values lie inside the field at `path`.
  std::shared_ptr<const Route> route;

  bool operator==(const OutputColumn&) const = default;
};

OutputColumn column_at_end_of(const Route& route);

/// What a name in `columns` gives.
std::pair<OutputColumn, Field> resolve_column(const Schema& schema, FieldFinder& fields,
                                              const std::string& name, Variants variants);

/// The filter of a read, whether it was given as text or as a tree.
Expression expression_of(const ReadOptions& options);

/// A read's options, resolved against the schema.
struct Query {
  Query(std::shared_ptr<const Dataset::State> from, ReadOptions read_options);

  /// Restricts it to rows by number, in the order given.
  void take(const std::vector<std::int64_t>& row_numbers);
  /// Likewise by their files and their numbers there.
  void take_at(std::vector<RowAddress> addresses);
  void shuffle_by(const ShuffleOptions& how);

  /// The same read of one file, whose first row has the number `first_row` in the dataset.
  FileQuery for_file(std::shared_ptr<const File::Handle> file, const FileTask& task,
                     std::int64_t first_row) const;

  /// The same rows with no columns.
  Query without_columns() const;

  /// Whether nothing is wanted of its rows but their number.
  bool only_counts() const { return columns.empty() && !ordering && !needs_footers; }

  /// As `Scan::with_pandas_index`. Nothing if there is nothing to add.
  std::optional<Query> with_pandas_index(Scan::Purpose purpose) const;

  std::shared_ptr<const Dataset::State> dataset;
  ReadOptions options;
  Schema schema;
  std::vector<OutputColumn> columns;
  Filter filter;
  std::optional<RowSelection> rows;

  /// Whether `rows` are counted without those that are deleted.
  bool numbers_live_rows = false;
  /// Of a `take`: how many different rows must be there.
  std::optional<std::int64_t> exact_rows;
  /// For each row to give, its place among those. Empty if they are wanted in file order.
  std::vector<std::uint32_t> order;
  /// Of `order_by`. Null for none.
  std::shared_ptr<const Order> ordering;
  std::vector<std::string> notes;

  /// Whether every file must have its own footer, as a split's do.
  bool needs_footers = false;
  std::optional<ShuffleOptions> shuffle;
  /// If the dataset has a follower: the same read of other files, perhaps of only some columns.
  std::function<Query(std::shared_ptr<const Dataset::State>, const Choice<std::string>&)>
      plan_again;

 private:
  void refuse_other_choices(std::string_view operation) const;
  template <typename Row>
  std::vector<Row> note_order(const std::vector<Row>& wanted);
};

/// What a finder is told of a query.
TaskQuery for_finder(const std::shared_ptr<const Query>& query);

struct Scan::Plan {
  explicit Plan(Query resolved) : query(std::make_shared<const Query>(std::move(resolved))) {}

  static Plan& of(const Scan& scan) { return *scan.plan_; }

  const std::shared_ptr<const Query> query;

  struct Record {
    std::optional<Call> call;
    std::shared_ptr<Explanation> explanation;
  };
  struct Runs {
    ForkSafe<Record> last;
    /// Of the last ordered run to end. Empty if it gave no row.
    ForkSafe<std::optional<std::string>> cursor;
  };
  /// Shared with the plans that are made from this one.
  std::shared_ptr<Runs> runs = std::make_shared<Runs>();
};

}  // namespace marquet
