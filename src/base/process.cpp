#include "base/process.hpp"

#include <pthread.h>

#include <csignal>
#include <exception>
#include <new>
#include <thread>

#include "base/platform.hpp"
#include "base/reserve.hpp"
#include "marquet/error.hpp"

namespace marquet {
namespace {

std::atomic<std::uint64_t> generation = 0;
std::mutex fork_mutex;

// At load and not at first use: a `fork` during that would leave the child waiting for its end.
[[maybe_unused]] const int watches_for_forks =
    pthread_atfork([] { fork_mutex.lock(); }, [] { fork_mutex.unlock(); },
                   [] {
                     ++generation;
                     fork_mutex.unlock();
                   });

/// In a library that was loaded late, a thread's own variables are allocated at first use, and the
/// loader ends the process if that fails. The first use of the C++ runtime's is the first `throw`.
void claim_thread_storage() noexcept {
  void* volatile room = operator new(std::size_t{16} << 10,
                                     std::nothrow);  // May draw on the reserve.
  operator delete(room);
  [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
  const MemoryScope own(nullptr);
}

}  // namespace

std::uint64_t process_generation() noexcept { return generation.load(std::memory_order_relaxed); }

std::unique_lock<std::mutex> lock_against_fork() { return std::unique_lock(fork_mutex); }

void start_thread(const char* name, std::function<void()> body) {
  keep_reserve();
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const Result<bool> started = attempt([&] {
    std::thread([name, body = std::move(body)] {
      platform::name_this_thread(name);
      claim_thread_storage();
      body();
    }).detach();
    return true;
  });
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (!started.ok()) {
    throw Error(ErrorKind::out_of_memory, started.error().what()).within("cannot start a thread");
  }
}

}  // namespace marquet
