// Looks up Zipf-distributed ids of events, and prints what that cost as JSON.
// Usage: cache_bench cpu LOCATION LOOKUPS
//        cache_bench memory LOCATION LOOKUPS BUDGET_BYTES

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "marquet/cache.hpp"
#include "marquet/loop.hpp"
#include "marquet/open.hpp"

namespace marquet {
namespace {

using Keys = std::vector<std::int64_t>;

// The popular rows are spread over the whole file.
Keys zipf_keys(const File& file, std::size_t count) {
  constexpr double exponent = 1.1;
  Keys ids;
  for (const Batch& batch : file.read({.columns = {"id"}}).collect()) {
    std::copy_n(batch.columns[0].values.as<std::int64_t>(), batch.num_rows, back_inserter(ids));
  }
  std::mt19937_64 random(1);
  std::shuffle(ids.begin(), ids.end(), random);
  std::vector<double> weights(ids.size());
  for (std::size_t rank = 0; rank < ids.size(); ++rank)
    weights[rank] = std::pow(rank + 1, -exponent);
  std::discrete_distribution<std::size_t> ranks(weights.begin(), weights.end());
  Keys keys(count);
  for (std::int64_t& key : keys) key = ids[ranks(random)];
  return keys;
}

void look_up(const File& file, std::int64_t id) {
  const std::vector<Batch> found =
      file.read({.columns = {"id", "output"}, .where = Column("id") == id}).collect();
  if (found.size() != 1 || found[0].num_rows != 1 ||
      *found[0].columns[0].values.as<std::int64_t>() != id) {
    fail(ErrorKind::corrupt, "wrong rows for id {}", id);
  }
}

// Of all threads, once a first pass has filled whatever cache there is.
double cpu_seconds_each(const File& file, std::span<const std::int64_t> keys) {
  std::clock_t start = 0;
  for (int pass = 0; pass < 2; ++pass) {
    start = std::clock();
    for (const std::int64_t key : keys) look_up(file, key);
  }
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
         static_cast<double>(keys.size());
}

void measure_cpu(const std::string& location, std::size_t lookups) {
  const File file = open(location);
  const Keys keys = zipf_keys(file, lookups);
  // The whole file in memory is the best that any cache of raw bytes can do.
  const Buffer bytes = wait_for<Buffer>([&](const Call& call, Callback<Buffer> done) {
    read_object(file.object()->source, call, std::move(done));
  });
  const auto cache = std::make_shared<Cache>(CacheOptions{.memory_bytes = 8 * bytes.size()});
  std::printf("{\"no cache\": %g, \"raw bytes cached\": %g, \"pages cached\": %g}\n",
              cpu_seconds_each(file, std::span(keys).first(lookups / 10)),
              cpu_seconds_each(File::open(memory_source(bytes)), keys),
              cpu_seconds_each(open(location, {.cache = cache}), keys));
}

std::uint64_t resident_bytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

// Calls `sample` now and then, from one of the threads.
void look_up_in_parallel(const File& file, std::span<const std::int64_t> keys,
                         const std::function<void()>& sample) {
  constexpr std::size_t thread_count = 4;
  std::vector<std::jthread> threads;
  for (std::size_t first = 0; first < thread_count; ++first) {
    threads.emplace_back([&, first] {
      for (std::size_t i = first; i < keys.size(); i += thread_count) {
        look_up(file, keys[i]);
        if (i % (64 * thread_count) == 0) sample();
      }
    });
  }
}

void measure_memory(const std::string& location, std::size_t lookups, std::uint64_t budget) {
  const Keys keys = zipf_keys(open(location), lookups);
  // The baseline has what lookups need with no cache, such as stacks and codec contexts, and no
  // free memory that could hide growth.
  release_unused_memory();
  look_up_in_parallel(open(location), std::span(keys).first(std::min<std::size_t>(lookups, 2000)),
                      [] {});
  malloc_trim(0);
  const std::uint64_t before = resident_bytes();

  const auto cache = std::make_shared<Cache>(CacheOptions{.memory_bytes = budget});
  std::uint64_t resident = before;
  std::uint64_t counted = 0;
  look_up_in_parallel(open(location, {.cache = cache}), keys, [&] {
    resident = std::max(resident, resident_bytes());
    counted = std::max(counted, cache->stats().bytes);
  });
  const CacheStats stats = cache->stats();
  std::printf("{\"resident_bytes\": %ju, \"counted_bytes\": %ju, \"hit_ratio\": %g}\n",
              std::uintmax_t{resident - before}, std::uintmax_t{counted},
              static_cast<double>(stats.hits) / static_cast<double>(stats.hits + stats.misses));
}

}  // namespace
}  // namespace marquet

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 3 && words[0] == "cpu") {
    marquet::measure_cpu(words[1], std::stoull(words[2]));
  } else if (words.size() == 4 && words[0] == "memory") {
    marquet::measure_memory(words[1], std::stoull(words[2]), std::stoull(words[3]));
  } else {
    std::fputs("usage: cache_bench cpu|memory LOCATION LOOKUPS [BUDGET_BYTES]\n", stderr);
    return 2;
  }
}
