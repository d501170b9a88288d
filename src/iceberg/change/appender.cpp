#include <condition_variable>
#include <mutex>

#include "arrow/copying.hpp"
#include "arrow/weight.hpp"
#include "base/async/join.hpp"
#include "base/setters.hpp"
#include "iceberg/change/alter.hpp"
#include "iceberg/write/data_files.hpp"
#include "marquet/option_values.hpp"
#include "write/file/validation.hpp"

// Writers copy their rows into the one load that waits. The appender's thread takes that load when
// it is due, and appends it while the next one fills. So loads land in order, at most two are held,
// and a writer that finds the waiting one full waits for the store. Rows are checked by their own
// writer, so that a bad one cannot fail the commit of others.
namespace marquet::iceberg {
namespace {

using Clock = std::chrono::steady_clock;

/// The rows of one commit, in the schema of `version`.
class Load {
 public:
  Load(TableVersion of, Clock::time_point due_at) : version(std::move(of)), due(due_at) {
    for (const Field& field : schema().fields) columns_.emplace_back(field.type);
  }

  const Schema& schema() const { return version.metadata->current_schema().columns; }

  void add(const Batch& batch, std::uint64_t weight) {
    constexpr std::uint64_t batch_bytes = 4 << 20;
    for (std::size_t at = 0; at < columns_.size(); ++at)
      columns_[at].append(batch.columns[at], 0, batch.num_rows);
    rows += static_cast<std::int64_t>(batch.num_rows);
    bytes += weight;
    open_rows_ += batch.num_rows;
    if (bytes - sealed_bytes_ >= batch_bytes) seal();
  }

  std::unique_ptr<BatchReader> read() {
    if (open_rows_ != 0) seal();
    return read_batches(schema(), std::move(batches_));
  }

  TableVersion version;
  Clock::time_point due;
  std::int64_t rows = 0;
  std::uint64_t bytes = 0;

 private:
  void seal() {
    Batch& batch = batches_.emplace_back(Batch{std::exchange(open_rows_, 0)});
    for (ArrayCopier& column : columns_) batch.columns.push_back(column.finish());
    sealed_bytes_ = bytes;
  }

  std::vector<ArrayCopier> columns_;
  std::size_t open_rows_ = 0;
  std::vector<Batch> batches_;
  std::uint64_t sealed_bytes_ = 0;
};

}  // namespace

class Appender::State {
 public:
  State(std::shared_ptr<TableState> table, const AppenderOptions& options, DataOptions data)
      : table_(std::move(table)), options_(options), data_(std::move(data)) {}

  const ProcessMark process;

  std::int64_t write(BatchReader& batches) {
    accept({}, {});  // A failure is told before any row is read.
    const MemoryScope memory(table_->cache->options().runtime.memory);
    IncomingRows rows(*table_, batches, data_);
    const Schema& schema = rows.version().metadata->current_schema().columns;
    const writing::WritePlan plan(schema, {});
    writing::BatchValidator validator(plan);
    Pieces pieces;
    std::uint64_t bytes = 0;
    std::int64_t seen = 0;
    for_each_fitted(rows, schema, options_.max_bytes / 4, [&](const Batch& batch) {
      validator.admit(std::make_shared<const Batch>(batch), seen);
      seen += static_cast<std::int64_t>(batch.num_rows);
      bytes += pieces.emplace_back(batch, weigh(batch, schema, 0, batch.num_rows)).second;
      if (bytes < options_.max_bytes) return;
      accept(rows.version(), std::exchange(pieces, {}));
      bytes = 0;
    });
    return accept(rows.version(), pieces);
  }

  std::int64_t durable_rows() {
    const std::lock_guard lock(mutex_);
    return durable_;
  }

  void wait(std::int64_t rows, std::optional<Clock::time_point> deadline = std::nullopt) {
    Lock lock(mutex_);
    if (rows > accepted_)
      fail(ErrorKind::invalid_argument, "only {} rows have been written, not {}", accepted_, rows);
    wait_until(lock, [&] { return durable_ >= rows; }, deadline);
  }

  /// Makes the rows so far due, and returns their number.
  std::int64_t hasten(bool closes) noexcept {
    const std::lock_guard lock(mutex_);
    is_closed_ = is_closed_ || closes;
    if (waiting_) waiting_->due = {};
    changed_.notify_all();
    return accepted_;
  }

