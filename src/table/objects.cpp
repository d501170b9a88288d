#include "table/objects.hpp"

#include <atomic>
#include <future>

#include "base/async/join.hpp"
#include "marquet/loop.hpp"
#include "table/waiting.hpp"

namespace marquet {

std::vector<ObjectVersion> list_objects(Store& store, const std::string& folder,
                                        const ListOptions& options) {
  const auto start = [&](const Call& call, Callback<FoundVersions> done) {
    store.list_versions(folder, options, call, std::move(done));
  };
  try {
    return wait_for<FoundVersions>(start, {.timeout = TimeLimit::left()}).objects;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
  }
  const auto start_plain = [&](const Call& call, Callback<FoundObjects> done) {
    store.list(folder, options, call, std::move(done));
  };
  FoundObjects plain = wait_for<FoundObjects>(start_plain, {.timeout = TimeLimit::left()});
  std::vector<ObjectVersion> objects;
  objects.reserve(plain.objects.size());
  for (ObjectInfo& object : plain.objects)
    objects.push_back({std::move(object.location), object.size});
  return objects;
}

Buffer fetch_object(Store& store, const std::string& location) {
  const auto start = [&](const Call& call, Callback<Buffer> done) {
    read_object(store.open(location, std::nullopt), call, std::move(done));
  };
  return wait_for<Buffer>(start, {.timeout = TimeLimit::left()});
}

void put_text(const std::unique_ptr<Sink>& sink, std::string text) {
  sink->write(Buffer::from_string(std::move(text)));
  sink->commit();
}

std::vector<bool> objects_exist(Store& store, std::span<const std::string> locations) {
  const auto sources = std::make_shared<std::vector<std::shared_ptr<Source>>>();
  for (const std::string& location : locations) sources->push_back(store.open(location, {}));
  const auto probe = [sources](std::size_t index, const Call& call, const Callback<int>& done) {
    const std::shared_ptr<Source> source = std::move((*sources)[index]);
    source->read_tail(8, call, [source, done](Result<Tail> tail) {
      if (tail.ok() || tail.error().kind() == ErrorKind::not_found) return done(int{tail.ok()});
      done(tail.error().within(source->name()));
    });
  };
  // A vector of bool cannot be filled by several threads.
  const std::vector<int> found = wait_for_each<int>(locations.size(), {}, probe);
  return {found.begin(), found.end()};
}

void remove_objects(Store& store, std::span<const std::string> locations) {
  constexpr std::size_t most_threads = 16;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> abandoned = false;
  // `Store::remove` blocks, so each request that is under way takes a thread.
  const auto remove_some = [&] {
    const InterruptScope stops([&] {
      if (abandoned) throw Error(ErrorKind::cancelled, "the removal was stopped");
    });
    try {
      for (std::size_t index = 0; (index = next++) < locations.size();)
        store.remove(locations[index]);
    } catch (...) {
      next = locations.size();
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  try {
    while (threads.size() < std::min(most_threads, locations.size()))
      threads.push_back(std::async(std::launch::async, remove_some));
    for (std::future<void>& thread : threads) {
      while (thread.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
        InterruptScope::poll();
      thread.get();
    }
  } catch (...) {
    next = locations.size();
    abandoned = true;
    throw;
  }
}

}  // namespace marquet
