#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

/// The calls into a `BlockingSource` that one `read` or `read_tail` needs.
struct Job {
  /// Calls the source, unless `call` has ended, and returns what reports the outcome.
  using Step = std::function<std::function<void()>(std::size_t)>;

  Call call;
  std::size_t steps;
  Step step;
  std::atomic<std::size_t> next = 0;
};

// A connection is taken only by a task that is already running, never by one that is queued: the
// loop of a caller who has stopped pulling runs nothing, and would hold it for ever.
class AdaptedSource final : public Source, public std::enable_shared_from_this<AdaptedSource> {
 public:
  AdaptedSource(std::shared_ptr<BlockingSource> source, BlockingSourceOptions options)
      : source_(std::move(source)), options_(std::move(options)) {
    options_.cost.connections = std::max<std::size_t>(options_.cost.connections, 1);
  }

  std::string name() const override { return options_.name; }
  CostModel cost() const override { return options_.cost; }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    start(call, 1, [this, length, call, done = std::move(done)](std::size_t) {
      Result<Tail> tail = attempt_on(options_.name, [&] {
        call.check();
        const std::uint64_t size = source_->byte_length();
        const std::uint64_t wanted = length == tail_bytes() ? short_tail_bytes(size) : length;
        return Tail{read_exactly(tail_range(wanted, size), call), size};
      });
      return [&done, tail = std::move(tail)]() mutable { done(std::move(tail)); };
    });
  }

  void read(std::vector<ByteRange> ranges, const std::string& /*version*/, const Call& call,
            RangeCallback done) override {
    const std::size_t count = ranges.size();
    start(call, count,
          [this, call, ranges = std::move(ranges), done = std::move(done)](std::size_t index) {
            Result<Buffer> bytes =
                attempt_on(options_.name, [&] { return read_exactly(ranges[index], call); });
            return [&done, index, bytes = std::move(bytes)]() mutable {
              done(index, std::move(bytes));
            };
          });
  }

 private:
  Buffer read_exactly(const ByteRange& range, const Call& call) {
    call.check();
    if (range.length == 0) return {};
    const auto began = Call::Clock::now();
    Buffer bytes = source_->read_range(range.offset, range.length);
    call.time_request(began);
    if (bytes.size() != range.length) {
      fail(ErrorKind::io, "read_range({}, {}) gave {} bytes", range.offset, range.length,
           bytes.size());
    }
    return bytes;
  }

  void start(const Call& call, std::size_t steps, Job::Step step) {
    const std::shared_ptr<Job> job(new Job{call, steps, std::move(step)});
    const std::size_t tasks = std::min(steps, options_.cost.connections);
    for (std::size_t task = 0; task < tasks; ++task) schedule(job);
  }

  void schedule(const std::shared_ptr<Job>& job) {
    auto task = [self = shared_from_this(), job] { self->run(job); };
    if (options_.bound_to_caller) {
      job->call.post_to_caller(std::move(task));
    } else {
      job->call.keep_on_caller(false);
      job->call.post(std::move(task));
    }
  }

  void run(const std::shared_ptr<Job>& job) {
    if (job->call.cancelled()) {
      for (std::size_t index = job->next++; index < job->steps; index = job->next++) {
        job->step(index)();
      }
      wake_waiting(0);  // This task may have been woken for a connection that it leaves free.
      return;
    }
    if (!take_connection_or_wait(job)) return;
    const std::size_t index = job->next++;
    const std::function<void()> report = index < job->steps ? job->step(index) : nullptr;
    wake_waiting(1);
    if (job->next < job->steps) schedule(job);
    if (report) report();
  }

  bool take_connection_or_wait(const std::shared_ptr<Job>& job) {
    const std::lock_guard lock(mutex_);
    // Calls that other threads were making at a fork never end in the child.
    if (std::exchange(process_, {}).inherited()) busy_ = 0;
    if (busy_ < options_.cost.connections) {
      ++busy_;
      return true;
    }
    waiting_.push_back(job);
    return false;
  }

  void wake_waiting(std::size_t connections_freed) {
    std::deque<std::shared_ptr<Job>> woken;
    {
      const std::lock_guard lock(mutex_);
      busy_ -= std::min(busy_, connections_freed);
      if (waiting_.empty() || busy_ == options_.cost.connections) return;
      if (options_.bound_to_caller) {
        woken.swap(waiting_);  // Any of their loops may be idle.
      } else {
        woken.push_back(std::move(waiting_.front()));
        waiting_.pop_front();
      }
    }
    for (const auto& job : woken) schedule(job);
  }

  const std::shared_ptr<BlockingSource> source_;
  BlockingSourceOptions options_;

  std::mutex mutex_;
  ProcessMark process_;
  std::size_t busy_ = 0;
  std::deque<std::shared_ptr<Job>> waiting_;
};

}  // namespace

std::shared_ptr<Source> adapt_source(std::shared_ptr<BlockingSource> source,
                                     BlockingSourceOptions options) {
  return std::make_shared<AdaptedSource>(std::move(source), std::move(options));
}

}  // namespace marquet
