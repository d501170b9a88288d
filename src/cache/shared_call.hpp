#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "marquet/call.hpp"

namespace marquet {

/// The call that one fetch for several callers runs on. It belongs to none of them: it is cancelled
/// when the last one leaves, and work that is bound to the caller runs on whichever of them waits
/// for it first. So a caller that leaves or stalls holds up no other. Safe from any thread.
class SharedCall final : public std::enable_shared_from_this<SharedCall> {
  struct Member {
    Call call;
    bool same_means;
  };

 public:
  /// One caller's part in the call, until this is destroyed or that caller is cancelled.
  class Seat : public std::enable_shared_from_this<Seat> {
   public:
    Seat(std::shared_ptr<SharedCall> shared, std::list<Member>::iterator member);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { leave(); }

    /// Starts to watch for cancellation and to run bound work. Call it once, holding no lock.
    void attend();

   private:
    void leave();

    const std::shared_ptr<SharedCall> shared_;
    const std::list<Member>::iterator member_;
    const Member self_;
    std::shared_ptr<void> on_cancel_;
    bool left_ = false;  // Under the shared call's mutex.
  };

  /// Runs within the time limit of `sponsor` and at its expense. `means` stands for the source or
  /// store that it reads from, whose bound work only callers with the same one may run.
  static std::shared_ptr<SharedCall> create(const Call& sponsor, const void* means);

  const Call& call() const noexcept { return *call_; }

  /// Null if this call cannot serve that caller. Runs nobody's code, so a lock may be held.
  std::shared_ptr<Seat> join(const Call& caller, const void* means);

  /// Counts on the sponsor what has been counted here since the last time.
  void settle();

 private:
  class Relay;

  SharedCall(Call sponsor, const void* means) : sponsor_(std::move(sponsor)), means_(means) {}
  void post_bound(std::function<void()> task);
  void offer_task(const Call& caller);
  void cancel();

  const Call sponsor_;
  const void* const means_;
  std::optional<Call> call_;

  std::mutex mutex_;
  std::list<Member> members_;
  std::list<std::function<void()>> bound_tasks_;
  bool is_bound_ = false;
  bool closed_ = false;
  Stats settled_;
};

}  // namespace marquet
