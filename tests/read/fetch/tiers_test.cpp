#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "read/fetch/rig.hpp"
#include "storage/stored_source.hpp"
#include "support/scratch.hpp"

namespace marquet::test {
namespace {

std::string own_cache_file(const Scratch& folder) {
  return folder / ("marquet-1-" + std::to_string(::geteuid()) + ".cache");
}

/// Only such a source is asked whether its object has changed, and not for its tail.
struct OfAStore final : StoredSource {
  explicit OfAStore(std::shared_ptr<Source> source) : inner(std::move(source)) {}

  std::string name() const override { return inner->name(); }
  std::string identity() const override { return inner->identity(); }
  std::string location() const override { return {}; }
  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    inner->read_tail(length, call, std::move(done));
  }
  void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
            RangeCallback done) override {
    inner->read(std::move(ranges), version, call, std::move(done));
  }

  std::shared_ptr<Source> inner;
};

TEST(DiskTier, ReadsWhatItsFirstFormatStored) {
  const Scratch folder;
  const std::filesystem::path stored = std::filesystem::path(MARQUET_TESTS) / "stored/disk_cache";
  std::filesystem::copy_file(stored / "1.cache", own_cache_file(folder));
  std::filesystem::permissions(own_cache_file(folder), std::filesystem::perms::owner_read |
                                                           std::filesystem::perms::owner_write);
  // The cache has all of the file, so these bytes are never looked at.
  const auto source =
      std::make_shared<TestSource>(Buffer::from_string(std::string(100, '?')), "store/a", "v1");
  const File file =
      File::open(std::make_shared<OfAStore>(source),
                 {.cache = std::make_shared<Cache>(CacheOptions{.directory = folder.path()})});
  std::vector<std::int64_t> all(300);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(ids_of(file.read().collect()), all);
  EXPECT_EQ(source->requests, 1);
}

TEST(DiskTier, ForgetsAPageThatCameDamaged) {
  const Scratch folder;
  const auto source = std::make_shared<TestSource>(sample_file(), "store/a");
  const auto open = [&] {
    return File::open(source,
                      {.cache = std::make_shared<Cache>(CacheOptions{.directory = folder.path()})});
  };
  const File first = open();
  source->spoil = [](std::string& bytes) { bytes.back() ^= 1; };
  const ReadOptions seventh{.columns = {"id"}, .where = "id = 7"};
  EXPECT_THROW(first.read(seventh).collect(), Error);
  source->spoil = nullptr;
  EXPECT_EQ(open().read(seventh).count(), 1);
}

/// Refuses what would take it past a limit.
class CappedMemory final : public MemoryResource {
 public:
  explicit CappedMemory(std::size_t limit) : limit_(limit) {}

  void* allocate(std::size_t size) override {
    if ((bytes_ += size) <= limit_) return operator new(size);
    bytes_ -= size;
    ++refusals;
    return nullptr;
  }

  void deallocate(void* memory, std::size_t size) noexcept override {
    bytes_ -= size;
    operator delete(memory);
  }

  std::atomic<int> refusals = 0;

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> bytes_ = 0;
};

std::vector<std::int64_t> ids_one_batch_at_a_time(const Scan& scan) {
  std::vector<std::int64_t> ids;
  const std::unique_ptr<ScanReader> reader = scan.start();
  while (const std::optional<Batch> batch = reader->next())
    std::ranges::copy(ids_of({*batch}), std::back_inserter(ids));
  return ids;
}

TEST(RefusedMemory, AScanReadsLessFarAheadAndGivesEachRowOnce) {
  const Buffer bytes = make_file(30'000, 0, Codec::zstd, 400);
  const std::vector<ReadOptions> reads = {
      {},
      {.where = "id >= 1234 AND text LIKE '1%'"},
      {.rows = {{10, 9000}, {20'000, 29'000}}, .limit = 12'345}};
  static CappedMemory memory(1 << 20);  // What a run leaves behind may outlive the test.
  for (const ReadOptions& options : reads) {
    const int refused_before = memory.refusals;
    const File capped =
        File::open(memory_source(bytes), {.index_bytes = 0, .runtime = {.memory = &memory}});
    EXPECT_EQ(ids_one_batch_at_a_time(capped.read(options)),
              ids_of(File::open(memory_source(bytes)).read(options).collect()));
    EXPECT_GT(memory.refusals, refused_before);
  }
}

TEST(RefusedMemory, AScanWithNoRoomForOnePageFails) {
  static CappedMemory memory(20'000);
  const File file = File::open(memory_source(make_file(5000, 0, Codec::zstd, 400)),
                               {.runtime = {.memory = &memory}});
  const Result<std::vector<std::int64_t>> ids =
      attempt([&] { return ids_one_batch_at_a_time(file.read()); });
  ASSERT_FALSE(ids.ok());
  EXPECT_EQ(ids.error().kind(), ErrorKind::out_of_memory);
}

}  // namespace
}  // namespace marquet::test
