#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "base/async/join.hpp"
#include "base/process.hpp"
#include "marquet/dataset.hpp"

namespace marquet {

// A handle with `revalidate`. One thread keeps time for all of a process, and each check runs on a
// thread of its own, since a catalog blocks. A check only replaces what the next read will be
// planned on. One that fails leaves that as it was, unless it found the data gone: then each read
// waits for a check of its own, so that no cache goes on serving what was removed.

/// Safe from any thread. The child of a `fork` goes on checking once it has used it.
class Follower : public std::enable_shared_from_this<Follower> {
 public:
  using Rows = std::shared_ptr<const Dataset::State>;

  /// Null unless the options say to follow. `refresh` blocks, and moves what `newest` gives.
  static std::shared_ptr<Follower> start(const OpenOptions& options, std::function<Rows()> newest,
                                         std::function<void()> refresh);

  /// What a read is now planned on. It knows this as its follower.
  Rows rows();
  /// The same, as one version.
  Rows newest();

  /// Whether a read must wait for a check.
  bool is_in_doubt() const noexcept { return is_gone_ || period_.count() == 0; }
  /// Calls `done` when a check that began after this call has ended.
  void check(Done done);

  Follower(const OpenOptions& options, std::function<Rows()> newest, std::function<void()> refresh);

 private:
  class Timetable;
  struct Checks {
    std::atomic<bool> is_scheduled = false;
    std::mutex mutex;
    bool is_running = false;
    std::vector<Done> waiting;
  };

  void run_checks();
  std::optional<Error> run_check();

  const std::chrono::milliseconds period_;
  const std::function<void(const std::string&)> notice_;
  const std::function<Rows()> newest_;
  const std::function<void()> refresh_;
  PerProcess<Checks> checks_;
  std::atomic<bool> is_gone_ = false;
  std::atomic<bool> is_failing_ = false;
};

}  // namespace marquet
