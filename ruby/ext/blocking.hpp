#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

#include "bridge.hpp"

// Blocking calls into the library. Each that may wait runs on a thread of its own while the Ruby
// caller waits on a pipe, which lets other threads and fibers run, and comes back to that caller
// for whatever needs Ruby. The direct way, `rb_thread_call_with_gvl`, can raise as it returns,
// which would jump over the library's frames.
//
// A fiber that waits may never be resumed, and Ruby then frees its stack without unwinding it. So
// work owns all that it uses: it captures by value, and never `this` or a Ruby object. It reaches
// those through its hosts, which only the waiting caller touches.
namespace marquet::ruby {

/// Work, which must not touch Ruby, on a thread of its own. Keep it inside a Ruby object, so that
/// the collector ends one that was abandoned. Used under the GVL.
class Job {
 public:
  explicit Job(std::function<void()> work);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  /// Interrupts the work, and does not wait.
  ~Job();

  /// Lets the work go on until it pauses or ends, and throws what it threw. An interrupt stops the
  /// work, and is thrown as a `Jump` once that has ended. `hosts` is an Array of the Ruby objects
  /// that the work may call, or the only one.
  void serve(VALUE hosts);

  /// Interrupts the work, and waits for its end.
  void stop() { stop_then_jump(0); }

  bool is_over() const { return exchange_ == nullptr; }

  class Exchange;

 private:
  void stop_then_jump(int state);

  std::shared_ptr<Exchange> exchange_;
};

/// Serves a job to its end.
void run_job(VALUE hosts, std::function<void()> work);

/// Likewise, and gives what `work` returns.
template <typename Work>
auto run_blocking(VALUE hosts, Work work) {
  using Reply = std::invoke_result_t<Work&>;
  if constexpr (std::is_void_v<Reply>) {
    run_job(hosts, std::move(work));
  } else {
    const auto reply = std::make_shared<std::optional<Reply>>();
    run_job(hosts, [reply, work = std::move(work)]() mutable { reply->emplace(work()); });
    return std::move(*reply).value();
  }
}

/// A job costs more than a lookup from the cache. This runs `work`, which is brief and neither
/// waits nor touches Ruby, on the caller's own thread while other threads go on. False if `work`
/// gives that, or if an interrupt is pending and it was not run.
bool try_here(const std::function<bool()>& work);

/// Places among the hosts.
enum Host : long { main_host, progress_host, first_other_host };

/// From inside a job, has its caller run `task` on one of the hosts, and waits for that. If the
/// task jumps, this throws `ErrorKind::cancelled` and the jump goes on from `serve`.
void with_host(const std::function<void(VALUE)>& task, long host = main_host);

/// False on the library's own threads, where `with_host` throws.
bool is_in_job();

/// From inside a job, makes `serve` return, and waits until it is called again.
void pause_job();

/// Drops `object` on another thread, for one whose destructor may block. The process waits for that
/// before it ends.
void dispose_apart(std::shared_ptr<void> object) noexcept;

}  // namespace marquet::ruby
