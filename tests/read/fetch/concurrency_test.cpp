#include <dirent.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>
#include <random>
#include <thread>

#include "marquet/coroutine.hpp"
#include "read/fetch/rig.hpp"

namespace marquet::test {
namespace {

std::size_t count_threads() {
  std::size_t count = 0;
  DIR* tasks = opendir("/proc/self/task");
  while (const dirent* entry = readdir(tasks)) count += entry->d_name[0] == '.' ? 0 : 1;
  closedir(tasks);
  return count;
}

bool passes_in_a_child(const std::function<void()>& checks) {
  const pid_t child = fork();
  if (child == 0) {
    checks();
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// A file whose indexes are at hand, so that a lookup needs only its pages.
class SharedFetch : public testing::Test {
 protected:
  ~SharedFetch() override { executor->run_all(); }

  File open(std::shared_ptr<Source> from) {
    return open_on(executor, std::move(from), {.cache = cache, .tail_bytes = 30'000});
  }

  Running start(const File& from, std::int64_t id, std::shared_ptr<Executor> caller = nullptr) {
    const Running run(lookup(from, id), std::move(caller));
    executor->run_all();
    return run;
  }

  void release() {
    source->release();
    executor->run_all();
  }

  const std::shared_ptr<ManualExecutor> executor = std::make_shared<ManualExecutor>();
  const std::shared_ptr<Cache> cache = make_cache();
  const std::shared_ptr<TestSource> source = std::make_shared<TestSource>(sample_file(), "object");
  const File file = open(source);
};

TEST_F(SharedFetch, CallersThatMissTogetherCauseOneFetch) {
  source->hold();
  std::vector runs{start(file, 500)};
  const std::size_t requests = source->requests;
  ASSERT_GT(requests, 0);
  const auto second_source = std::make_shared<TestSource>(sample_file(), "object");
  for (int i = 1; i < 8; ++i)
    runs.push_back(start(i % 2 == 0 ? file : open(second_source), 500 + i));
  release();
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(runs[i].outcome(), std::to_string(500 + i));
    EXPECT_EQ(runs[i].reader().stats().requests, i == 0 ? requests : 0);
  }
  EXPECT_EQ(source->requests + second_source->requests, requests);
}

TEST_F(SharedFetch, SurvivesTheFirstCallersCancellation) {
  source->hold();
  const Running first = start(file, 500);
  const std::size_t requests = source->requests;
  const Running second = start(file, 501);
  const Running third = start(file, 502);
  first.reader().cancel();
  third.reader().cancel();
  executor->run_all();
  EXPECT_EQ(first.outcome(), "cancelled");
  EXPECT_EQ(third.outcome(), "cancelled");
  release();
  EXPECT_EQ(second.outcome(), "501");
  EXPECT_EQ(source->requests, requests);
}

TEST_F(SharedFetch, IsCancelledWhenAllHaveLeftAndThenTakesNobodyNew) {
  std::size_t replies = 0;
  source->spoil = [&](std::string&) { ++replies; };
  source->hold();
  start(file, 500).reader().cancel();
  const std::size_t abandoned = source->requests;
  const Running later = start(file, 501);
  release();
  EXPECT_EQ(later.outcome(), "501");
  EXPECT_EQ(replies, source->requests - abandoned);
}

TEST_F(SharedFetch, TheFirstCallersFailureIsItsOwn) {
  source->spoil = [](std::string&) { throw Error(ErrorKind::permission_denied, "expired"); };
  source->hold();
  const Running first = start(file, 500);
  const Running second = start(open(std::make_shared<TestSource>(sample_file(), "object")), 501);
  EXPECT_EQ(second.outcome(), "waiting");
  release();
  EXPECT_EQ(first.outcome(), "permission_denied");
  EXPECT_EQ(second.outcome(), "501");
}

/// Stands for a Python or Ruby object, which only the thread that waits may call.
struct HostFile final : BlockingSource {
  std::uint64_t byte_length() override { return sample_file().size(); }
  Buffer read_range(std::uint64_t offset, std::uint64_t length) override {
    EXPECT_TRUE(may_be_called);
    return sample_file().slice(offset, length);
  }

  bool may_be_called = true;
};

TEST_F(SharedFetch, ABoundSourceRunsOnlyOnACallerThatStillWaits) {
  for (const bool first_leaves : {false, true}) {
    const auto host = std::make_shared<HostFile>();
    const File bound = open(adapt_source(host, {.bound_to_caller = true}));
    host->may_be_called = false;
    const auto first_loop = std::make_shared<ManualExecutor>();
    const auto second_loop = std::make_shared<ManualExecutor>();
    const Running first = start(bound, 500, first_loop);
    const Running second = start(bound, 501, second_loop);
    if (first_leaves) {
      first.reader().cancel();
      first_loop->run_all();
    }
    // Otherwise the first caller has stalled, and its loop does not run.
    for (int turn = 0; turn < 10; ++turn) {
      host->may_be_called = true;
      second_loop->run_all();
      host->may_be_called = false;
      executor->run_all();
    }
    EXPECT_EQ(second.outcome(), "501");
    EXPECT_EQ(second.reader().stats().requests, 0);
    first_loop->run_all();
    executor->run_all();
    EXPECT_EQ(first.outcome(), first_leaves ? "cancelled" : "500");
  }
}

TEST_F(SharedFetch, AForkedChildKeepsTheEntriesButNotItsParentsFetches) {
  EXPECT_EQ(start(file, 9'000).outcome(), "9000");
  source->hold();
  const Running pending = start(file, 500);
  EXPECT_TRUE(passes_in_a_child([&] {
    const File again = open(std::make_shared<TestSource>(sample_file(), "object"));
    EXPECT_EQ(start(again, 501).outcome(), "501");
    const Running hit = start(again, 9'000);
    EXPECT_EQ(hit.outcome(), "9000");
    EXPECT_EQ(hit.reader().stats().requests, 0);
  }));
  release();
  EXPECT_EQ(pending.outcome(), "500");
}

TEST_F(SharedFetch, FiveHundredLookupsWaitAtOnceWithNoThreadOfTheirOwn) {
  // A child starts with no pool, so any use of one would show.
  EXPECT_TRUE(passes_in_a_child([&] {
    const std::size_t threads = count_threads();
    source->hold();
    std::vector<Running> runs;
    for (int i = 0; i < 500; ++i) runs.push_back(start(file, i * 37));
    for (const Running& run : runs) EXPECT_EQ(run.outcome(), "waiting");
    release();
    for (int i = 0; i < 500; ++i) EXPECT_EQ(runs[i].outcome(), std::to_string(i * 37));
    EXPECT_EQ(count_threads(), threads);
  }));
}

/// Refuses memory at each point of a lookup in turn, and gives how many of them failed.
std::size_t failures_of_refused_lookups(bool goes_on_refusing) {
  const auto executor = std::make_shared<ManualExecutor>();
  CountingMemory memory;
  memory.goes_on_refusing = goes_on_refusing;
  std::size_t failures = 0;
  for (std::size_t refused = 0; refused == 0 || memory.allocations > memory.refuse_at; ++refused) {
    {
      memory.refuse_at = SIZE_MAX;
      const auto source = std::make_shared<TestSource>(sample_file());
      const File file =
          open_on(executor, source, {.cache = make_cache(), .runtime{.memory = &memory}});
      memory.refuse_at = memory.allocations + refused;
      const Running run(lookup(file, 500));
      executor->run_all();
      EXPECT_TRUE(run.outcome() == "500" || run.outcome() == "out_of_memory") << run.outcome();
      failures += run.outcome() == "500" ? 0 : 1;
    }
    executor->run_all();
    EXPECT_EQ(memory.bytes, 0);
  }
  return failures;
}

TEST(Embedding, EachRefusalOfMemoryGivesAnErrorOrTheRowAndAllIsReturned) {
  EXPECT_GT(failures_of_refused_lookups(true), 0);
}

TEST(Embedding, ALookupOutlivesOneRefusalOfMemory) {
  EXPECT_EQ(failures_of_refused_lookups(false), 0);
}

struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached count_rows(std::shared_ptr<Source> source, std::shared_ptr<Executor> executor,
                    std::shared_ptr<Executor> resume_on, std::string& outcome) {
  try {
    auto file = opening(source, {.runtime = {.executor = executor}});
    const File opened = co_await file;
    const auto reader = opened.read({.batch_rows = 1'000}).start_async();
    std::size_t rows = 0;
    while (const auto batch = co_await next_batch(*reader, resume_on)) rows += batch->num_rows;
    outcome = std::to_string(rows);
  } catch (const Error& error) {
    outcome = to_string(error.kind());
  }
}

TEST(Coroutines, GetBatchesOrTheErrorAndGoOnWhereTheyAsk) {
  const auto executor = std::make_shared<ManualExecutor>();
  const auto home = std::make_shared<ManualExecutor>();
  std::string outcomes[3];
  count_rows(std::make_shared<TestSource>(sample_file()), executor, nullptr, outcomes[0]);
  count_rows(memory_source(Buffer::from_string("not a Parquet file")), executor, nullptr,
             outcomes[1]);
  count_rows(std::make_shared<TestSource>(sample_file()), executor, home, outcomes[2]);
  executor->run_all();
  EXPECT_EQ(outcomes[0], "20000");
  EXPECT_EQ(outcomes[1], "corrupt");
  EXPECT_EQ(outcomes[2], "");
  for (int turn = 0; turn < 100; ++turn) {
    home->run_all();
    executor->run_all();
  }
  EXPECT_EQ(outcomes[2], "20000");
}

Detached count_columns(std::vector<Location> locations, std::shared_ptr<Executor> executor,
                       std::size_t& columns) {
  auto any = opening_any(std::move(locations), {.runtime = {.executor = std::move(executor)}});
  const Opened opened = co_await any;
  columns = std::get<Listing>(opened).dataset().schema().fields.size();
}

TEST(Coroutines, OpenManySourcesAsOne) {
  const auto executor = std::make_shared<ManualExecutor>();
  const auto source = std::make_shared<TestSource>(sample_file());
  std::size_t columns = 0;
  count_columns({source, source}, executor, columns);
  executor->run_all();
  EXPECT_EQ(columns, open(source).schema().fields.size());
}

// Does one random thing, and returns whether that gave rows. Any rows must be the right ones.
bool read_something(const File& file, std::mt19937& random) {
  const auto first = static_cast<std::int64_t>(random() % 20 * 997);
  const std::int64_t count = random() % 4 == 0 ? 1'000 : 1;
  const Scan scan =
      file.read({.where = Column("id").between(first, first + count - 1), .batch_rows = 200});
  try {
    if (random() % 4 == 0) {
      const auto reader = scan.start_async();
      reader->next_async([](const Result<std::optional<Batch>>&) {});
      std::this_thread::yield();
      if (random() % 2 == 0) reader->cancel();
      return false;
    }
    std::vector<std::int64_t> expected(static_cast<std::size_t>(count));
    std::iota(expected.begin(), expected.end(), first);
    EXPECT_EQ(ids_of(scan.collect()), expected);
    return true;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::io) << error.what();
    return false;
  }
}

TEST(CacheStress, SixteenThreadsGetRightRowsThroughFaultsAndCancellations) {
  constexpr std::uint64_t budget = 100'000;
  const auto cache = make_cache(budget);
  // Cancelled reads may use their source after the test has ended.
  static std::atomic<std::size_t> replies = 0;
  std::vector<File> files;
  for (const char* identity : {"one", "one", "two"}) {
    const auto source = std::make_shared<TestSource>(sample_file(), identity);
    files.push_back(File::open(source, {.cache = cache, .tail_bytes = 30'000}));
    source->spoil = [](std::string&) {
      if (++replies % 17 == 0) throw Error(ErrorKind::io, "connection reset");
    };
  }
  files.push_back(File::open(adapt_source(std::make_shared<HostFile>(), {.bound_to_caller = true}),
                             {.cache = cache}));
  std::atomic<int> answered = 0;
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 16; ++seed) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 200; ++i) {
        answered += read_something(files[random() % files.size()], random) ? 1 : 0;
        EXPECT_LE(cache->stats().bytes, budget);
      }
    });
  }
  threads.clear();
  EXPECT_GT(answered, 16 * 200 / 2);
  EXPECT_GT(cache->stats().evictions, 1'000);
  EXPECT_GT(cache->stats().hits, 100);
}

}  // namespace
}  // namespace marquet::test
