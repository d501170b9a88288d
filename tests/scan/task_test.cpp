#include <gmock/gmock.h>

#include "scan/task.hpp"
#include "support/errors.hpp"
#include "support/sample_file.hpp"

namespace marquet {
namespace {

using testing::ElementsAre;
using Numbers = std::vector<std::int64_t>;

class Tasks : public testing::Test {
 protected:
  Dataset dataset(std::vector<FileTask> tasks) const {
    return dataset_of_tasks(file.schema(), listed_tasks(std::move(tasks)), {});
  }

  static LazyFile unreadable() { return {memory_source(Buffer::from_string("not Parquet")), {}}; }

  static auto deleting(Numbers rows) {
    return known_deletes(std::make_shared<const Numbers>(std::move(rows)));
  }

  const Buffer bytes = test::sample_file(1'000, {.row_group_rows = 500, .page_rows = 100});
  const File file = File::open(memory_source(bytes));
};

TEST_F(Tasks, GiveOnlyTheRowsThatTheirSelectionAndDeletesLeave) {
  const FileTask task{.file = LazyFile(file),
                      .rows = RowSelection({498, 504}),
                      .load_deletes = deleting({499, 501})};
  EXPECT_THAT(test::integers(dataset({task}).read({.where = "id < 1006"})),
              ElementsAre(996, 1000, 1004));
}

TEST_F(Tasks, LoadDeletesOnlyForTheFilesThatAreOpenedAndFailWithThem) {
  FileTask broken{.file = LazyFile(file)};
  broken.load_deletes = [](const Call&, const Callback<DeletedRows>& done) {
    done(Error(ErrorKind::io, "no deletes"));
  };
  const Dataset both = dataset({{LazyFile(file)}, broken});
  EXPECT_THAT(test::integers(both.read({.limit = 2})), ElementsAre(0, 2));
  EXPECT_EQ(test::error_of([&] { both.read().count(); }), "io: no deletes");
}

TEST_F(Tasks, AreNotOpenedWhereTheirBoundsOrCountsRuleThemOut) {
  const FileTask far{
      .file = unreadable(), .bounds = {{{0}, {.min = 5'000, .max = 6'000}}}, .num_rows = 10};
  const Dataset both = dataset({far, {.file = LazyFile(file), .num_rows = 1'000}});
  EXPECT_THAT(test::integers(both.read({.where = "id = 4"})), ElementsAre(4));
  EXPECT_THAT(test::integers(both.take({12, 10})), ElementsAre(4, 0));
  EXPECT_THAT(test::error_of([&] { both.take({9}).count(); }), testing::StartsWith("corrupt"));
  EXPECT_THAT(
      test::error_of([&] { dataset({{.file = LazyFile(file), .num_rows = 3}}).take({1}).count(); }),
      testing::HasSubstr("it has 1000 rows, but is listed with 3"));
}

TEST_F(Tasks, WithReadyGroupsAreReadInOneRoundWithNoFooterOfTheirRowGroup) {
  const auto source =
      std::make_shared<test::RecordingSource>(bytes, CostModel{.latency_seconds = 0});
  const File bare =
      File::open(source, {.metadata = file.metadata().save(std::vector<std::size_t>{0})});
  std::vector<ChunkPlan> chunks;
  for (std::size_t leaf = 0; leaf < file.metadata().columns().size(); ++leaf) {
    const auto index = std::make_shared<OffsetIndexArtifact>();
    index->pages = file.page_index(1, leaf)->locations;
    chunks.emplace_back(leaf, file.metadata().chunk(1, leaf), index);
  }
  const ReadyGroup group{
      1, {500, 1'000}, RowSelection({205, 209}), [&](std::size_t leaf) { return chunks[leaf]; }};
  const FileTask task{
      .file = LazyFile(bare), .load_deletes = deleting({706}), .ready_groups = {{group}}};
  const Scan scan = dataset({task}).read({.columns = {"_row"}, .where = "id != 1414"});
  EXPECT_THAT(test::integers(scan), ElementsAre(705, 708));
  EXPECT_EQ(scan.stats().rounds, 1);
  EXPECT_THAT(test::pages_in(bytes, source->take_requests()), ElementsAre("1:id[2]"));
}

TEST_F(Tasks, GiveBatchesInStepAcrossRowGroupsAndFiles) {
  const Dataset twice = dataset({{LazyFile(file)}, {LazyFile(file)}});
  const auto sizes = [&](const ReadOptions& options) {
    Numbers all;
    for (const Batch& batch : twice.read(options).collect()) all.push_back(batch.num_rows);
    EXPECT_EQ(test::integers(twice.read(options)), test::integers(twice.read()));
    return all;
  };
  EXPECT_THAT(sizes({.batch_rows = 700, .batch_multiple = 700}), ElementsAre(700, 700, 600));
  EXPECT_THAT(sizes({.batch_multiple = 240}), ElementsAre(480, 240, 240, 240, 240, 240, 240, 80));
  EXPECT_THAT(test::error_of([&] { twice.read({.batch_multiple = 0}); }),
              testing::HasSubstr("batch_multiple"));
}

}  // namespace
}  // namespace marquet
