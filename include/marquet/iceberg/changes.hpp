#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/batch.hpp"
#include "marquet/iceberg/table_metadata.hpp"

// What `Table`'s changes of rows and columns take and give.
namespace marquet::iceberg {

/// What a delete, an upsert or an overwrite did.
struct ChangeReport {
  /// Nothing if no row changed and there was no idempotency key to record. For a key that was used
  /// before, it is the earlier snapshot, and the counts are 0.
  std::optional<Snapshot> snapshot;

  std::int64_t rows_inserted = 0;
  std::int64_t rows_updated = 0;  ///< By an upsert. They count as neither of the others.
  std::int64_t rows_deleted = 0;
};

/// One change of a table's columns and properties. A name is dotted for a nested field, as in
/// `user.name`, `tags.element` and `attrs.value`, and means what it did before the change.
struct Alteration {
  std::vector<Field> add;  ///< Each goes last in its struct, and is null in the rows so far.
  std::map<std::string, std::string> rename;
  std::vector<std::string> drop;

  /// `int32` to `int64`, `float32` to `float64`, or a decimal to more digits of the same scale.
  std::map<std::string, DataType> widen;

  Properties properties;
  std::vector<std::string> remove_properties;

  /// Sets `add.NAME`, `rename.NAME`, `widen.NAME` or `properties.KEY`, or adds an item to one of
  /// the other lists, from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

/// Rows are committed at the first of these that they reach.
struct AppenderOptions {
  /// The age of the oldest row that waits.
  std::chrono::milliseconds max_delay = std::chrono::seconds(5);
  std::uint64_t max_bytes = std::uint64_t{64} << 20;  ///< As they lie in memory.
  std::optional<std::int64_t> max_rows;

  /// Sets one of them from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

/// Appends a stream of rows to a table, in commits that a thread of its own makes. Rows are counted
/// as they are accepted, and become durable in that order. After a commit has failed, every call
/// that could wait throws its error. Safe from any thread, but not in the child of a `fork`.
class Appender {
 public:
  Appender(Appender&&) noexcept = default;
  Appender& operator=(Appender&&) = delete;

  /// Does not wait. What is left is committed if the process lives, and nobody hears of a failure.
  ~Appender();

  /// Copies the rows, and returns the count that `durable_rows` has once they are committed. Blocks
  /// while a commit's worth waits behind the commit under way. Rows of less than `max_bytes` are
  /// refused whole if one is wrong, and land in one commit. A refusal leaves the appender usable.
  std::int64_t write(BatchReader& batches);

  std::int64_t durable_rows() const;

  /// Blocks until that many rows are durable, without hastening their commit.
  void wait(std::int64_t rows, std::optional<std::chrono::milliseconds> timeout = {});

  /// Commits the rows so far, and blocks until they are durable.
  void flush();

  /// Likewise, and takes no more.
  void close();

  // Internal: not part of the interface.
  class State;
  explicit Appender(std::shared_ptr<State> state) : state_(std::move(state)) {}

 private:
  State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace marquet::iceberg
