#include "marquet/scan.hpp"

#include <atomic>

#include "base/fail.hpp"
#include "marquet/loop.hpp"
#include "scan/follower.hpp"
#include "scan/following.hpp"
#include "scan/looking.hpp"
#include "scan/ordered_rows.hpp"
#include "scan/output.hpp"
#include "scan/shuffled_rows.hpp"

namespace marquet {

class ScanReader::Run final : public Driver<Batch> {
  using Driver::Driver;
};

namespace {

/// `choose` says which rows it gives, if the options do not.
Scan plan_read(
    std::shared_ptr<const Dataset::State> dataset, ReadOptions options,
    std::function<void(Query&)> choose = [](Query&) {}) {
  const std::shared_ptr<Follower> follower = dataset->follower;
  std::optional<ReadOptions> kept;
  if (follower) kept = options;
  Query query = [&] {
    try {
      Query resolved(std::move(dataset), std::move(options));
      choose(resolved);
      return resolved;
    } catch (const Error&) {
      // A newer version may have that column or row, and no timer would ever look for one.
      if (follower && follower->is_in_doubt()) follower->check([](const std::optional<Error>&) {});
      throw;
    }
  }();
  if (kept) {
    query.plan_again = [options = std::move(*kept), choose = std::move(choose)](
                           auto files, const Choice<std::string>& columns) {
      ReadOptions own = options;
      if (columns.items) own.columns = columns;
      Query again(std::move(files), std::move(own));
      choose(again);
      return again;
    };
  }
  return Scan(std::make_shared<Scan::Plan>(std::move(query)));
}

std::unique_ptr<Stage<Batch>> stages_for(const RunContext& run) {
  if (run.query->shuffle) return shuffled_rows(run);
  return with_output_stages(run.query->ordering ? ordered_rows(run) : pipeline_for(run), run);
}

/// Handing a lookup from thread to thread costs more than the lookup. So a blocking read starts on
/// its caller's thread, and stays there until it meets many files, many bytes or a request that has
/// to be waited for. A user's own executor, source or reader is promised the executor, and gets it.
bool starts_on_caller(const ScanReader::Run& run) {
  return run.blocks() && !run.query().shuffle && !run.query().ordering &&
         run.call().runtime().executor == default_executor();
}

std::unique_ptr<ScanReader> start_run(Scan::Plan& plan, std::shared_ptr<const Query> query,
                                      std::shared_ptr<Loop> loop,
                                      std::shared_ptr<Executor> caller = nullptr) {
  const auto run =
      std::make_shared<ScanReader::Run>(std::move(query), std::move(loop), std::move(caller));
  run->call().keep_on_caller(starts_on_caller(*run));
  run->start(plan, [](const RunContext& context) {
    return context.query->plan_again ? following(context, stages_for) : stages_for(context);
  });
  return std::make_unique<ScanReader>(run);
}

}  // namespace

Scan File::read(ReadOptions options) const {
  return plan_read(as_dataset(*this), std::move(options));
}

Scan File::take(std::vector<std::int64_t> rows, ReadOptions options) const {
  return Dataset(as_dataset(*this)).take(std::move(rows), std::move(options));
}

Scan File::take_at(std::vector<RowAddress> rows, ReadOptions options) const {
  return Dataset(as_dataset(*this)).take_at(std::move(rows), std::move(options));
}

Scan File::shuffled(const ShuffleOptions& shuffle, ReadOptions options) const {
  return Dataset(as_dataset(*this)).shuffled(shuffle, std::move(options));
}

File File::current() const {
  return handle_->follower ? handle_->follower->newest()->single_file.value() : *this;
}

Scan Dataset::read(ReadOptions options) const { return plan_read(state_, std::move(options)); }

Scan Dataset::take(std::vector<std::int64_t> rows, ReadOptions options) const {
  return plan_read(state_, std::move(options),
                   [rows = std::move(rows)](Query& query) { query.take(rows); });
}

Scan Dataset::take_live(std::vector<std::int64_t> rows, ReadOptions options) const {
  return plan_read(state_, std::move(options), [rows = std::move(rows)](Query& query) {
    query.take(rows);
    query.numbers_live_rows = true;
  });
}

Scan Dataset::take_at(std::vector<RowAddress> rows, ReadOptions options) const {
  return plan_read(state_, std::move(options),
                   [rows = std::move(rows)](Query& query) { query.take_at(rows); });
}

Scan Dataset::shuffled(const ShuffleOptions& shuffle, ReadOptions options) const {
  return plan_read(state_, std::move(options),
                   [shuffle](Query& query) { query.shuffle_by(shuffle); });
}

ScanReader::ScanReader(std::shared_ptr<Run> run) : run_(std::move(run)) {}

ScanReader::~ScanReader() {
  // An inherited run is left as it is: a thread of the parent may have held any of its locks.
  if (run_->inherited()) {
    static_cast<void>(new (std::nothrow) std::shared_ptr<Run>(std::move(run_)));
  } else {
    cancel();
  }
}

const Schema& ScanReader::schema() const { return run_->query().schema; }

std::optional<Batch> ScanReader::next() {
  if (!run_->blocks()) fail(ErrorKind::invalid_argument, "a reader from start_async cannot block");
  return run_->wait_for_next();
}

void ScanReader::next_async(Callback<std::optional<Batch>> done) {
  if (run_->blocks())
    fail(ErrorKind::invalid_argument, "next_async needs a reader from start_async");
  run_->next([call = run_->call(), done = std::move(done)](Result<std::optional<Batch>> result) {
    call.post([done, result = std::move(result)]() mutable { done(std::move(result)); });
  });
}

void ScanReader::cancel() {
  if (!run_->inherited()) run_->stop(Error(ErrorKind::cancelled, "the scan was cancelled"));
}

Stats ScanReader::stats() const { return run_->call().stats(); }

bool ScanReader::try_to_get_ready() { return run_->try_to_get_ready(); }

Scan::Scan(std::shared_ptr<Plan> plan) : plan_(std::move(plan)) {}

const Schema& Scan::schema() const { return plan_->query->schema; }

std::unique_ptr<ScanReader> Scan::start() const {
  return start_run(*plan_, plan_->query, std::make_shared<Loop>());
}

std::unique_ptr<ScanReader> Scan::start_async(std::shared_ptr<Executor> caller) const {
  return start_run(*plan_, plan_->query, nullptr, std::move(caller));
}

std::vector<Batch> Scan::collect() const {
  std::vector<Batch> batches;
  const std::unique_ptr<ScanReader> reader = start();
  while (std::optional<Batch> batch = reader->next()) batches.push_back(std::move(*batch));
  return batches;
}

std::int64_t Scan::count() const {
  const auto query = std::make_shared<const Query>(plan_->query->without_columns());
  const std::unique_ptr<ScanReader> reader = start_run(*plan_, query, std::make_shared<Loop>());
  while (reader->next()) {
  }
  return static_cast<std::int64_t>(reader->stats().rows);
}

std::optional<std::string> Scan::cursor() const {
  if (!plan_->query->ordering)
    fail(ErrorKind::invalid_argument, "only a read with order_by has a cursor");
  const std::optional<std::string> cursor = plan_->runs->cursor.load();
  if (!cursor)
    fail(ErrorKind::invalid_argument, "a scan has a cursor once all its rows have been read");
  return cursor->empty() ? std::nullopt : cursor;
}

const std::vector<std::string>& Scan::notes() const { return plan_->query->notes; }

Scan Scan::with_pandas_index(Purpose purpose) const {
  std::optional<Query> query = plan_->query->with_pandas_index(purpose);
  if (!query) return *this;
  const auto plan = std::make_shared<Plan>(std::move(*query));
  plan->runs = plan_->runs;
  return Scan(plan);
}

Stats Scan::stats() const {
  const Plan::Record run = plan_->runs->last.load();
  return run.call ? run.call->stats() : Stats();
}

std::string Scan::explain() const {
  const Plan::Record run = plan_->runs->last.load();
  return run.explanation ? run.explanation->text(run.call->stats()) : "";
}

}  // namespace marquet
