#include "cache/disk.hpp"

#include <random>
#include <thread>

#include "support/scratch.hpp"

namespace marquet {
namespace {

using test::Scratch;

std::string bytes_for(std::size_t number, std::size_t length) {
  std::mt19937 random(static_cast<std::uint32_t>(number));
  std::string bytes(length, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

TEST(DiskCache, GivesAnyPartOfAnEntry) {
  const Scratch folder;
  DiskCache disk(folder.path(), 1 << 20);
  const std::string bytes = bytes_for(1, 40'000);
  disk.put("a", as_bytes(bytes));
  EXPECT_EQ(disk.find("a").value().text(), bytes);
  for (const std::uint64_t offset : {0, 1, 16'383, 16'384, 32'768, 39'999}) {
    for (const std::uint64_t length : {1, 2, 16'384, 20'000}) {
      const std::optional<Buffer> part = disk.find("a", ByteRange{offset, length});
      ASSERT_EQ(part.has_value(), offset + length <= bytes.size());
      EXPECT_TRUE(!part || part->text() == bytes.substr(offset, length));
    }
  }
  disk.erase("a");
  EXPECT_FALSE(disk.find("a"));
}

TEST(DiskCache, WritersThatOverrunEachOtherNeverMixTheirEntries) {
  const Scratch folder;
  constexpr std::uint64_t budget = 200'000;
  std::atomic<int> hits = 0;
  std::vector<std::jthread> threads;
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      DiskCache disk(folder.path(), budget);
      std::mt19937 random(seed);
      for (int turn = 0; turn < 150; ++turn) {
        const std::size_t number = random() % 20;
        const std::string bytes = bytes_for(number, 1 + number * 1500);
        const std::optional<Buffer> found = disk.find(std::to_string(number));
        hits += found ? 1 : 0;
        EXPECT_TRUE(!found || found->text() == bytes);
        if (!found) disk.put(std::to_string(number), as_bytes(bytes));
        EXPECT_LE(disk.file_bytes(), budget);
      }
    });
  }
  threads.clear();
  EXPECT_GT(hits, 50);
}

}  // namespace
}  // namespace marquet
