#include "iceberg/side_by_side.hpp"

#include <algorithm>
#include <mutex>

namespace marquet::iceberg {
namespace {

// As many as an object store's connections, by default.
constexpr std::size_t most_steps_at_once = 64;

struct Steps : std::enable_shared_from_this<Steps> {
  void start(std::size_t index) {
    call.post([self = shared_from_this(), index] {
      const Done ended = [self](std::optional<Error> failure) { self->end(std::move(failure)); };
      try {
        self->call.check();
        self->step(index, ended);
      } catch (...) {
        ended(Error::current());
      }
    });
  }

  void end(std::optional<Error> failure) {
    std::unique_lock lock(mutex);
    if (!error) error = std::move(failure);
    if (!error && next < count) {
      const std::size_t index = next++;
      lock.unlock();
      return start(index);
    }
    if (--running != 0) return;
    lock.unlock();
    done(std::move(error));
  }

  Call call;
  std::function<void(std::size_t, Done)> step;
  Done done;
  std::size_t count = 0;

  std::mutex mutex;
  std::size_t next = 0;
  std::size_t running = 0;
  std::optional<Error> error;
};

}  // namespace

void side_by_side(std::size_t count, const Call& call, std::function<void(std::size_t, Done)> step,
                  Done done) {
  if (count == 0) return done(std::nullopt);
  const std::size_t first = std::min(count, most_steps_at_once);
  const auto steps = std::make_shared<Steps>();
  steps->call = call;
  steps->step = std::move(step);
  steps->done = std::move(done);
  steps->count = count;
  steps->next = steps->running = first;
  for (std::size_t index = 0; index < first; ++index) steps->start(index);
}

}  // namespace marquet::iceberg
