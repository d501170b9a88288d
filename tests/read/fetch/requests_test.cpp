#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>

#include "read/fetch/requests.hpp"

namespace marquet {
namespace {

using Ranges = std::vector<ByteRange>;

TEST(Requests, ReadThroughAGapOnlyIfThatCostsLessThanARequest) {
  EXPECT_EQ(plan_requests({{0, 100'000}, {110'000, 100'000}, {400'000, 100'000}}, {}),
            (Ranges{{0, 210'000}, {400'000, 100'000}}));
}

TEST(Requests, WasteNoMoreThanAShareOfWhatIsWanted) {
  EXPECT_EQ(plan_requests({{0, 1000}, {20'000, 1000}}, {}), (Ranges{{0, 1000}, {20'000, 1000}}));
}

TEST(Requests, SpreadALargeRangeOverConnectionsButNotOverOne) {
  EXPECT_EQ(plan_requests({{0, 8'000'000}}, {}).size(), 8);
  EXPECT_EQ(plan_requests({{0, 8'000'000}}, {.connections = 1}).size(), 1);
}

TEST(Requests, MergeFurtherWhenTheyWouldQueueForConnections) {
  Ranges pages;
  for (std::uint64_t page = 0; page < 500; ++page) pages.push_back({page * 120'000, 40'000});
  EXPECT_LE(plan_requests(pages, {}).size(), 2 * CostModel().connections);
  pages.resize(50);
  EXPECT_EQ(plan_requests(pages, {}), pages);
}

TEST(Requests, LeaveTheGapsBetweenRangesThatAreFewAndFarBetween) {
  std::mt19937_64 random(1);
  Ranges rows;
  for (int row = 0; row < 256; ++row) rows.push_back({random() % 20'000 * 3000, 3000});
  std::uint64_t bytes = 0;
  for (const ByteRange request : plan_requests(rows, {})) bytes += request.length;
  EXPECT_LE(bytes, 256 * 3000 * 8 / 7);
}

TEST(Requests, AreDisjointAndCoverEveryRange) {
  setenv("RC_PARAMS", "seed=1", 1);
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint32_t, std::uint32_t>>& drawn,
                           std::uint8_t connections) {
    Ranges ranges;
    for (const auto& [offset, length] : drawn)
      ranges.push_back({offset % 50'000'000, length % 3'000'000});
    const Ranges requests = plan_requests(ranges, {.connections = connections});
    for (std::size_t at = 1; at < requests.size(); ++at)
      RC_ASSERT(requests[at - 1].end() <= requests[at].offset);
    for (const ByteRange range : ranges) {
      std::uint64_t covered = range.offset;
      for (const ByteRange request : requests) {
        if (request.offset <= covered) covered = std::max(covered, request.end());
      }
      RC_ASSERT(covered >= range.end());
    }
  }));
}

}  // namespace
}  // namespace marquet
