#include <gmock/gmock.h>

#include <thread>

#include "marquet/iceberg/table.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace marquet::iceberg {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

std::unique_ptr<BatchReader> numbers(std::int64_t first, std::int64_t end) {
  ArrayBuilder column({.id = TypeId::int64});
  for (std::int64_t number = first; number < end; ++number) column.append(number);
  return read_batches(parse_schema("n int64"), {{column.length(), {column.finish()}}});
}

class Changes : public testing::TestWithParam<const char*> {
 protected:
  std::vector<std::int64_t> stored() {
    table.refresh();
    std::vector<std::int64_t> all;
    for (const Batch& batch : table.read().collect()) {
      const auto* values = batch.columns[0].values.as<std::int64_t>();
      all.insert(all.end(), values, values + batch.num_rows);
    }
    std::ranges::sort(all);
    return all;
  }

  test::Scratch folder;
  Table table = Table::create(
      open_catalog("sqlite:///" + folder.path() + "/catalog.db"), TableName::parse("db.t"),
      parse_schema("n int64"),
      {.properties = {{"write.delete.mode", GetParam()}, {"write.merge.mode", GetParam()}}});
};

TEST_P(Changes, CountTheirRows) {
  table.append(*numbers(0, 6));
  EXPECT_EQ(table.delete_rows(Column("n") < 2).rows_deleted, 2);
  const ChangeReport upserted = table.upsert(*numbers(5, 8), {"n"});
  EXPECT_EQ(upserted.rows_updated, 1);
  EXPECT_EQ(upserted.rows_inserted, 2);
  table.alter({.add = parse_schema("cost double").fields, .rename = {{"n", "m"}}});
  table.alter({.rename = {{"m", "n"}}});
  EXPECT_EQ(table.overwrite(*numbers(9, 10), Column("n") > 5).rows_deleted, 2);
  EXPECT_THAT(error_of([&] { table.overwrite(*numbers(0, 1), Column("n") > 5); }),
              HasSubstr("outside"));
  EXPECT_THAT(stored(), ElementsAre(2, 3, 4, 5, 9));
}

TEST_P(Changes, RunBesideAnAppenderOnOneHandle) {
  table.append(*numbers(0, 10));
  Appender out = table.appender({.max_delay = std::chrono::milliseconds(1), .max_rows = 20});
  {
    std::vector<std::jthread> threads;
    for (const std::int64_t first : {100, 200}) {
      threads.emplace_back([&, first] {
        for (std::int64_t at = first; at < first + 100; at += 5) out.write(*numbers(at, at + 5));
      });
      threads.emplace_back([&] { table.upsert(*numbers(5, 15), {"n"}); });
    }
  }
  out.close();
  EXPECT_EQ(out.durable_rows(), 200);
  EXPECT_EQ(stored().size(), 215U);
}

INSTANTIATE_TEST_SUITE_P(Modes, Changes, testing::Values("copy-on-write", "merge-on-read"));

}  // namespace
}  // namespace marquet::iceberg
