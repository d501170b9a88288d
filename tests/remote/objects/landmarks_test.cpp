#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "base/text.hpp"
#include "marquet/loop.hpp"
#include "marquet/remote.hpp"
#include "support/loopback_server.hpp"

namespace marquet {
namespace {

/// Lists ten keys a page, in the order that it was given them.
struct PagedBucket {
  std::vector<std::string> keys;
  bool takes_start_after = true;
  bool is_googles = false;

  test::Reply answer(const test::Request& request) const {
    std::size_t first = 0;
    for (const std::string_view setting : split(request.query, '&')) {
      const auto [name, value] = split_once(setting, '=');
      if (name == "continuation-token" || name == "pageToken")
        first = parse_unsigned(value).value();
      while (name == "startOffset" && first < keys.size() && keys[first] < value) ++first;
      while (name == "start-after" && takes_start_after && first < keys.size() &&
             keys[first] <= value)
        ++first;
    }
    const std::size_t end = std::min(first + 10, keys.size());
    if (is_googles) return {test::http_reply(200, googles_page(first, end))};
    std::string page = fmt::format(
        "<IsTruncated>{}</IsTruncated><NextContinuationToken>{}</NextContinuationToken>",
        end < keys.size(), end);
    for (std::size_t at = first; at < end; ++at)
      page += fmt::format("<Contents><Key>{}</Key><Size>1</Size></Contents>", keys[at]);
    return {test::http_reply(200, "<ListBucketResult>" + page + "</ListBucketResult>")};
  }

  std::string googles_page(std::size_t first, std::size_t end) const {
    std::string items;
    for (std::size_t at = first; at < end; ++at)
      items += fmt::format(R"({}{{"name":"{}","size":"1"}})", at == first ? "" : ",", keys[at]);
    return fmt::format(R"({{"kind":"storage#objects","nextPageToken":"{}","items":[{}]}})",
                       end < keys.size() ? std::to_string(end) : "", items);
  }

  /// Expects every key once and in order, and returns the rounds that this took.
  std::uint64_t list_by(const std::vector<std::string>& landmarks) const {
    const test::LoopbackServer server(
        [this](const test::Request& request) { return answer(request); });
    StorageOptions storage;
    storage.endpoint = storage.gcs.endpoint = server.endpoint();
    storage.anonymous = true;
    const std::string folder = is_googles ? "gs://bucket/" : "s3://bucket/";
    const auto store = store_for(folder, storage);
    const FoundObjects found =
        wait_for<FoundObjects>([&](const Call& call, Callback<FoundObjects> done) {
          store->list(folder, {.landmarks = [&](const auto& give) { give(landmarks); }}, call,
                      std::move(done));
        });
    std::vector<std::string> listed;
    for (const ObjectInfo& object : found.objects) listed.push_back(object.location.substr(12));
    EXPECT_THAT(listed, testing::UnorderedElementsAreArray(keys));
    EXPECT_TRUE(std::ranges::is_sorted(listed));
    return found.call.stats().rounds;
  }
};

PagedBucket bucket_of_50() {
  PagedBucket bucket;
  for (int number = 10; number < 60; ++number) bucket.keys.push_back(std::to_string(number));
  return bucket;
}

const std::vector<std::string> every_ninth = {"18", "27", "36", "45", "54"};

TEST(Landmarks, LetAllPagesButTheFirstComeInOneRound) {
  EXPECT_EQ(bucket_of_50().list_by({}), 5);
  EXPECT_EQ(bucket_of_50().list_by(every_ninth), 2);
}

TEST(Landmarks, ServeWhereAListingStartsAtItsKeyRatherThanAfterIt) {
  PagedBucket bucket = bucket_of_50();
  bucket.is_googles = true;
  EXPECT_EQ(bucket.list_by(every_ninth), 2);
  bucket.list_by({"", "40", "405", "405", "22", "59", "9"});
}

TEST(Landmarks, ThatAreWrongLoseNoKey) {
  bucket_of_50().list_by({"", "40", "405", "405", "22", "59", "9"});
}

TEST(Landmarks, AreGivenUpWhereAServerBreaksTheOrder) {
  PagedBucket bucket = bucket_of_50();
  bucket.takes_start_after = false;
  bucket.list_by(every_ninth);
  for (const std::ptrdiff_t from : {0, 10, 25}) {
    bucket = bucket_of_50();
    std::reverse(bucket.keys.begin() + from, bucket.keys.end());
    bucket.list_by(every_ninth);
  }
}

}  // namespace
}  // namespace marquet
