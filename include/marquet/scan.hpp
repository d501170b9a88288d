#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "marquet/batch.hpp"
#include "marquet/call.hpp"
#include "marquet/expression.hpp"
#include "marquet/sort_key.hpp"

namespace marquet {

/// Everything by default, or else the listed items, of which there may be none: `{}` is
/// everything, and an empty vector is nothing.
template <typename T>
struct Choice {
  Choice() = default;
  Choice(std::initializer_list<T> list) : items(std::in_place, list) {}
  Choice(std::vector<T> list) : items(std::move(list)) {}

  std::optional<std::vector<T>> items;
};

/// Rows from `begin` up to but not including `end`.
struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const noexcept { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

/// A row as the columns `_file` and `_row` name it.
struct RowAddress {
  std::string file;
  std::int64_t row = 0;

  auto operator<=>(const RowAddress&) const = default;
};

/// The Arrow type of string and binary columns.
enum class Strings : std::uint8_t {
  stored,  ///< What the file's `ARROW:schema` says, and otherwise plain.
  plain,
  view,
  dictionary,
};

/// What a variant column is read as.
enum class Variants : std::uint8_t {
  stored,  ///< The struct that the file holds, shredded or not.
  json,    ///< JSON text.
  values,  ///< A variant that is not shredded, and `is_decoded_variant`.
};

struct ReadOptions {
  /// Columns in the order wanted. `a.b` gives a struct's field as a column of that name. `_file`
  /// and `_row` give each row's source and its number there, unless the data has such columns.
  /// Through a list, `a.b` gives a list of that field. `a['k']` gives a map's value. A path in JSON
  /// or a variant gives JSON, or a variant with `Variants::values`.
  Choice<std::string> columns;

  /// Text in the `where` language, or a tree.
  std::variant<std::string, Expression> where;
  std::vector<Value> params;  ///< One for each `?` of the text.

  /// Ordinals, read in file order whatever their order here. Only for a single file.
  Choice<std::size_t> row_groups;

  /// Counted from the start of the file (or through a dataset's files), before any filter. A range
  /// may reach past the end.
  Choice<RowRange> rows;
  std::optional<std::int64_t> limit;

  Strings strings = Strings::stored;

  /// Whether text that is not UTF-8 is an error. If false, it is handed over as it is.
  bool validate_utf8 = true;

  /// The most rows in a batch. Batches are also cut by their size.
  std::size_t batch_rows = std::size_t{1} << 19;

  /// How much a scan may fetch and decode ahead of its consumer. It always holds at least one page
  /// of each column, or one column chunk where there is no offset index.
  std::uint64_t read_ahead_bytes = std::uint64_t{256} << 20;

  /// A limit on each run, from its start to its last batch.
  std::optional<std::chrono::milliseconds> timeout;

  /// Whether to record the text that `Scan::explain` gives.
  bool explain = false;

  /// Every batch but the last has a multiple of this many rows, wherever row groups and files end,
  /// unless that would put over 2 GiB in one column. With `batch_rows` the same, batches are even.
  std::size_t batch_multiple = 1;

  Variants variants = Variants::stored;

  /// Gives the rows in this order, and `limit` then keeps the first. The keys need not be among
  /// `columns`. Rows that tie stay in file order, and NaN is above every number.
  std::vector<SortKey> order_by;

  /// A `Scan::cursor` of a read with the same `where` and `order_by`: only rows after it are given.
  std::string after;

  /// Sets `limit`, or an option below it, from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);

  /// The names that `set` takes.
  static std::vector<std::string> names();
};

/// One rank's share of one epoch. The ranks must agree on all else, and on the read's options.
struct ShuffleOptions {
  std::size_t batch_rows = 256;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t rank = 0;  ///< From 0.
  std::uint64_t ranks = 1;
  std::uint64_t start_batch = 0;  ///< The batches before this one are left out.
};

/// One run of a scan. Rows come in file order, or by `order_by`. Dropping it cancels the work, and
/// does not wait. After an error, every later call gives the same error. It may outlive its scan
/// and file. One thread at a time, except for `cancel`.
class ScanReader final : public BatchReader {
 public:
  ~ScanReader() override;
  ScanReader(const ScanReader&) = delete;
  ScanReader& operator=(const ScanReader&) = delete;

  const Schema& schema() const override;

  /// Waits on the caller's loop. No batch is empty.
  std::optional<Batch> next() override;

  /// Calls `done` with the next batch, or with nothing at the end. One call at a time, and only on
  /// a reader from `Scan::start_async`.
  void next_async(Callback<std::optional<Batch>> done);

  /// Safe from any thread. A waiting `next` fails with `ErrorKind::cancelled`.
  void cancel();

  /// What the run has cost so far.
  Stats stats() const;

  // Internal: not part of the interface.
  class Run;
  explicit ScanReader(std::shared_ptr<Run> run);
  /// Works on this thread for as long as the read is small, without waiting and without running
  /// anything that is bound to the caller. True if the following `next` then has nothing to do.
  bool try_to_get_ready();

 private:
  std::shared_ptr<Run> run_;
};

/// A plan to read some rows, already checked against the schema. It makes no request until it is
/// started, and can run any number of times. Cheap to copy, and safe from any thread.
class Scan {
 public:
  const Schema& schema() const;

  /// A run for a caller that blocks.
  std::unique_ptr<ScanReader> start() const;

  /// A run for `next_async`. What is bound to the caller runs on `caller`, or on the executor.
  std::unique_ptr<ScanReader> start_async(std::shared_ptr<Executor> caller = nullptr) const;

  /// Runs to the end, and returns all the batches. Blocks.
  std::vector<Batch> collect() const;

  /// The number of rows that a run gives. Reads only what the filter needs. Blocks.
  std::int64_t count() const;

  /// The counters of the run that started last.
  Stats stats() const;

  /// What each step of that run ruled out and what each round fetched, if `explain` was set.
  std::string explain() const;

  /// For `ReadOptions::after`: URL-safe text that stands for the last row of the run that ended
  /// last. Nothing if that gave no row. Throws if there is no `order_by`, or no run has ended.
  std::optional<std::string> cursor() const;

  /// What a user should be told of the columns that it names, such as that some files spell one in
  /// another letter case.
  const std::vector<std::string>& notes() const;

  // Internal: not part of the interface.
  struct Plan;
  explicit Scan(std::shared_ptr<Plan> plan);

  /// Where the rows are going: to pandas, or to a file as they are, sorted, or among others.
  enum class Purpose : std::uint8_t { frame, copy, sort, merge };

  /// The same read, with a column for each part of a pandas index that would otherwise be lost.
  Scan with_pandas_index(Purpose purpose) const;

 private:
  std::shared_ptr<Plan> plan_;
};

}  // namespace marquet
