#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "marquet/call.hpp"

namespace marquet {

/// While it lives, blocking calls on this thread run `check` about every 50 ms. It throws to
/// interrupt them: this is how Ctrl-C reaches a stalled read. Scopes nest, and each must end on the
/// thread that began it.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> check);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Runs this thread's check if there is one and it is due. Cheap enough to call once a batch.
  static void poll();

 private:
  std::function<void()> check_;
  Call::Clock::time_point due_;
  InterruptScope* previous_;
};

/// The caller's loop: an executor whose tasks run on whichever thread waits in `run_until`. One
/// thread waits at a time, and any may post.
class Loop final : public Executor {
 public:
  Loop();
  ~Loop() override;

  void post(std::function<void()> task) override;
  std::size_t concurrency() const override { return 1; }

  /// Runs tasks until `done()`, which is asked again after each task and each `wake`. Throws if it
  /// is interrupted or `deadline` passes.
  void run_until(const std::function<bool()>& done,
                 std::optional<Call::Clock::time_point> deadline = std::nullopt);

  /// Makes `run_until` ask again. Safe from any thread.
  void wake();

  /// Says that nobody will wait again. Tasks that are left or come later run on `executor`, so that
  /// they can report that their call was cancelled; cancel it first.
  void close(std::shared_ptr<Executor> executor);

  // Internal: not part of the interface.
  /// Runs the tasks that are there, and never waits. `may_run` is asked once each is in sight.
  void run_while(const std::function<bool()>& may_run);

 private:
  struct Queue;
  std::unique_ptr<Queue> queue_;
};

/// Starts an asynchronous operation and waits for it on a loop of its own. If the wait is
/// interrupted, the operation is cancelled and left to end by itself, so it must own what it uses.
template <typename T>
T wait_for(const std::function<void(const Call&, Callback<T>)>& start, CallOptions options = {}) {
  struct Outcome {
    std::optional<Result<T>> result;
    std::atomic<bool> ready = false;
  };
  const auto loop = std::make_shared<Loop>();
  const auto outcome = std::make_shared<Outcome>();
  options.caller = loop;
  const Call call(std::move(options));
  try {
    const MemoryScope memory(call.runtime().memory);
    start(call, [loop, outcome](Result<T> result) {
      outcome->result.emplace(std::move(result));
      outcome->ready = true;
      loop->wake();
    });
    loop->run_until([&] { return outcome->ready.load(); }, call.deadline());
  } catch (...) {
    call.cancel();
    loop->close(call.runtime().executor);
    throw;
  }
  call.cancel();  // Stops what a failure left running beside it.
  loop->close(call.runtime().executor);
  return std::move(*outcome->result).value();
}

}  // namespace marquet
