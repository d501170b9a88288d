#include "base/async/join.hpp"

#include <algorithm>
#include <utility>

#include "base/async/stop_scope.hpp"

namespace marquet {
namespace {

struct Steps : std::enable_shared_from_this<Steps> {
  explicit Steps(Call on) : call(std::move(on)) {}

  void start(std::size_t index) {
    call.post([self = shared_from_this(), index] {
      const Done ended = [self](std::optional<Error> failure) { self->end(std::move(failure)); };
      try {
        const StopScope stoppable(self->call);
        self->call.check();
        self->step(index, ended);
      } catch (...) {
        ended(Error::current());
      }
    });
  }

  void end(std::optional<Error> failure) {
    std::unique_lock lock(mutex);
    if (!error) error = std::move(failure);
    if (!error && next < count) {
      const std::size_t index = next++;
      lock.unlock();
      return start(index);
    }
    if (--running != 0) return;
    lock.unlock();
    std::exchange(done, nullptr)(std::move(error));
  }

  const Call call;
  std::function<void(std::size_t, const Done&)> step;
  Done done;
  std::size_t count = 0;

  std::mutex mutex;
  std::size_t next = 0;
  std::size_t running = 0;
  std::optional<Error> error;
};

}  // namespace

std::optional<Error> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (...) {
    return Error::current();
  }
}

Done then_here(Done failed, std::function<void()> next) {
  return [failed = std::move(failed), next = std::move(next)](std::optional<Error> error) {
    if (!error) error = failure_of(next);
    if (error) failed(std::move(error));
  };
}

Done then(const Call& call, Done failed, std::function<void()> next) {
  Done go_on = then_here(std::move(failed), [call, next = std::move(next)] {
    const StopScope stoppable(call);
    call.check();
    next();
  });
  return [call, go_on = std::move(go_on)](std::optional<Error> error) mutable {
    call.post([go_on = std::move(go_on), error = std::move(error)] { go_on(error); });
  };
}

Call after_every_round(const Call& call) {
  return call.continuing(
      {.rounds = std::max(call.stats().rounds + 1, call.round()) - call.round()});
}

void Join::arrive(std::optional<Error> error) {
  Done done;
  {
    const std::lock_guard lock(mutex_);
    if (--left_ == 0 || error) done.swap(done_);
  }
  if (done) done(std::move(error));
}

void for_each(const Call& call, std::size_t count, std::size_t at_once,
              std::function<void(std::size_t, const Done&)> step, Done done) {
  if (count == 0) return done(std::nullopt);
  const std::size_t first = std::min(count, at_once);
  const auto steps = std::make_shared<Steps>(call);
  steps->step = std::move(step);
  steps->done = std::move(done);
  steps->count = count;
  steps->next = steps->running = first;
  for (std::size_t index = 0; index < first; ++index) steps->start(index);
}

void run_jobs(const Call& call, std::size_t count, std::function<void(std::size_t)> job,
              Done done) {
  auto step = [job = std::move(job)](std::size_t index, const Done& ended) {
    job(index);
    ended(std::nullopt);
  };
  for_each(call, count, count, std::move(step), std::move(done));
}

void Strand::run(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (running_) return;
  running_ = true;
  while (!tasks_.empty()) {
    task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
  running_ = false;
}

}  // namespace marquet
