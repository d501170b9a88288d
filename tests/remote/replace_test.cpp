#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "base/text.hpp"
#include "marquet/loop.hpp"
#include "marquet/remote.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace marquet {
namespace {

using testing::StartsWith;

void put(std::unique_ptr<Sink> sink, const std::string& text) {
  sink->write(Buffer::from_string(text));
  sink->commit();
}

/// Four threads each count up by reading a number and replacing it.
void check_conditional_writes(Store& store, const std::string& folder) {
  const std::string location = folder + "/counter";
  const auto read = [&] {
    return wait_for<Tail>([&](const Call& call, Callback<Tail> done) {
      const std::shared_ptr<Source> source = store.open(location, {});
      source->read_tail(100, call, [source, done](Result<Tail> tail) { done(std::move(tail)); });
    });
  };
  const auto before = std::chrono::system_clock::now() - std::chrono::seconds(2);
  put(store.create(location, {}), "100");
  const std::string first = read().version;
  const FoundVersions listed = wait_for<FoundVersions>(
      [&](const Call& call, auto done) { store.list_versions(folder, {}, call, done); });
  ASSERT_EQ(listed.objects.size(), 1);
  EXPECT_EQ(listed.objects[0].version, first);
  EXPECT_GT(listed.objects[0].modified, before);

  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int added = 0; added < 10;) {
        const Tail seen = read();
        const std::string next = std::to_string(*parse_unsigned(seen.bytes.text()) + 1);
        const std::string outcome =
            test::error_of([&] { put(store.replace(location, seen.version), next); });
        ASSERT_THAT(outcome, testing::AnyOf("no error", StartsWith("conflict")));
        added += outcome == "no error" ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(read().bytes.text(), "140");
  EXPECT_THAT(test::error_of([&] { put(store.replace(location, first), "0"); }),
              StartsWith("conflict"));
}

TEST(ConditionalWrites, LoseNoUpdateOnDisk) {
  const test::Scratch folder;
  check_conditional_writes(*local_store(), folder.path());
  EXPECT_THAT(test::error_of([&] { put(local_store()->replace(folder / "gone", "v"), "0"); }),
              StartsWith("conflict"));
}

// test_stores.py runs this, against each store.
TEST(ConditionalWrites, DISABLED_LoseNoUpdateInABucket) {
  const std::string folder = environment({"MARQUET_TEST_FOLDER"});
  ASSERT_THAT(folder, testing::HasSubstr("://"));
  check_conditional_writes(*store_for(folder), folder);
}

TEST(ConditionalWrites, AreRefusedByAStoreThatLacksThem) {
  EXPECT_THAT(test::error_of(
                  [] { store_for("http://127.0.0.1:1/a")->replace("http://127.0.0.1:1/a", "v"); }),
              StartsWith("unsupported"));
}

}  // namespace
}  // namespace marquet
