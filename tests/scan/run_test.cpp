#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <stdexcept>

#include "format/page_header.hpp"
#include "marquet/dataset.hpp"
#include "support/errors.hpp"
#include "support/sample_file.hpp"
#include "support/written_file.hpp"

namespace marquet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Buffer& sample() {
  static const Buffer bytes =
      sample_file(40'000, {.compression = Codec::none, .row_group_rows = 2000, .page_rows = 500});
  return bytes;
}

/// Runs tasks only when told to, so that a test can see what a scan does while nobody asks.
class ManualExecutor final : public Executor {
 public:
  void post(std::function<void()> task) override { tasks_.push_back(std::move(task)); }
  std::size_t concurrency() const override { return 1; }
  void drain() {
    for (; !tasks_.empty(); tasks_.pop_front()) tasks_.front()();
  }

 private:
  std::deque<std::function<void()>> tasks_;
};

class ManualScan : public testing::Test {
 protected:
  void SetUp() override {
    File::open_async(source, {.runtime = {executor}}, Call({.runtime = {executor}}),
                     [this](Result<File> opened) { file = std::move(opened).value(); });
    executor->drain();
  }
  void TearDown() override { executor->drain(); }

  std::shared_ptr<ManualExecutor> executor = std::make_shared<ManualExecutor>();
  std::shared_ptr<RecordingSource> source = std::make_shared<RecordingSource>(sample());
  std::optional<File> file;
};

TEST_F(ManualScan, StopsFetchingWhenItsConsumerStalls) {
  const auto reader = file->read({.read_ahead_bytes = 800'000}).start_async();
  std::size_t rows = 0;
  reader->next_async([&](Result<std::optional<Batch>> batch) { rows = batch.value()->num_rows; });
  executor->drain();
  EXPECT_GT(rows, 0);
  EXPECT_GT(reader->stats().bytes_fetched, 200'000);
  EXPECT_LT(reader->stats().bytes_fetched, 1'000'000);
}

TEST_F(ManualScan, TellsAWaitingConsumerWhenItIsDropped) {
  auto reader = file->read().start_async();
  std::string outcome;
  reader->next_async(
      [&](Result<std::optional<Batch>> batch) { outcome = error_of([&] { batch.value(); }); });
  reader.reset();
  executor->drain();
  EXPECT_EQ(outcome, "cancelled: the scan was cancelled");
}

TEST(AScan, RunsAgainAndCutsBatchesToTheSizeAsked) {
  const Scan scan =
      File::open(memory_source(sample())).read({.rows = {{1990, 2025}}, .batch_rows = 10});
  for (int run = 0; run < 2; ++run) {
    std::vector<std::size_t> sizes;
    for (const Batch& batch : scan.collect()) sizes.push_back(batch.num_rows);
    EXPECT_THAT(sizes, ElementsAre(10, 10, 10, 5));
    EXPECT_EQ(scan.stats().rows, 35);
  }
}

TEST(AScan, GetsReadyWithoutWaitingOnlyWhileItIsSmallAndNear) {
  const File near = File::open(memory_source(sample()));
  const auto lookup = near.read({.where = "id = 4000"}).start();
  ASSERT_TRUE(lookup->try_to_get_ready());
  ASSERT_TRUE(lookup->try_to_get_ready());
  EXPECT_EQ(lookup->next().value().num_rows, 1);
  ASSERT_TRUE(lookup->try_to_get_ready());
  EXPECT_FALSE(lookup->next());

  // What was begun is taken up again by `next`.
  const File far = File::open(std::make_shared<RecordingSource>(sample()));
  for (const File& file : {near, far}) {
    const auto scan = file.read().start();
    bool was_always_ready = true;
    std::size_t rows = 0;
    while (rows < 40'000) {
      was_always_ready &= scan->try_to_get_ready();
      rows += scan->next().value().num_rows;
    }
    EXPECT_FALSE(was_always_ready);
    EXPECT_FALSE(scan->next());
  }
}

TEST(AScan, NamesThePageWhoseChecksumIsWrong) {
  const ByteRange page = File::open(memory_source(sample())).page_index(3, 3)->locations[2].range;
  std::string damaged(sample().text());
  damaged[page.end() - 1] ^= 1;
  const auto reader =
      File::open(memory_source(Buffer::from_string(damaged), "day.parquet")).read().start();
  const auto read_all = [&] {
    while (reader->next()) {
    }
  };
  const std::string expected =
      "corrupt: day.parquet: row group 3, column \"text\", page 2: checksum mismatch";
  EXPECT_EQ(error_of(read_all), expected);
  EXPECT_EQ(error_of(read_all), expected);
}

TEST(APageHeader, MayTakeAMebibyte) {
  BufferBuilder page;
  write_page_header({.compressed_bytes = 4, .uncompressed_bytes = 4, .value_count = 1}, page);
  // In place of the struct's end: a binary field of an unknown id, 2^20 bytes long.
  page.resize(page.size() - 1);
  page.append("\xF8\x80\x80\x40");
  page.append_repeated('x', 1 << 20);
  page.append_repeated(0, 1);
  page.append("body");
  const std::vector<Page> pages = split_pages(page.finish(), 4, Codec::none, {}, Call());
  ASSERT_EQ(pages.size(), 1);
  EXPECT_EQ(pages[0].load().text(), "body");
}

/// Passes requests on to the default reader, and lets a test spoil what comes back.
class SpoilingReader final : public RowGroupReader {
 public:
  explicit SpoilingReader(std::function<void(std::vector<Page>&)> spoil)
      : spoil_(std::move(spoil)) {}

  void read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
            const Call& call, ChunkCallback done) override {
    default_row_group_reader()->read(
        object, std::move(requests), call,
        [spoil = spoil_, done](std::size_t at, Result<std::vector<Page>> pages) {
          done(at, attempt([&] {
                 spoil(pages.value());
                 return pages.value();
               }));
        });
  }

 private:
  std::function<void(std::vector<Page>&)> spoil_;
};

Scan spoiled(std::function<void(std::vector<Page>&)> spoil, RowRange rows) {
  return File::open(memory_source(sample()),
                    {.reader = std::make_shared<SpoilingReader>(std::move(spoil))})
      .read({.columns = {"text"}, .rows = {rows}});
}

TEST(ACustomReader, HasWhatItReturnsChecked) {
  const std::vector<std::function<void(std::vector<Page>&)>> faults = {
      [](auto& pages) { pages.pop_back(); },
      [](auto& pages) { std::swap(pages.front(), pages.back()); },
      [](auto& pages) { ++pages.back().header.value_count; },
      [](auto& pages) { pages.back().load = nullptr; },
      [](auto& pages) { pages.back().load = [] { return Buffer::from_string("short"); }; },
  };
  for (const auto& fault : faults) {
    for (const RowRange rows : {RowRange{0, 2000}, RowRange{400, 1100}}) {
      EXPECT_THAT(error_of([&] { spoiled(fault, rows).collect(); }),
                  HasSubstr("row group 0, column \"text\""));
    }
  }
}

TEST(ACustomReader, HasItsOwnExceptionReachTheCaller) {
  const auto in_load = [](auto& pages) {
    pages[0].load = []() -> Buffer { throw std::range_error("mine"); };
  };
  try {
    spoiled(in_load, {0, 10}).collect();
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::external);
    EXPECT_THROW(std::rethrow_exception(error.cause()), std::range_error);
  }
}

class FixedFiles final : public FileFinder {
 public:
  explicit FixedFiles(std::vector<DatasetFile> files) : files_(std::move(files)) {}
  void find(const Filter&, const Call& call, Callback<FoundFiles> done) override {
    done(FoundFiles{files_, call});
  }

 private:
  std::vector<DatasetFile> files_;
};

TEST(ADataset, FillsConstantsWidensTypesAndLeavesOutDeletedRows) {
  const LazyFile file(memory_source(sample_file(3, {})), {});
  const auto deleted = std::make_shared<const std::vector<std::int64_t>>(1, 1);
  const Dataset dataset(parse_schema("day int64, id decimal(20, 1), absent string"),
                        std::make_shared<FixedFiles>(std::vector<DatasetFile>{
                            {file, {{{0}, 7}}, nullptr}, {file, {{{0}, 8}}, deleted}}));
  EXPECT_THAT(integers(dataset.read({.where = "id >= 1.5 and absent is null"})),
              ElementsAre(7, 7, 8));
  EXPECT_THAT(integers(dataset.read({.columns = {"_row"}, .where = "day = 8"})), ElementsAre(0, 2));
  EXPECT_THAT(integers(dataset.take({5, 0})), ElementsAre(8, 7));
  EXPECT_EQ(error_of([&] { dataset.take({4}).collect(); }),
            "invalid_argument: 1 of the rows asked for are not in the dataset");
}

TEST(ADataset, GivesAZoneToTimesThatHaveNoneOnlyByFieldId) {
  Table times = column_of("timestamp(us)", {Timestamp{5}});
  times.schema.fields[0].field_id = 1;
  const auto files = std::make_shared<FixedFiles>(
      std::vector<DatasetFile>{{LazyFile(memory_source(write_table(times).bytes), {})}});
  Schema zoned = times.schema;
  zoned.fields[0].type.timezone = "UTC";
  zoned.fields[0].type.unit = TimeUnit::nano;
  EXPECT_THAT(integers(Dataset(zoned, files, {.by_field_id = true}).read()), ElementsAre(5000));
  EXPECT_THAT(error_of([&] { Dataset(zoned, files).read().collect(); }), testing::HasSubstr("UTC"));
}

}  // namespace
}  // namespace marquet::test
