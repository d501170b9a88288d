#include <gmock/gmock.h>

#include <map>
#include <random>

#include "key_index/hash_order.hpp"
#include "key_index/merging.hpp"
#include "support/sample_file.hpp"

namespace marquet::key_index {
namespace {

constexpr std::uint64_t hashes = std::uint64_t{1} << hash_bits;

using Draw = std::function<std::uint64_t(std::mt19937_64&)>;

/// Ways in which hashes may fall, of which only the first is likely.
const std::vector<Draw> spreads = {
    [](auto& random) { return random() % hashes; },
    [](auto& random) { return random() % 300 * (hashes / 300); },
    [](auto& random) { return random() % 2 == 0 ? 77 : random() % hashes; },
    [](auto& random) { return hashes - 1 - random() % 9000; },
    [](auto& random) { return random() % 3; },
};

std::vector<Entry> drawn(const Draw& draw, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Entry> entries;
  for (std::uint64_t row = 0; row < count; ++row) entries.push_back({draw(random), row});
  return entries;
}

std::vector<Entry> in_order(std::vector<Entry> entries) {
  std::ranges::stable_sort(entries, {}, &Entry::hash);
  return entries;
}

using RowsByHash = std::map<std::uint64_t, std::vector<std::int64_t>>;

struct StoredRun {
  RunEntry entry;
  std::shared_ptr<Buffer> bytes = std::make_shared<Buffer>();

  ByteSpan at(ByteRange range) const { return bytes->span().subspan(range.offset, range.length); }

  std::vector<std::int64_t> rows_of(std::uint64_t hash) const {
    const ByteRange window = window_of(entry, hash);
    std::vector<Entry> found;
    read_entries(entry, at(window), window.offset, hash, found);
    std::vector<std::int64_t> rows;
    if (found.empty() || std::cmp_less(found.front().value, entry.rows)) {
      for (const Entry& each : found) rows.push_back(static_cast<std::int64_t>(each.value));
      return rows;
    }
    const ByteRange list = list_of(entry, found.front(), &found.at(1));
    std::vector<RowRange> ranges;
    read_list(entry, at(list), list.offset, ranges);
    for (const RowRange range : ranges) {
      for (std::int64_t row = range.begin; row < range.end; ++row) rows.push_back(row);
    }
    return rows;
  }

  MergeInput input() const {
    return {entry,
            std::make_shared<const Contents>(entry, at(entry.contents), Limits(), std::nullopt),
            [this](const std::vector<ByteRange>& ranges) {
              std::vector<Buffer> parts;
              for (const ByteRange range : ranges)
                parts.push_back(bytes->slice(range.offset, range.length));
              return parts;
            }};
  }
};

/// Of two files, each with half of `rows`.
StoredRun run_of(std::uint64_t id, const std::vector<Entry>& entries, std::int64_t rows) {
  static const FileKind kind =
      FileKind::of(File::open(memory_source(test::sample_file(1, {}))).metadata());
  const std::vector<std::string_view> maps(kind.outline.marks.size(), "map");
  StoredRun run;
  RunWriter out(id, memory_sink(run.bytes));
  for (const char* name : {"a", "b"}) out.add_file({name, id}, kind, {rows / 2}, maps);
  out.add_rows(in_order(entries));
  run.entry = load_entry(save_entry(out.finish()).span());
  return run;
}

void expect_holds(const StoredRun& run, const RowsByHash& expected) {
  const std::size_t step = expected.size() / 300 + 1;
  std::size_t seen = 0;
  for (const auto& [hash, rows] : expected) {
    if (seen++ % step != 0) continue;
    ASSERT_EQ(run.rows_of(hash), rows) << hash;
    for (const unsigned bit : {0U, 20U, hash_bits - 1}) {
      const std::uint64_t other = hash ^ std::uint64_t{1} << bit;
      ASSERT_EQ(run.rows_of(other).empty(), !expected.contains(other)) << other;
    }
  }
}

TEST(HashOrder, SortsAnyHashesStablyInLittleMemory) {
  for (const Draw& draw : spreads) {
    for (const std::size_t count : {0, 1, 25, 3000, 60'000}) {
      const std::vector<Entry> entries = drawn(draw, count, count);
      HashOrder order(256 << 10, {});
      order.add(entries);
      std::vector<Entry> sorted;
      order.finish([&](std::span<const Entry> some) {
        sorted.insert(sorted.end(), some.begin(), some.end());
      });
      ASSERT_TRUE(std::ranges::equal(sorted, in_order(entries), {}, &Entry::value, &Entry::value))
          << count;
    }
  }
}

TEST(Runs, GiveEachHashJustItsRows) {
  for (const Draw& draw : spreads) {
    // With many rows, an entry keeps only some bits of its hash.
    for (const std::int64_t rows : {40'000, 20'000'000}) {
      std::vector<Entry> entries = drawn(draw, 40'000, 1);
      RowsByHash expected;
      for (Entry& entry : entries) {
        entry.value *= static_cast<std::uint64_t>(rows / 40'000);
        expected[entry.hash].push_back(static_cast<std::int64_t>(entry.value));
      }
      expect_holds(run_of(1, entries, rows), expected);
    }
  }
}

TEST(Runs, HaveANarrowWindowAndTakeAbout8BytesARow) {
  const StoredRun run = run_of(1, drawn(spreads[0], 200'000, 2), 200'000);
  EXPECT_LE(run.entry.shape.window, 2);
  EXPECT_LT(run.entry.bytes(), 200'000 * 8.4);

  const Draw repeating = [](auto& random) { return std::mt19937_64(random() % 500)() % hashes; };
  const StoredRun uneven = run_of(1, drawn(repeating, 50'000, 2), 50'000);
  EXPECT_LE(uneven.entry.shape.window, 16);
  EXPECT_LT(uneven.entry.bytes(), 50'000 * 10);
}

TEST(Runs, MergeWithoutTheRowsOfDeadFiles) {
  constexpr std::int64_t rows = 70'000;
  for (const Draw& draw : spreads) {
    const std::vector<Entry> first = drawn(draw, rows, 3);
    const std::vector<Entry> second = drawn(draw, 1000, 4);
    const std::vector<StoredRun> runs = {run_of(1, first, rows), run_of(2, second, 1000)};
    std::vector<MergeInput> inputs = {runs[0].input(), runs[1].input(), runs[1].input()};
    inputs[0].dead_files = {true, false};

    RowsByHash expected;
    for (const Entry& entry : std::span(first).subspan(rows / 2))
      expected[entry.hash].push_back(static_cast<std::int64_t>(entry.value) - rows / 2);
    for (const Entry& entry : second)
      expected[entry.hash].push_back(static_cast<std::int64_t>(entry.value) + rows / 2);
    StoredRun merged;
    RunWriter out(3, memory_sink(merged.bytes));
    merge(inputs, 0, out);
    merged.entry = out.finish();
    EXPECT_EQ(merged.input().contents->files.size(), 3);
    expect_holds(merged, expected);
  }
}

TEST(Runs, NoticeAChangeToAnyByteThatIsRead) {
  StoredRun run = run_of(1, drawn(spreads[2], 600, 5), 600);
  const std::string whole(run.bytes->text());
  for (std::size_t at = run.entry.lists.offset; at < whole.size(); at += 7) {
    std::string changed = whole;
    changed[at] ^= 4;
    *run.bytes = Buffer::from_string(changed);
    EXPECT_THROW(verify(run.input(), 0), Error) << at;
  }
}

}  // namespace
}  // namespace marquet::key_index