  void commit_until_closed() {
    const std::optional<Error> error = failure_of([this] {
      while (std::optional<Load> load = take_when_due()) {
        // The newest version has the store's newest credentials.
        const TableVersion version{.metadata = load->version.metadata,
                                   .store = table_->writable_version().store};
        append_rows(*table_, version, *load->read(), data_, {});
        const std::lock_guard lock(mutex_);
        durable_ += load->rows;
        changed_.notify_all();
      }
    });
    const std::lock_guard lock(mutex_);
    if (error) give_up(*error);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Pieces = std::vector<std::pair<Batch, std::uint64_t>>;  // Each with its weight.

  bool is_full() const {
    return waiting_->bytes >= options_.max_bytes ||
           (options_.max_rows && waiting_->rows >= *options_.max_rows);
  }

  std::int64_t accept(const TableVersion& version, const Pieces& pieces) {
    Lock lock(mutex_);
    wait_until(lock, [&] {
      if (failure_) throw Error(*failure_);
      if (is_closed_) fail(ErrorKind::closed, "the appender is closed");
      if (!waiting_ || pieces.empty()) return true;
      if (waiting_->version.metadata->current_schema_id == version.metadata->current_schema_id)
        return !is_full();
      if (std::exchange(waiting_->due, {}) != Clock::time_point()) changed_.notify_all();
      return false;
    });
    if (pieces.empty()) return accepted_;
    const bool is_first = !waiting_;
    try {
      if (is_first) waiting_.emplace(version, Clock::now() + options_.max_delay);
      for (const auto& [batch, weight] : pieces) {
        waiting_->add(batch, weight);
        accepted_ += static_cast<std::int64_t>(batch.num_rows);
      }
    } catch (...) {
      give_up(Error::current());  // The load's columns may differ in length.
      throw;
    }
    if (is_first || is_full()) changed_.notify_all();
    return accepted_;
  }

  std::optional<Load> take_when_due() {
    Lock lock(mutex_);
    while (waiting_ ? !is_full() && Clock::now() < waiting_->due : !is_closed_ && !failure_) {
      if (!waiting_) {
        changed_.wait(lock);
      } else {
        changed_.wait_until(lock, Clock::time_point(waiting_->due));
      }
    }
    changed_.notify_all();
    return std::exchange(waiting_, std::nullopt);
  }

  void give_up(const Error& error) {
    failure_ = error.within(fmt::format("the appender failed after {} durable rows", durable_));
    waiting_.reset();
    changed_.notify_all();
  }

  void wait_until(Lock& lock, const std::function<bool()>& is_over,
                  std::optional<Clock::time_point> deadline = std::nullopt) {
    while (!is_over()) {
      if (failure_) throw Error(*failure_);
      if (deadline && Clock::now() >= *deadline)
        throw Error(ErrorKind::timeout, "the rows are not durable yet", true);
      const auto next_poll = Clock::now() + std::chrono::milliseconds(50);
      changed_.wait_until(lock, std::min(next_poll, deadline.value_or(next_poll)));
      lock.unlock();
      InterruptScope::poll();
      lock.lock();
    }
  }

  const std::shared_ptr<TableState> table_;
  const AppenderOptions options_;
  const DataOptions data_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Load> waiting_;
  std::int64_t accepted_ = 0;
  std::int64_t durable_ = 0;
  bool is_closed_ = false;
  std::optional<Error> failure_;
};

void AppenderOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<AppenderOptions> setters[] = {
      {"max_delay", [](auto& o, auto v) { o.max_delay = parse_time_span(v); }},
      {"max_bytes", [](auto& o, auto v) { o.max_bytes = parse_size(v); }},
      {"max_rows", [](auto& o, auto v) { o.max_rows = parse_count(v); }},
  };
  OptionTable<AppenderOptions>{setters}.set(*this, name, value);
}

Appender Table::appender(const AppenderOptions& options, const DataOptions& data) {
  constexpr std::chrono::years longest(1);
  if (options.max_delay.count() < 0 || options.max_delay > longest)
    fail(ErrorKind::invalid_argument, "max_delay must be from 0 to a year");
  if (options.max_bytes == 0 || options.max_rows.value_or(1) < 1)
    fail(ErrorKind::invalid_argument, "max_bytes and max_rows must be at least 1");
  const DataLayout layout(*state_->writable_version().metadata, data, {});
  const writing::WritePlan plan(layout.schema, layout.options);  // Throws for a wrong option.
  const auto state = std::make_shared<Appender::State>(state_, options, data);
  start_thread("marquet-append", [state] { state->commit_until_closed(); });
  return Appender(state);
}

Appender::~Appender() {
  if (state_ && !state_->process.inherited()) state_->hasten(true);
}

Appender::State& Appender::state() const {
  if (!state_) fail(ErrorKind::closed, "the appender was moved from");
  if (state_->process.inherited()) fail(ErrorKind::closed, "the appender was made before a fork");
  return *state_;
}

std::int64_t Appender::write(BatchReader& batches) { return state().write(batches); }

std::int64_t Appender::durable_rows() const { return state().durable_rows(); }

void Appender::wait(std::int64_t rows, std::optional<std::chrono::milliseconds> timeout) {
  state().wait(rows, timeout ? std::optional(Clock::now() + *timeout) : std::nullopt);
}

void Appender::flush() { wait(state().hasten(false)); }

void Appender::close() { wait(state().hasten(true)); }

}  // namespace marquet::iceberg
