#include <gmock/gmock.h>

#include "iceberg/upkeep/retention.hpp"
#include "marquet/option_values.hpp"
#include "support/errors.hpp"

namespace marquet::iceberg {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

/// Snapshot N was made at 100 N ms. Main is 1, 2, 5, 6; 3 and 4 branch off from 2.
TableMetadata history(const std::string& refs, Properties properties = {}) {
  TableMetadata table{.properties = std::move(properties), .current_snapshot_id = 6};
  for (const auto& [id, parent] : {std::pair{1, 0}, {2, 1}, {3, 2}, {4, 3}, {5, 2}, {6, 5}})
    table.snapshots.push_back({.id = id, .parent_id = parent, .timestamp_ms = id * 100L});
  table.json = R"({"refs": {)" + refs + "}}";
  return table;
}

std::set<std::int64_t> expired(const TableMetadata& table, std::int64_t age_ms) {
  return Retention(table, age_ms, 600).expired;
}

TEST(Retention, KeepsWhatIsYoungOnABranchOrOnNone) {
  EXPECT_THAT(expired(history(""), 200), ElementsAre(1, 2, 3));
  EXPECT_THAT(expired(history(""), 0), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(expired(history("", {{"history.expire.min-snapshots-to-keep", "3"}}), 0),
              ElementsAre(1, 3, 4));
}

TEST(Retention, GivesABranchItsOwnAgeAndATagOnlyItsHead) {
  const auto with = [](const std::string& ref) {
    return history(R"("r": {"snapshot-id": 4, )" + ref + "}");
  };
  EXPECT_THAT(expired(with(R"("type": "tag")"), 0), ElementsAre(1, 2, 3, 5));
  EXPECT_THAT(expired(with(R"("type": "branch", "max-snapshot-age-ms": 400)"), 0),
              ElementsAre(1, 5));
  EXPECT_THAT(expired(with(R"("type": "branch", "max-snapshot-age-ms": 1)"), 1000), ElementsAre(3));
}

TEST(Retention, EndsAnyRefButMainAtItsAge) {
  const TableMetadata table = history(R"("old": {"type": "tag", "snapshot-id": 1})",
                                      {{"history.expire.max-ref-age-ms", "1"}});
  const Retention retention(table, 0, 10'000);
  EXPECT_THAT(retention.expired_refs, ElementsAre("old"));
  EXPECT_THAT(retention.expired, ElementsAre(1, 2, 3, 4, 5));
}

TEST(LengthsOfTime, AreSecondsOrHaveAUnit) {
  const std::pair<const char*, std::chrono::milliseconds> cases[] = {
      {"0", 0s},    {"90", 90s},  {"1.5", 1500ms}, {"20ms", 20ms},
      {"30s", 30s}, {"5m", 5min}, {"12h", 12h},    {"3d", 72h}};
  for (const auto& [text, length] : cases) EXPECT_EQ(parse_time_span(text), length) << text;
  for (const char* text : {"", "d", "-1", "3x", "1h30m", "inf"})
    EXPECT_THAT(error_of([&] { parse_time_span(text); }), HasSubstr("length of time")) << text;
  EXPECT_EQ(parse_seconds("2m"), 2min);
  EXPECT_THAT(error_of([] { parse_seconds("0s"); }), HasSubstr("above 0"));
}

}  // namespace
}  // namespace marquet::iceberg
