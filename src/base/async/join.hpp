#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "marquet/call.hpp"
#include "marquet/loop.hpp"

namespace marquet {

// How asynchronous steps follow one another and meet.
//
// A step ends by calling its callback exactly once, on any thread. `then` brings the next step to
// the executor and turns what it throws into an error. There are two ways to wait for several:
// a `Join` reports the first error at once, so its parts must own what they use; `for_each` waits
// for the parts that have begun, so they may borrow from whoever its `done` keeps alive.

/// How a step without a value ends: with nothing, or with its error.
using Done = std::function<void(std::optional<Error>)>;

/// The error that `work` throws, if any.
std::optional<Error> failure_of(const std::function<void()>& work);

/// For where only an error can end a step: it goes to `done`.
template <typename T>
Done failing(Callback<T> done) {
  return [done = std::move(done)](std::optional<Error> error) { done(std::move(*error)); };
}

/// Goes on with `next` on the same thread. An error that comes, or that `next` throws, goes to
/// `failed`. Otherwise `next` sees to it that the work ends.
Done then_here(Done failed, std::function<void()> next);

/// Likewise on the executor, unless `call` has been cancelled or has run out of time.
Done then(const Call& call, Done failed, std::function<void()> next);

/// The call for requests that had to wait for all that the operation has made so far.
Call after_every_round(const Call& call);

/// Likewise after a step that gives a value.
template <typename T>
Callback<T> then(const Call& call, Done failed, std::function<void(T)> use) {
  return [call, failed = std::move(failed), use = std::move(use)](Result<T> result) {
    if (!result.ok()) return then(call, failed, std::function<void()>())(result.error());
    const auto value = std::make_shared<T>(std::move(result).value());
    then(call, failed, [use, value] { use(std::move(*value)); })(std::nullopt);
  };
}

/// Calls `done` once: at the first error, or when `count` parts have arrived, which must be at
/// least one. Safe from any thread.
class Join {
 public:
  Join(std::size_t count, Done done) : left_(count), done_(std::move(done)) {}

  void arrive(std::optional<Error> error = std::nullopt);

 private:
  std::mutex mutex_;
  std::size_t left_;
  Done done_;
};

/// A `Join` whose parts each bring a value.
template <typename T>
class JoinOf {
 public:
  JoinOf(std::size_t count, Callback<std::vector<T>> done)
      : values_(count), join_(count, [this, done = std::move(done)](std::optional<Error> error) {
          if (error) return done(std::move(*error));
          done(std::move(values_));
        }) {}

  void arrive(std::size_t part, Result<T> value) {
    if (!value.ok()) return fail(value.error());
    values_[part] = std::move(value).value();
    join_.arrive();
  }

  /// May come any number of times, and beside a part's own arrival.
  void fail(const Error& error) { join_.arrive(error); }

 private:
  std::vector<T> values_;
  Join join_;
};

/// As many as an object store's connections, by default.
inline constexpr std::size_t requests_at_once = 64;

/// Starts `step` on the executor for each index below `count`, with at most `at_once` unfinished. A
/// step either calls its `Done` or throws. After a failure no more are started, and `done` gets the
/// first error once the others have ended.
void for_each(const Call& call, std::size_t count, std::size_t at_once,
              std::function<void(std::size_t, const Done&)> step, Done done);

/// `for_each` for jobs that only compute.
void run_jobs(const Call& call, std::size_t count, std::function<void(std::size_t)> job, Done done);

/// `for_each` for requests, from a caller that blocks for all their results.
template <typename T>
std::vector<T> wait_for_each(std::size_t count, const Runtime& runtime,
                             std::function<void(std::size_t, const Call&, Callback<T>)> start) {
  const auto run = [&](const Call& call, Callback<std::vector<T>> done) {
    const auto results = std::make_shared<std::vector<T>>(count);
    const auto step = [start, results, call](std::size_t index, const Done& ended) {
      start(index, call, [results, index, ended](Result<T> result) {
        ended(failure_of([&] { (*results)[index] = std::move(result).value(); }));
      });
    };
    for_each(call, count, requests_at_once, step,
             then_here(failing(done), [results, done] { done(std::move(*results)); }));
  };
  return wait_for<std::vector<T>>(run, {.runtime = runtime});
}

/// Runs tasks one at a time and in order, on the threads that bring them, with no lock held. A task
/// that arrives while another runs is left for that one's thread. Tasks do not throw.
class Strand {
 public:
  void run(std::function<void()> task);

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  bool running_ = false;
};

}  // namespace marquet
