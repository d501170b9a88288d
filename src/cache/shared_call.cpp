#include "cache/shared_call.hpp"

#include <algorithm>
#include <vector>

namespace marquet {

/// The shared call's "caller". It does not own the shared call, which owns it.
class SharedCall::Relay final : public Executor {
 public:
  Relay(std::weak_ptr<SharedCall> shared, std::shared_ptr<Executor> executor)
      : shared_(std::move(shared)), executor_(std::move(executor)) {}

  void post(std::function<void()> task) override {
    if (const auto shared = shared_.lock()) return shared->post_bound(std::move(task));
    executor_->post(std::move(task));  // All have left, so the call is cancelled.
  }
  std::size_t concurrency() const override { return 1; }

 private:
  std::weak_ptr<SharedCall> shared_;
  std::shared_ptr<Executor> executor_;
};

std::shared_ptr<SharedCall> SharedCall::create(const Call& sponsor, const void* means) {
  const std::shared_ptr<SharedCall> shared(new SharedCall(sponsor, means));
  CallOptions options{.runtime = sponsor.runtime(),
                      .caller = std::make_shared<Relay>(shared, sponsor.runtime().executor),
                      .is_part = true};
  if (const auto deadline = sponsor.deadline()) {
    options.timeout = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Call::Clock::now());
  }
  shared->call_.emplace(std::move(options));
  return shared;
}

std::shared_ptr<SharedCall::Seat> SharedCall::join(const Call& caller, const void* means) {
  // Only the source keeps time, so a caller could not be told that an earlier limit had passed.
  constexpr auto never = Call::Clock::time_point::max();
  if (caller.deadline().value_or(never) < sponsor_.deadline().value_or(never)) return nullptr;
  // Another runtime's threads and memory may be gone once their own caller has left.
  const Runtime& runtime = sponsor_.runtime();
  if (caller.runtime().executor != runtime.executor || caller.runtime().memory != runtime.memory) {
    return nullptr;
  }
  const std::lock_guard lock(mutex_);
  if (closed_ || (is_bound_ && means != means_)) return nullptr;
  const auto member = members_.insert(members_.end(), {caller, means == means_});
  return std::make_shared<Seat>(shared_from_this(), member);
}

void SharedCall::settle() {
  const std::lock_guard lock(mutex_);
  const Stats now = call_->stats();
  Stats fresh;
  for (const auto& [name, counter] : Stats::counters())
    fresh.*counter = now.*counter - settled_.*counter;
  fresh.rounds = now.rounds;
  sponsor_.count_part(fresh);
  settled_ = now;
}

void SharedCall::post_bound(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  is_bound_ = true;
  bound_tasks_.push_back(std::move(task));
  const std::vector<Member> members(members_.begin(), members_.end());
  const bool closed = closed_;
  lock.unlock();
  // A caller with a source of its own may not run this one, nor depend on whoever does. Then all
  // fetch for themselves.
  const bool all_can_run =
      std::all_of(members.begin(), members.end(), [](const Member& m) { return m.same_means; });
  if (closed || !all_can_run) return cancel();
  for (const Member& member : members) offer_task(member.call);
}

void SharedCall::offer_task(const Call& caller) {
  caller.post_to_caller([self = shared_from_this(), caller] {
    // A caller that has left hands its tasks to the executor, where bound work must not run.
    if (caller.cancelled()) return;
    std::unique_lock lock(self->mutex_);
    if (self->bound_tasks_.empty()) return;
    const std::function<void()> task = std::move(self->bound_tasks_.front());
    self->bound_tasks_.pop_front();
    lock.unlock();
    task();
  });
}

// Bound tasks may then run anywhere, as all they do is report the cancellation.
void SharedCall::cancel() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  std::list<std::function<void()>> tasks = std::exchange(bound_tasks_, {});
  lock.unlock();
  call_->cancel();
  for (std::function<void()>& task : tasks) call_->post(std::move(task));
}

SharedCall::Seat::Seat(std::shared_ptr<SharedCall> shared, std::list<Member>::iterator member)
    : shared_(std::move(shared)), member_(member), self_(*member) {}

void SharedCall::Seat::attend() {
  on_cancel_ = self_.call.on_cancel([weak = weak_from_this()] {
    if (const auto seat = weak.lock()) seat->leave();
  });
  std::unique_lock lock(shared_->mutex_);
  const std::size_t waiting = self_.same_means ? shared_->bound_tasks_.size() : 0;
  lock.unlock();
  for (std::size_t i = 0; i < waiting; ++i) shared_->offer_task(self_.call);
}

void SharedCall::Seat::leave() {
  std::unique_lock lock(shared_->mutex_);
  if (std::exchange(left_, true)) return;
  shared_->members_.erase(member_);
  if (!shared_->members_.empty()) return;
  shared_->closed_ = true;
  lock.unlock();
  shared_->cancel();
}

}  // namespace marquet
