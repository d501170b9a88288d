#include <gmock/gmock.h>
#include <future>

#include "scan/task.hpp"
#include "support/errors.hpp"
#include "support/sample_file.hpp"

namespace marquet {
namespace {

using testing::ElementsAre;

class OrderedTasksOfAFile : public testing::Test {
 protected:
  Dataset dataset(std::vector<FileTask> tasks) const {
    return dataset_of_tasks(file.schema(), listed_tasks(std::move(tasks)), {});
  }

  const File file =
      File::open(memory_source(test::sample_file(1'000, {.row_group_rows = 300, .page_rows = 50})));
};

TEST_F(OrderedTasksOfAFile, AreNotOpenedWhereTheirBoundsCannotWin) {
  const FileTask low{.file = {memory_source(Buffer::from_string("not Parquet")), {}},
                     .bounds = {{{0}, {.min = -9, .max = 1'990, .null_count = 0}}},
                     .num_rows = 10};
  const FileTask high{
      .file = LazyFile(file), .bounds = {{{0}, {.min = 0, .max = 1'998}}}, .num_rows = 1'000};
  const Dataset both = dataset({low, high});
  EXPECT_THAT(test::integers(both.read({.limit = 2, .order_by = {{"id", true}}})),
              ElementsAre(1'998, 1'996));
  EXPECT_THAT(
      test::error_of([&] { both.read({.limit = 9, .order_by = {{"id", true}}}).collect(); }),
      testing::StartsWith("corrupt"));
}

TEST_F(OrderedTasksOfAFile, ArePagedThroughWithTheirTiesWhateverTheBudget) {
  const Dataset twice = dataset({{LazyFile(file)}, {LazyFile(file)}});
  for (const std::uint64_t budget : {1U << 10, 1U << 28}) {
    ReadOptions options{
        .where = "id >= 1900", .limit = 7, .read_ahead_bytes = budget, .order_by = {{"id", true}}};
    std::vector<std::int64_t> all;
    for (std::optional<std::string> cursor = ""; cursor;) {
      options.after = *cursor;
      const Scan scan = twice.read(options);
      std::ranges::copy(test::integers(scan), std::back_inserter(all));
      cursor = scan.cursor();
    }
    ASSERT_EQ(all.size(), 100);
    for (std::int64_t at = 0; at < 100; ++at) EXPECT_EQ(all[at], 1'998 - at / 2 * 2);
  }
}

TEST_F(OrderedTasksOfAFile, MayBeDroppedAtAnyPoint) {
  for (int wait = 0; wait < 50; ++wait) {
    const auto limit = wait % 2 == 0 ? std::optional<std::int64_t>(400) : std::nullopt;
    const auto ended = std::make_shared<std::promise<bool>>();
    auto reader = file.read({.limit = limit, .order_by = {{"id", true}}}).start_async();
    reader->next_async([ended](const Result<std::optional<Batch>>& batch) {
      ended->set_value(batch.ok() || batch.error().kind() == ErrorKind::cancelled);
    });
    std::this_thread::sleep_for(std::chrono::microseconds(wait * wait));
    reader.reset();
    EXPECT_TRUE(ended->get_future().get());
  }
}

TEST(FileFinders, AreGivenNoTestInsideAColumn) {
  struct Finder final : FileFinder {
    void find(const Filter& filter, const Call& call, Callback<FoundFiles> done) override {
      given = filter;
      done(FoundFiles{{}, call});
    }
    Filter given;
  };
  const auto finder = std::make_shared<Finder>();
  const Dataset dataset(parse_schema("id int64, tags list<string>, doc json"), finder);
  dataset.read({.where = Column("id") == 1 && !(Column("tags").any() == "a")}).collect();
  EXPECT_THAT(finder->given.predicate().column(), ElementsAre(0));
  dataset.read({.where = Column("id") == 1 || Column("doc")["a"][0] > 2}).collect();
  EXPECT_EQ(finder->given.kind(), Filter::Kind::always);
}

}  // namespace
}  // namespace marquet
