#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/async/join.hpp"
#include "base/async/stop_scope.hpp"
#include "base/fail.hpp"
#include "scan/explanation.hpp"
#include "scan/query.hpp"

namespace marquet {

// How a scan runs.
//
//   finder -> FileQueue -> Pipeline -> output stages -> Driver -> consumer
//             (open, plan) (windows,    (check, reorder,
//                           pieces)      cut into batches)
//
// A run is a chain of stages. Each starts asynchronous work when it is advanced, and that work
// brings its result back as an event. The driver passes every event through one strand and then
// advances the chain, so stages need no locks. After the run's end, events are dropped unrun and
// nothing that is bound to the caller is called. Planning splits is the same, with no pipeline.

/// Brings what an asynchronous step found back to the strand. The event may throw to fail the run.
/// Every step holds a copy, so copying takes no allocation.
class Resume {
 public:
  using Event = std::function<void()>;

  Resume() = default;
  explicit Resume(std::function<void(Event)> deliver)
      : deliver_(std::make_shared<const std::function<void(Event)>>(std::move(deliver))) {}

  void operator()(Event event) const { (*deliver_)(std::move(event)); }

 private:
  std::shared_ptr<const std::function<void(Event)>> deliver_;
};

/// What the stages of one run share.
struct RunContext {
  std::shared_ptr<const Query> query;
  Call call;
  std::shared_ptr<Explanation> explanation;  ///< May be null.
  Resume resume;
  std::shared_ptr<Scan::Plan::Runs> runs;

  /// Called on the strand when a file's planner `has_to_search`. It may say false to hold the
  /// search back, and call `go_on` later. May be null.
  std::function<bool(std::function<void()> go_on)> on_search;
};

/// Gives items in order. Only for use on the run's strand.
template <typename Item>
class Stage {
 public:
  virtual ~Stage() = default;

  /// Starts whatever it can.
  virtual void advance() = 0;

  /// The next item, if it is ready. Taking it may make room, so `advance` follows.
  virtual std::optional<Item> pop() = 0;

  virtual bool finished() const = 0;
};

/// Connects the last stage of a run to its consumer. It must be held by a `shared_ptr`.
template <typename Item>
class Driver : public std::enable_shared_from_this<Driver<Item>> {
 public:
  using Next = Callback<std::optional<Item>>;
  using MakeStages = std::unique_ptr<Stage<Item>>(const RunContext&);

  /// With `loop`, for a consumer that blocks. Otherwise what is bound to it runs on `caller`.
  Driver(std::shared_ptr<const Query> query, std::shared_ptr<Loop> loop,
         std::shared_ptr<Executor> caller = nullptr)
      : query_(std::move(query)),
        loop_(std::move(loop)),
        call_({query_->dataset->options.runtime, loop_ ? loop_ : std::move(caller),
               query_->options.timeout}) {}

  /// For a run that is a step of another operation, whose counters and time it shares.
  Driver(std::shared_ptr<const Query> query, const Call& outer)
      : query_(std::move(query)), call_(outer.branch()) {}

  /// Makes it the last run of `plan`. Nothing happens until an item is asked for.
  void start(Scan::Plan& plan, MakeStages* make_stages) {
    const std::optional<Stats>& opening = query_->dataset->options.opening;
    if (opening) call_ = call_.continuing(*opening);
    const auto explanation = query_->options.explain ? std::make_shared<Explanation>() : nullptr;
    if (explanation && opening) explanation->opened(*opening);
    plan.runs->last.store({call_, explanation});
    const Resume resume([weak = this->weak_from_this()](Resume::Event event) {
      if (const std::shared_ptr<Driver> self = weak.lock()) {
        self->strand_.run([self, event = std::move(event)] { self->step(event); });
      }
    });
    stages_ = make_stages({query_, call_, explanation, resume, plan.runs});
  }

  const Query& query() const { return *query_; }
  const Call& call() const { return call_; }
  bool blocks() const { return loop_ != nullptr; }
  /// Whether this is the child of a `fork` that came after the run began. Its threads are gone.
  bool inherited() const { return process_.inherited(); }

  /// Calls `done` on the strand, with the next item or with nothing at the end.
  void next(Next done) {
    if (inherited()) {
      fail(ErrorKind::closed, "a scan that began before a fork cannot go on after it");
    }
    strand_.run([self = this->shared_from_this(), done = std::move(done)] {
      if (self->waiting_)
        return done(Error(ErrorKind::invalid_argument, "a batch is already awaited"));
      self->waiting_ = done;
      self->step([] {});
    });
  }

  /// As `ScanReader::try_to_get_ready`.
  bool try_to_get_ready() {
    if (inherited() || !call_.keeps_only_own_work_on_caller()) return false;
    if (!asked_) asked_ = ask();
    const MemoryScope memory(call_.runtime().memory);
    loop_->run_while([this] { return !asked_->ready && call_.keeps_only_own_work_on_caller(); });
    return asked_->ready;
  }

  std::optional<Item> wait_for_next() {
    const std::shared_ptr<Outcome> outcome =
        asked_ && !inherited() ? std::exchange(asked_, nullptr) : ask();
    try {
      const MemoryScope memory(call_.runtime().memory);
      InterruptScope::poll();
      loop_->run_until([&] { return outcome->ready.load(); }, call_.deadline());
    } catch (...) {
      const Error error = Error::current();
      const std::optional<File>& file = query_->dataset->single_file;
      const bool named = file && error.kind() == ErrorKind::timeout;
      stop(named ? error.within(file->name()) : error);
      if (named) throw error.within(file->name());
      throw;
    }
    return std::move(*outcome->result).value();
  }

  /// Ends the run with `error`, unless it has ended.
  void stop(const Error& error) {
    strand_.run([self = this->shared_from_this(), error] { self->end(error); });
    call_.cancel();
  }

 private:
  struct Outcome {
    std::optional<Result<std::optional<Item>>> result;
    std::atomic<bool> ready = false;
  };

  std::shared_ptr<Outcome> ask() {
    auto outcome = std::make_shared<Outcome>();
    next([outcome, loop = loop_](Result<std::optional<Item>> result) {
      outcome->result.emplace(std::move(result));
      outcome->ready = true;
      loop->wake();
    });
    return outcome;
  }

  void step(const std::function<void()>& event) {
    if (!stages_) return end(error_);
    const MemoryScope memory(call_.runtime().memory);
    std::optional<Item> item;
    const auto advance = [&] {
      const StopScope stoppable(call_);
      event();
      call_.check();
      stages_->advance();
      if (waiting_ && (item = stages_->pop())) stages_->advance();
    };
    const std::optional<Error> error = failure_of(std::cref(advance));
    if (error || (!item && stages_->finished())) return end(error);
    if (item) std::exchange(waiting_, nullptr)(std::move(item));
  }

  /// Only the first end counts. Each tells whoever waits.
  void end(const std::optional<Error>& error) {
    if (stages_) {
      error_ = error;
      call_.cancel();
      stages_.reset();
      if (loop_) loop_->close(call_.runtime().executor);
    }
    const Next done = std::exchange(waiting_, nullptr);
    if (done) done(error_ ? Result<std::optional<Item>>(*error_) : std::optional<Item>());
  }

  const std::shared_ptr<const Query> query_;
  const std::shared_ptr<Loop> loop_;
  Call call_;
  const ProcessMark process_;
  std::shared_ptr<Outcome> asked_;  // Of a consumer that blocks, until it takes the item.

  Strand strand_;
  std::unique_ptr<Stage<Item>> stages_;  // Null once the run has ended.
  Next waiting_;
  std::optional<Error> error_;
};

}  // namespace marquet
