// Runs 500 lookups at once, as coroutines, on marquet's own few threads. Any coroutine type will
// do, such as Asio's or cppcoro's: this one reports through a `std::future`.

#include <cstdio>
#include <future>
#include <marquet/coroutine.hpp>
#include <vector>

#include "sample.hpp"

namespace {

template <typename T>
struct Task {
  struct promise_type {
    Task get_return_object() { return {promise.get_future()}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(T value) { promise.set_value(std::move(value)); }
    void unhandled_exception() { promise.set_exception(std::current_exception()); }

    std::promise<T> promise;
  };

  std::future<T> result;
};

Task<marquet::File> open_file(std::string path_or_url) {
  auto opening = marquet::opening(path_or_url, {.timeout = std::chrono::seconds(30)});
  co_return co_await opening;
}

Task<std::string> look_up(marquet::File file, int id) {
  const auto reader = file.read(message_with_id(id)).start_async();
  std::string message;
  while (const auto batch = co_await marquet::next_batch(*reader)) message = first_message(*batch);
  co_return message;
}

}  // namespace

int main() {
  constexpr int count = 500;
  const std::string path = "sample.parquet";
  write_sample(marquet::create(path));
  const marquet::File file = open_file(path).result.get();

  std::vector<Task<std::string>> lookups;
  for (int i = 0; i < count; ++i) lookups.push_back(look_up(file, i * 199));
  int right = 0;
  for (int i = 0; i < count; ++i) {
    if (lookups[i].result.get() == "event " + std::to_string(i * 199)) ++right;
  }
  std::printf("%d lookups at once found %d right rows\n", count, right);
  std::remove(path.c_str());
}
