#include "marquet/call.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "base/block_pool.hpp"

namespace marquet {
namespace {

constexpr std::array<std::pair<std::string_view, Stats::Counter>, 13> named_counters = {{
    {"rows", &Stats::rows},
    {"requests", &Stats::requests},
    {"rounds", &Stats::rounds},
    {"bytes_fetched", &Stats::bytes_fetched},
    {"file_bytes", &Stats::file_bytes},
    {"row_groups_read", &Stats::row_groups_read},
    {"row_groups_total", &Stats::row_groups_total},
    {"pages_read", &Stats::pages_read},
    {"pages_decompressed", &Stats::pages_decompressed},
    {"cache_hits", &Stats::cache_hits},
    {"retries", &Stats::retries},
    {"hedges", &Stats::hedges},
    {"files_unindexed", &Stats::files_unindexed},
}};

std::function<void()> in_scope(MemoryResource* memory, std::function<void()> task) {
  if (memory == nullptr) return task;
  return [memory, task = std::move(task)] {
    const MemoryScope scope(memory);
    task();
  };
}

}  // namespace

std::span<const std::pair<std::string_view, Stats::Counter>> Stats::counters() {
  return named_counters;
}

Metrics Meter::metrics() const {
  Metrics now{.request_seconds = std::atomic_ref(metrics_.request_seconds)};
  for (const auto& [name, counter] : named_counters)
    now.totals.*counter = std::atomic_ref(metrics_.totals.*counter);
  // Here each bucket has only its own requests.
  std::uint64_t so_far = 0;
  for (std::size_t bucket = 0; bucket < now.requests_within.size(); ++bucket)
    now.requests_within[bucket] = so_far += std::atomic_ref(metrics_.requests_within[bucket]);
  return now;
}

struct Call::Shared {
  Runtime runtime;
  std::shared_ptr<Executor> caller;
  std::optional<Clock::time_point> deadline;
  Stats stats;             // Only through `counter`.
  Meter* meter = nullptr;  // Null if it is not to be told of the counts.
  std::atomic<bool> keeps_on_caller = false;
  std::atomic<bool> has_bound_work = false;

  std::atomic<bool> cancelled = false;
  std::mutex mutex;
  std::list<std::function<void()>> handlers;

  // Of a branch: the call that keeps its counters, and its place among that one's handlers.
  std::shared_ptr<Shared> trunk;
  std::shared_ptr<void> follows_trunk;

  std::atomic_ref<std::uint64_t> counter(Stats::Counter member) {
    return std::atomic_ref(root().stats.*member);
  }

  Shared& root() { return trunk ? trunk->root() : *this; }

  /// Totals never go back, as a count may when work is thrown away.
  void meter_count(Stats::Counter member, std::uint64_t amount) {
    Meter* const told = root().meter;
    if (told == nullptr || static_cast<std::int64_t>(amount) <= 0) return;
    std::atomic_ref(told->metrics_.totals.*member).fetch_add(amount, std::memory_order_relaxed);
  }

