#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "marquet/buffer.hpp"
#include "marquet/error.hpp"

namespace marquet {

/// Runs tasks. Called from any thread.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs `task` once, later: never inside this call. Tasks do not throw.
  virtual void post(std::function<void()> task) = 0;

  /// How many tasks can make progress at once.
  virtual std::size_t concurrency() const = 0;
};

/// The process's thread pool: a thread a usable core, or `MARQUET_THREADS`. Threads start on first
/// use, and again in the child of a `fork`.
std::shared_ptr<Executor> default_executor();

/// A number that is different in the child of a `fork`. What holds threads or connections compares
/// it to learn that they belong to another process.
std::uint64_t process_generation() noexcept;

class Meter;

/// What an embedder may supply in place of marquet's own threads and memory.
struct Runtime {
  std::shared_ptr<Executor> executor;  ///< Null for `default_executor()`.
  MemoryResource* memory = nullptr;    ///< Null for the default. Must outlive every result.
  std::shared_ptr<Meter> meter;        ///< Adds up what operations cost. May be null.
};

/// What an operation cost.
struct Stats {
  std::uint64_t rows = 0;
  std::uint64_t requests = 0;  ///< Retries and hedges are counted apart.
  std::uint64_t rounds = 0;    ///< The longest chain of requests that each needed the one before.
  std::uint64_t bytes_fetched = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t row_groups_read = 0;
  std::uint64_t row_groups_total = 0;
  std::uint64_t pages_read = 0;
  std::uint64_t pages_decompressed = 0;
  std::uint64_t cache_hits = 0;
  std::uint64_t retries = 0;
  std::uint64_t hedges = 0;
  /// The files that a read by `=` or `IN` searched without a key index.
  std::uint64_t files_unindexed = 0;

  using Counter = std::uint64_t Stats::*;

  /// Every counter with its name, in the order above.
  static std::span<const std::pair<std::string_view, Counter>> counters();
};

/// What a `Meter` has seen so far, in the shape of Prometheus' counters and histograms.
struct Metrics {
  /// The upper ends of the histogram's buckets.
  static constexpr std::array bucket_seconds = {
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
      0.25,  0.5,    1.0,   2.5,  5.0,   10.0, std::numeric_limits<double>::infinity()};

  Stats totals;
  /// For each bucket, how many requests took at most that long, retries included.
  std::array<std::uint64_t, bucket_seconds.size()> requests_within{};
  double request_seconds = 0;  ///< The sum of their times.
};

/// Running totals of every operation whose `Runtime` names it. Safe from any thread.
class Meter {
 public:
  /// `log` gets a line for each retry and hedge, on the executor. It may be null.
  explicit Meter(std::function<void(const std::string&)> log = nullptr) : log_(std::move(log)) {}

  Metrics metrics() const;

 private:
  friend class Call;

  const std::function<void(const std::string&)> log_;
  mutable Metrics metrics_;  // Only through atomic references.
};

struct CallOptions {
  Runtime runtime;

  /// Runs whatever is bound to the caller, such as a Python source. Null for the runtime's
  /// executor.
  std::shared_ptr<Executor> caller;

  /// A limit on the whole operation.
  std::optional<std::chrono::milliseconds> timeout;

  // Internal: not part of the interface.
  /// Whether another call answers for what this one counts, so that the meter is not told of it.
  bool is_part = false;
};

/// One operation in flight, as each of its steps sees it: where to run, whether to stop, and what
/// it has cost. Copies share all of that. Safe from any thread.
class Call {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Call(CallOptions options = {});

  const Runtime& runtime() const;  ///< Its executor is never null.

  /// Runs `task` on the executor, inside a `MemoryScope` of the runtime's memory.
  void post(std::function<void()> task) const;

  /// Likewise, on the executor that is bound to the caller.
  void post_to_caller(std::function<void()> task) const;

  /// Asks every step to stop. Each still calls its callback, with `ErrorKind::cancelled`.
  void cancel() const;
  bool cancelled() const noexcept;
  std::optional<Clock::time_point> deadline() const noexcept;

  /// Throws if the call is cancelled or past its deadline.
  void check() const;

  /// Runs `handler` on cancellation (at once, if that has happened), unless the returned token was
  /// dropped before. It may still be running when the token is dropped, and must not block.
  [[nodiscard]] std::shared_ptr<void> on_cancel(std::function<void()> handler) const;

  void count(Stats::Counter counter, std::uint64_t amount = 1) const noexcept;

  /// Counts requests made in this call's round, and the bytes that they bring.
  void count_requests(std::uint64_t requests, std::uint64_t bytes) const noexcept;
  /// For a source: tells the meter of a request that ends now.
  void time_request(Clock::time_point began) const noexcept;
  /// For a source: gives the meter's log a line, which must hold no secret.
  void log(std::string line) const;

  /// The call to use for requests that had to wait for this one's replies. Its round is one later,
  /// unless this one made no request.
  Call next_round() const;

  /// The round that requests made with this call belong to, from 1.
  std::uint64_t round() const noexcept;

  /// Takes over what an earlier operation cost, as if this one had begun with it, and returns the
  /// call for the round after that operation's last.
  Call continuing(const Stats& earlier) const;

  /// A call for work that may be given up: cancelling it leaves this one running. It shares all
  /// else, and is cancelled with this one. It may have an earlier deadline.
  Call branch(std::optional<Clock::time_point> deadline = std::nullopt) const;

  Stats stats() const;

  // Internal: not part of the interface.
  /// Counts what a call that `is_part` of this one's round has cost.
  void count_part(const Stats& part) const noexcept;
  /// While this is on, `post` uses the caller's executor, which spares a small job the hand-overs.
  void keep_on_caller(bool is_on) const noexcept;
  /// Whether that is on, and nothing that is bound to the caller has been posted.
  bool keeps_only_own_work_on_caller() const noexcept;

 private:
  struct Shared;
  struct Round;
  Call(std::shared_ptr<Shared> shared, std::uint64_t round);

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Round> round_;
};

}  // namespace marquet
