#include "blocking.hpp"

#include <pthread.h>
#include <ruby/fiber/scheduler.h>
#include <ruby/io.h>
#include <ruby/thread.h>
#include <ruby/vm.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "classes.hpp"
#include "marquet/loop.hpp"

namespace marquet::ruby {
namespace {

using Task = std::function<void(VALUE)>;

/// Wakes a Ruby thread or fiber. Ruby waits on a file descriptor in a way that every interrupt can
/// end, and that a Fiber scheduler takes over.
class Bell {
 public:
  Bell() {
    protect([&] {
      if (rb_pipe(ends_.data()) != 0) rb_sys_fail("pipe");
      return Qnil;
    });
  }
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell() {
    for (const int end : ends_) ::close(end);
  }

  void ring() const {
    while (::write(ends_[1], "", 1) < 0 && errno == EINTR) continue;
  }

  /// Whether it belongs to the parent of a `fork`, as does the worker that rings it.
  bool is_inherited() const { return generation_ != process_generation(); }

  /// Takes one ring, and may jump. False if a scheduler gave the wait up, which Ruby's own IO takes
  /// for a timeout too.
  bool wait() const {
    char byte = 0;
    while (!is_inherited() && ::read(ends_[0], &byte, 1) != 1) {  // It does not block.
      if (rb_wait_for_single_fd(ends_[0], RB_WAITFD_IN, nullptr) == 0) return false;
    }
    return true;
  }

 private:
  std::array<int, 2> ends_{};
  std::uint64_t generation_ = process_generation();
};

thread_local Job::Exchange* current_exchange = nullptr;

void leave_signals_to_ruby() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

/// A thread that has done its work waits a moment for more, since starting one costs several times
/// what a lookup from the cache does.
class Workers {
 public:
  /// Used under the GVL. A child of `fork` lacks its parent's threads, and so has its own.
  static Workers& of_process() {
    static Workers* current = nullptr;
    if (current == nullptr || current->generation_ != process_generation()) current = new Workers;
    return *current;
  }

  void run(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    if (idle_ > waiting_.size()) {
      waiting_.push_back(std::move(work));
      lock.unlock();
      return has_work_.notify_one();
    }
    lock.unlock();
    std::thread([this, work = std::move(work)]() mutable {
      leave_signals_to_ruby();
      for (; work; work = next()) std::exchange(work, nullptr)();
    }).detach();
  }

 private:
  /// Null if none comes.
  std::function<void()> next() {
    constexpr std::chrono::milliseconds longest_idle{100};
    std::unique_lock lock(mutex_);
    ++idle_;
    const bool has_work = has_work_.wait_for(lock, longest_idle, [&] { return !waiting_.empty(); });
    --idle_;
    if (!has_work) return nullptr;
    std::function<void()> work = std::move(waiting_.back());
    waiting_.pop_back();
    return work;
  }

  const std::uint64_t generation_ = process_generation();
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<std::function<void()>> waiting_;  // Each has an idle thread on its way.
  std::size_t idle_ = 0;
};

/// The threads of `dispose_apart`. Used under the GVL.
struct Disposals {
  std::uint64_t generation = process_generation();
  std::vector<std::future<void>> running;

  /// A child of `fork` lacks its parent's threads, so it starts a list of its own.
  static Disposals& of_process() {
    static Disposals* current = nullptr;
    // This comes after Ruby has freed the objects that were left.
    if (current == nullptr) ruby_vm_at_exit([](ruby_vm_t*) { of_process().running.clear(); });
    if (current == nullptr || current->generation != process_generation()) current = new Disposals;
    return *current;
  }
};

Job::Exchange& exchange_of_thread() {
  // What is left of a call that nobody waits for runs on the library's own threads.
  if (current_exchange == nullptr) throw Error(ErrorKind::cancelled, "the caller has gone");
  return *current_exchange;
}

}  // namespace

/// What a Ruby caller and its worker share. The bell rings once for each change of turn.
class Job::Exchange {
 public:
  // On the worker.

  void work(std::function<void()> job) {
    std::exception_ptr error;
    try {
      const InterruptScope scope([this] { throw_if_interrupted(std::unique_lock(mutex_)); });
      job();
    } catch (...) {
      error = std::current_exception();
    }
    job = nullptr;
    {
      const std::lock_guard lock(mutex_);
      error_ = std::move(error);
      turn_ = Turn::finished;
    }
    changed_.notify_all();
    bell_.ring();
  }

  /// Has the caller run `task`, or pauses if that is null.
  void ask(const Task* task) {
    std::unique_lock lock(mutex_);
    throw_if_interrupted(lock);
    task_ = task;
    turn_ = task == nullptr ? Turn::paused : Turn::caller;
    bell_.ring();
    changed_.wait(lock, [&] { return turn_ == Turn::worker || interrupted_; });
    throw_if_interrupted(lock);
  }

  // On the Ruby thread.

  /// Runs the worker's tasks until it pauses or has finished, and says whether it has.
  bool serve(VALUE hosts) {
    while (true) {
      hand_back();
      if (!RTEST(protect([&] { return bell_.wait() ? Qtrue : Qfalse; }))) {
        throw Error(ErrorKind::timeout, "the Fiber scheduler ended the wait", true);
      }
      std::unique_lock lock = lock_in_own_process();
      if (error_) std::rethrow_exception(error_);
      is_callers_turn_ = true;
      if (turn_ != Turn::caller) return turn_ == Turn::finished;
      lock.unlock();
      (*task_)(hosts);
    }
  }

  bool is_inherited() const { return bell_.is_inherited(); }

  void interrupt() {
    const std::lock_guard lock(mutex_);
    interrupted_ = true;
    changed_.notify_all();
  }