  /// Gives how many rounds that adds.
  std::uint64_t reach_round(std::uint64_t number) {
    const auto rounds = counter(&Stats::rounds);
    std::uint64_t seen = rounds.load();
    while (seen < number && !rounds.compare_exchange_weak(seen, number)) {
    }
    return number - std::min(seen, number);
  }
};

struct Call::Round {
  std::uint64_t number = 1;
  std::atomic<bool> used = false;
};

Call::Call(CallOptions options) : Call(std::make_shared<Shared>(), 1) {
  if (!options.runtime.executor) options.runtime.executor = default_executor();
  shared_->caller = options.caller ? std::move(options.caller) : options.runtime.executor;
  shared_->runtime = std::move(options.runtime);
  if (!options.is_part) shared_->meter = shared_->runtime.meter.get();
  constexpr std::chrono::milliseconds forever = std::chrono::years(100);
  if (options.timeout) shared_->deadline = Clock::now() + std::min(*options.timeout, forever);
}

Call::Call(std::shared_ptr<Shared> shared, std::uint64_t round)
    : shared_(std::move(shared)), round_(std::make_shared<Round>()) {
  round_->number = round;
}

const Runtime& Call::runtime() const { return shared_->runtime; }

void Call::post(std::function<void()> task) const {
  Executor& executor =
      shared_->root().keeps_on_caller ? *shared_->caller : *shared_->runtime.executor;
  executor.post(in_scope(shared_->runtime.memory, std::move(task)));
}

void Call::post_to_caller(std::function<void()> task) const {
  shared_->root().has_bound_work = true;
  shared_->caller->post(in_scope(shared_->runtime.memory, std::move(task)));
}

void Call::keep_on_caller(bool is_on) const noexcept { shared_->root().keeps_on_caller = is_on; }

bool Call::keeps_only_own_work_on_caller() const noexcept {
  return shared_->root().keeps_on_caller && !shared_->root().has_bound_work;
}

void Call::cancel() const {
  // A handler may drop the last other reference to this call.
  const std::shared_ptr<Shared> shared = shared_;
  std::list<std::function<void()>> handlers;
  {
    const std::lock_guard lock(shared->mutex);
    shared->cancelled = true;
    handlers.swap(shared->handlers);
  }
  for (const auto& handler : handlers) handler();
}

bool Call::cancelled() const noexcept { return shared_->cancelled; }

std::optional<Call::Clock::time_point> Call::deadline() const noexcept { return shared_->deadline; }

void Call::check() const {
  if (shared_->deadline && Clock::now() >= *shared_->deadline) {
    throw Error(ErrorKind::timeout, "the time limit has passed", true);
  }
  if (cancelled()) throw Error(ErrorKind::cancelled, "cancelled");
  if (is_out_of_memory()) throw Error(ErrorKind::out_of_memory, "out of memory");
}

std::shared_ptr<void> Call::on_cancel(std::function<void()> handler) const {
  std::unique_lock lock(shared_->mutex);
  if (cancelled()) {
    lock.unlock();
    handler();
    return nullptr;
  }
  const auto place = shared_->handlers.insert(shared_->handlers.end(), std::move(handler));
  lock.unlock();
  return {shared_.get(), [shared = shared_, place](void*) {
            std::list<std::function<void()>> removed;  // Destroyed outside the lock.
            const std::lock_guard relock(shared->mutex);
            if (!shared->cancelled) removed.splice(removed.end(), shared->handlers, place);
          }};
}

void Call::count(Stats::Counter counter, std::uint64_t amount) const noexcept {
  shared_->counter(counter).fetch_add(amount, std::memory_order_relaxed);
  shared_->meter_count(counter, amount);
}

void Call::count_requests(std::uint64_t requests, std::uint64_t bytes) const noexcept {
  count(&Stats::requests, requests);
  count(&Stats::bytes_fetched, bytes);
  if (requests == 0) return;
  round_->used = true;
  shared_->meter_count(&Stats::rounds, shared_->reach_round(round_->number));
}

void Call::count_part(const Stats& part) const noexcept {
  for (const auto& [name, counter] : named_counters) {
    if (counter != &Stats::rounds && part.*counter != 0) count(counter, part.*counter);
  }
  if (part.requests == 0) return;
  round_->used = true;
  shared_->meter_count(&Stats::rounds, shared_->reach_round(round_->number - 1 + part.rounds));
}

void Call::time_request(Clock::time_point began) const noexcept {
  Meter* const meter = shared_->runtime.meter.get();
  if (meter == nullptr) return;
  const double seconds = std::chrono::duration<double>(Clock::now() - began).count();
  const auto& ends = Metrics::bucket_seconds;
  const auto bucket =
      static_cast<std::size_t>(std::ranges::lower_bound(ends, seconds) - ends.begin());
  ++std::atomic_ref(meter->metrics_.requests_within[bucket]);
  std::atomic_ref(meter->metrics_.request_seconds) += seconds;
}

void Call::log(std::string line) const {
  const std::shared_ptr<Meter>& meter = shared_->runtime.meter;
  if (!meter || !meter->log_) return;
  shared_->runtime.executor->post([meter, line = std::move(line)] {
    attempt([&] {
      meter->log_(line);
      return true;
    });
  });
}

Call Call::next_round() const { return {shared_, round_->number + (round_->used ? 1 : 0)}; }

std::uint64_t Call::round() const noexcept { return round_->number; }

Call Call::continuing(const Stats& earlier) const {
  // The meter was told when they were counted.
  for (const Stats::Counter counter : {&Stats::requests, &Stats::bytes_fetched, &Stats::cache_hits,
                                       &Stats::retries, &Stats::hedges}) {
    shared_->counter(counter) += earlier.*counter;
  }
  if (earlier.requests != 0) shared_->reach_round(round_->number - 1 + earlier.rounds);
  return {shared_, round_->number + earlier.rounds};
}

Call Call::branch(std::optional<Clock::time_point> deadline) const {
  const auto shared = std::make_shared<Shared>();
  shared->runtime = shared_->runtime;
  shared->caller = shared_->caller;
  shared->deadline =
      deadline ? std::min(*deadline, shared_->deadline.value_or(*deadline)) : shared_->deadline;
  shared->trunk = shared_;
  shared->follows_trunk = on_cancel([weak = std::weak_ptr(shared)] {
    if (const std::shared_ptr<Shared> branch = weak.lock()) Call(branch, 1).cancel();
  });
  return {shared, round_->number};
}

Stats Call::stats() const {
  Stats stats;
  for (const auto& [name, counter] : named_counters) stats.*counter = shared_->counter(counter);
  return stats;
}

}  // namespace marquet
