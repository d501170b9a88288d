#pragma once

#include <atomic>
#include <coroutine>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "marquet/open.hpp"

// `co_await` for opening and reading, in a coroutine of any type.
//
//   auto opening = marquet::opening("s3://logs/day.parquet", {.cache = cache});
//   const marquet::File file = co_await opening;
//   const marquet::Scan scan = file.read({.where = "id = 7"});
//   const auto reader = scan.start_async();
//   while (const auto batch = co_await marquet::next_batch(*reader)) use(*batch);
namespace marquet {

/// Runs an asynchronous operation when it is awaited, which may be done once, and gives its value
/// or throws its `Error`. The coroutine must not be destroyed while it waits: cancel instead.
template <typename T>
class Awaiter {
 public:
  using Start = std::function<void(Callback<T>)>;

  /// With no `resume_on`, the coroutine goes on inside the operation's callback, and so must not
  /// block before its next `co_await`.
  explicit Awaiter(Start start, std::shared_ptr<Executor> resume_on = nullptr)
      : start_(std::move(start)), resume_on_(std::move(resume_on)) {}

  bool await_ready() const noexcept { return false; }

  bool await_suspend(std::coroutine_handle<> coroutine) {
    start_([this, coroutine, executor = resume_on_](Result<T> result) {
      result_.emplace(std::move(result));
      if (!other_is_done_.exchange(true)) return;
      if (executor) return executor->post([coroutine] { coroutine.resume(); });
      coroutine.resume();
    });
    // A result that came at once continues the coroutine here, so the stack does not grow.
    return !other_is_done_.exchange(true);
  }

  T await_resume() { return std::move(*result_).value(); }

 private:
  Start start_;
  std::shared_ptr<Executor> resume_on_;
  std::optional<Result<T>> result_;
  std::atomic<bool> other_is_done_ = false;
};

/// The next batch of a reader from `Scan::start_async`, or nothing at the end. `reader` must
/// outlive the `co_await`.
inline Awaiter<std::optional<Batch>> next_batch(ScanReader& reader,
                                                std::shared_ptr<Executor> resume_on = nullptr) {
  return Awaiter<std::optional<Batch>>(
      [&reader](Callback<std::optional<Batch>> done) { reader.next_async(std::move(done)); },
      std::move(resume_on));
}

/// A file or dataset that is opened by `co_await`, which may be done once. Its time limit runs
/// from when it is made.
template <typename T>
class Opening {
 public:
  using Start = std::function<void(const Call&, Callback<T>)>;

  Opening(const OpenOptions& options, Start start)
      : call_({.runtime = options.runtime, .timeout = options.timeout}), start_(std::move(start)) {}

  /// Where the coroutine goes on: see `Awaiter`.
  void resume_on(std::shared_ptr<Executor> executor) { resume_on_ = std::move(executor); }

  /// Safe from any thread. The `co_await` then throws `ErrorKind::cancelled`.
  void cancel() const { call_.cancel(); }

  Awaiter<T> operator co_await() & {
    return Awaiter<T>([this](Callback<T> done) { start_(call_, std::move(done)); }, resume_on_);
  }

  /// Give it a name first: g++ 12 destroys options written inside a `co_await` expression twice.
  void operator co_await() && = delete;

 private:
  Call call_;
  Start start_;
  std::shared_ptr<Executor> resume_on_;
};

/// Needs only `marquet::core`.
inline Opening<File> opening(std::shared_ptr<Source> source, const OpenOptions& options = {}) {
  return {options, [source = std::move(source), options](const Call& call, Callback<File> done) {
            File::open_async(source, options, call, std::move(done));
          }};
}

/// As `open_any`.
inline Opening<Opened> opening_any(std::vector<Location> locations,
                                   const OpenOptions& options = {}) {
  return {options, [all = std::move(locations), options](const Call& call, Callback<Opened> done) {
            open_any_async(all, options, call, std::move(done));
          }};
}

/// As `open`.
inline Opening<File> opening(const Location& location, const OpenOptions& options = {}) {
  if (location.source) return opening(location.source, options);
  return opening(store_for(location.path, location.storage)->open(location.path, {}), options);
}

}  // namespace marquet
