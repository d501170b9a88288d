#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "marquet/loop.hpp"
#include "marquet/open.hpp"
#include "remote/s3/upload.hpp"
#include "support/errors.hpp"
#include "support/faulty_server.hpp"

namespace marquet {
namespace {

using namespace std::chrono_literals;

class FaultyStore : public testing::Test {
 protected:
  std::string put_random(const std::string& location, std::size_t size) {
    std::mt19937 random(2);
    std::string bytes(size, '\0');
    for (std::size_t at = 0; at < size; at += 7) bytes[at] = static_cast<char>(random());
    const auto sink = store_->create(location, {});
    sink->write(Buffer::from_string(bytes));
    sink->commit();
    return bytes;
  }

  Buffer get(const std::string& location) {
    return wait_for<Buffer>(
        [&](const Call& call, auto done) { read_object(store_->open(location, {}), call, done); });
  }

  test::FaultyServer server_;
  const StorageOptions options_{.endpoint = server_.endpoint(),
                                .credentials = [] { return Credentials{"key", "secret"}; },
                                .stall_timeout = 500ms,
                                .max_tries = 20,
                                .connections = 8,
                                .part_bytes = 5 << 20};
  const std::shared_ptr<Store> store_ = store_for("s3://b", options_);
};

TEST_F(FaultyStore, TakesAsManyPartsAsTheLimitAndNotAByteMore) {
  const auto upload = [&](std::size_t size) {
    const auto server = std::make_shared<Server>(Server{http_options(options_)});
    const auto sink = upload_by(
        s3_upload(*server, {.url = server_.endpoint() + "/b/k", .most_parts = 2}, {}), server, {});
    sink->write(Buffer::from_string(std::string(size, 'x')));
    sink->commit();
  };
  upload(2 * smallest_part);
  EXPECT_EQ(server_.parts_of_last_upload(), 2);
  EXPECT_THAT(test::error_of([&] { upload(2 * smallest_part + 1); }),
              testing::HasSubstr("needs over 2 parts"));
  EXPECT_EQ(get("s3://b/k").size(), 2 * smallest_part);
}

TEST_F(FaultyStore, KeepsAnObjectOfSeveralPartsUntilItIsRemoved) {
  const std::string bytes = put_random("s3://b/k", 11 << 20);
  store_->create("s3://b/k", {})->write(Buffer::from_string(std::string(11 << 20, 'x')));
  EXPECT_TRUE(get("s3://b/k").text() == bytes);
  store_->remove("s3://b/k");
  EXPECT_THAT(test::error_of([&] { get("s3://b/k"); }), testing::StartsWith("not_found"));
}

TEST_F(FaultyStore, AnswersEachRangeOnceWithItsBytesOrItsCallsEnd) {
  const std::string bytes = put_random("s3://b/k", 200'000);
  const auto source = store_->open("s3://b/k", {});
  constexpr std::size_t calls = 60;
  constexpr std::size_t ranges_per_call = 4;
  std::vector<std::atomic<int>> answers(calls * ranges_per_call);
  std::atomic<std::size_t> left = answers.size();
  const auto all_answered = std::make_shared<std::promise<void>>();
  std::mt19937 random(3);
  for (std::size_t number = 0; number < calls; ++number) {
    const bool cancels = number % 3 == 1;
    const bool times_out = number % 3 == 2;
    const Call call({.timeout = times_out ? std::optional(1ms * (random() % 20)) : std::nullopt});
    std::vector<ByteRange> ranges(ranges_per_call);
    for (ByteRange& range : ranges) range = {random() % 100'000, random() % 100'000};
    source->read(ranges, "\"1\"", call, [=, &bytes, &answers, &left](auto index, auto result) {
      if (result.ok()) {
        EXPECT_TRUE(result.value().text() ==
                    bytes.substr(ranges[index].offset, ranges[index].length));
      } else {
        EXPECT_TRUE(cancels || times_out) << result.error().what();
        EXPECT_EQ(result.error().kind(), cancels ? ErrorKind::cancelled : ErrorKind::timeout);
      }
      ++answers[number * ranges_per_call + index];
      if (--left == 0) all_answered->set_value();
    });
    std::this_thread::sleep_for(1us * (random() % 1000));
    if (cancels) call.cancel();
  }
  all_answered->get_future().wait();
  for (const auto& count : answers) EXPECT_EQ(count, 1);
}

TEST_F(FaultyStore, ServesADatasetAndSurvivesOneWithABadFile) {
  for (const char* name : {"d/k=1/f", "d/k=2/f", "d/k=3/f"}) {
    const Schema schema = parse_schema("a int64");
    Writer writer(create({std::string("s3://b/") + name, options_}), schema);
    const auto rows = static_cast<std::size_t>(name[4] - '0');
    writer.write({rows, {repeat(7, schema.fields[0].type, rows)}});
    writer.close();
  }
  Listing listing = open_dataset({{"s3://b/d", options_}});
  EXPECT_EQ(listing.dataset().schema().fields, parse_schema("a int64, k int64").fields);
  EXPECT_EQ(read({"s3://b/d/*/f", options_}, {.where = "k = 2 AND a = 7"}).count(), 2);
  put_random("s3://b/d/bad", 100);
  EXPECT_THAT(test::error_of([&] { listing.refresh(); }),
              testing::StartsWith("corrupt: s3://b/d/bad: "));
  EXPECT_EQ(listing.files().size(), 3);
}

}  // namespace
}  // namespace marquet