  /// Waits for the end while other fibers run, and may jump.
  void yield_until_finished() {
    while (!is_inherited() && !is_finished() && bell_.wait()) continue;
  }

  // On any thread.

  void join() {
    if (is_inherited()) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return turn_ == Turn::finished; });
  }

 private:
  enum class Turn : std::uint8_t { worker, caller, paused, finished };

  std::unique_lock<std::mutex> lock_in_own_process() {
    if (is_inherited()) {
      throw Error(ErrorKind::closed, "a call that began before a fork cannot go on in the child");
    }
    return std::unique_lock(mutex_);
  }

  void hand_back() {
    if (!std::exchange(is_callers_turn_, false)) return;
    const std::unique_lock lock = lock_in_own_process();
    turn_ = Turn::worker;
    changed_.notify_all();
  }

  bool is_finished() {
    const std::lock_guard lock(mutex_);
    return turn_ == Turn::finished;
  }

  void throw_if_interrupted(const std::unique_lock<std::mutex>& /*held*/) const {
    if (interrupted_) throw Error(ErrorKind::cancelled, "interrupted");
  }

  Bell bell_;
  bool is_callers_turn_ = false;  // The caller's own note of the last ring that it took.
  std::mutex mutex_;
  std::condition_variable changed_;
  Turn turn_ = Turn::worker;
  const Task* task_ = nullptr;
  std::exception_ptr error_;
  bool interrupted_ = false;
};

namespace {

/// Other Ruby code may run during a jump only inside `ensure`. Gives the state of the jump that is
/// under way afterwards, which may be a newer one.
int yield_keeping_jump(Job::Exchange& exchange, int state) {
  const auto resume = [](VALUE given) -> VALUE {
    if (FIX2INT(given) != 0) rb_jump_tag(FIX2INT(given));
    return Qnil;
  };
  const auto wait = [](VALUE address) -> VALUE {
    reinterpret_cast<Job::Exchange*>(address)->yield_until_finished();
    return Qnil;
  };
  try {
    protect([&] {
      return rb_ensure(+resume, INT2FIX(state), +wait, reinterpret_cast<VALUE>(&exchange));
    });
  } catch (const Jump& jump) {
    return jump.state;
  }
  return 0;
}

void* join_exchange(void* exchange) {
  static_cast<Job::Exchange*>(exchange)->join();
  return exchange;
}

}  // namespace

Job::Job(std::function<void()> work) : exchange_(std::make_shared<Exchange>()) {
  Workers::of_process().run([exchange = exchange_, work = std::move(work)]() mutable {
    current_exchange = exchange.get();
    exchange->work(std::exchange(work, nullptr));
    current_exchange = nullptr;
  });
}

Job::~Job() {
  if (is_over()) return;
  exchange_->interrupt();
  dispose_apart({nullptr, [exchange = exchange_](void* /*none*/) { exchange->join(); }});
}

// C++ keeps the exceptions that are being handled by thread, so no fiber waits inside a `catch`.
void Job::serve(VALUE hosts) {
  int state = 0;
  std::exception_ptr error;
  try {
    if (!is_over() && exchange_->serve(hosts)) exchange_.reset();
    RB_GC_GUARD(hosts);
    return;
  } catch (const Jump& jump) {
    state = jump.state;
  } catch (...) {
    error = std::current_exception();
  }
  stop_then_jump(state);
  std::rethrow_exception(error);
}

void Job::stop_then_jump(int state) {
  if (!is_over() && !exchange_->is_inherited()) {
    exchange_->interrupt();
    if (!NIL_P(rb_fiber_scheduler_current())) {
      state = yield_keeping_jump(*exchange_, state);
    }
    // This form never raises. With another interrupt pending it does not run `join` at all.
    if (rb_thread_call_without_gvl2(join_exchange, exchange_.get(), nullptr, nullptr) == nullptr) {
      exchange_->join();
    }
  }
  exchange_.reset();
  if (state != 0) throw Jump{state};
}

void run_job(VALUE hosts, std::function<void()> work) {
  VALUE owner = Wrapped<Job>::wrap(std::make_unique<Job>(std::move(work)));
  Wrapped<Job>::get(owner).serve(hosts);
  RB_GC_GUARD(owner);
}

bool try_here(const std::function<bool()>& work) {
  struct Trial {
    const std::function<bool()>& work;
    Result<bool> outcome = false;
  } trial{work};
  const auto run = [](void* given) -> void* {
    auto& own = *static_cast<Trial*>(given);
    own.outcome = attempt(own.work);
    return nullptr;
  };
  rb_thread_call_without_gvl2(run, &trial, nullptr, nullptr);  // This form never raises.
  return trial.outcome.value();
}

void with_host(const Task& task, long host) {
  const Task on_host = [&](VALUE hosts) {
    task(RB_TYPE_P(hosts, T_ARRAY) ? rb_ary_entry(hosts, host) : hosts);
  };
  exchange_of_thread().ask(&on_host);
}

bool is_in_job() { return current_exchange != nullptr; }

void pause_job() { exchange_of_thread().ask(nullptr); }

void dispose_apart(std::shared_ptr<void> object) noexcept {
  // With no thread to be had, it is dropped here.
  attempt([&] {
    std::vector<std::future<void>>& running = Disposals::of_process().running;
    std::erase_if(running, [](const std::future<void>& disposal) {
      return disposal.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    running.push_back(std::async(std::launch::async, [object = std::move(object)]() mutable {
      leave_signals_to_ruby();
      object.reset();
    }));
    return true;
  });
}

void define_job(VALUE native) {
  Disposals::of_process();  // The first disposal may come while Ruby cannot allocate.
  Wrapped<Job>::define_class(native, "Job");
}

}  // namespace marquet::ruby
