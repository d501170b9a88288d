

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "base/platform.hpp"
#include "base/process.hpp"
#include "marquet/call.hpp"

namespace marquet {
namespace {

std::size_t thread_count() {
  constexpr std::size_t most = 1024;
  if (const char* text = std::getenv("MARQUET_THREADS")) {
    std::size_t count = 0;
    std::from_chars(text, text + std::strlen(text), count);
    if (count > 0) return std::min(count, most);
  }
  return platform::usable_cores();
}

/// The threads of one process. Never destroyed, so that exiting waits for nothing.
class Workers {
 public:
  explicit Workers(std::size_t limit) : limit_(limit) {}

  void post(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    if (started_ < limit_ && idle_ <= tasks_.size()) start_another();
    tasks_.push_back(std::move(task));
    const bool wake = idle_ > 0;
    lock.unlock();
    if (wake) ready_.notify_one();
  }

 private:
  void start_another() {
    try {
      start_thread("marquet", [this] { work(); });
      ++started_;
    } catch (const Error&) {
      if (started_ == 0) throw;
    }
  }

  [[noreturn]] void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      ++idle_;
      ready_.wait(lock, [this] { return !tasks_.empty(); });
      --idle_;
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
    }
  }

  const std::size_t limit_;

  std::mutex mutex_;
  std::condition_variable ready_;
  std::deque<std::function<void()>> tasks_;
  std::size_t started_ = 0;
  std::size_t idle_ = 0;
};

class ThreadPool final : public Executor {
 public:
  void post(std::function<void()> task) override { workers_.get(threads_).post(std::move(task)); }
  std::size_t concurrency() const override { return threads_; }

 private:
  const std::size_t threads_ = thread_count();
  PerProcess<Workers> workers_;
};

}  // namespace

std::shared_ptr<Executor> default_executor() {
  static const auto* const pool = new std::shared_ptr<Executor>(std::make_shared<ThreadPool>());
  return *pool;
}

}  // namespace marquet
