// The pages, indexes, Bloom filters and row groups of written files.

#include <gmock/gmock.h>

#include <cmath>

#include "compression/codec.hpp"
#include "format/footer.hpp"
#include "support/written_file.hpp"
#include "write/column/dictionary_builder.hpp"

namespace marquet::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Le;

const Value null;

Table counting(std::size_t rows) {
  return flat_table("x int64", rows, [](std::size_t row, std::size_t) { return Value(row); });
}

/// Three pages of 100 rows that repeat ten words, then pages of words that never repeat.
std::string word_at(std::size_t row) {
  return "word " + std::to_string(row % 600 < 300 ? row % 10 : row * 7919 % 10'007 + 10);
}

Table repeating_then_distinct(std::size_t rows) {
  return flat_table("x string", rows, [](std::size_t row, std::size_t) { return word_at(row); });
}

TEST(Pages, KeepARecordWholeAndCountNullAndEmptyListsAsRows) {
  const std::vector<Value> many(10'000, 7);
  const WrittenFile file = write_table(
      lists_of({std::nullopt, {{}}, {{1, 2}}, many, std::vector<Value>{}, std::nullopt, {{3}}}),
      {.page_bytes = 1024});
  EXPECT_THAT(file.page_rows(0, 0), ElementsAre(3, 1, 3));
  const std::vector<PageHeader> headers = file.headers(0, 0);
  EXPECT_EQ(headers[headers.size() - 2].value_count, 10'000U);
}

TEST(Pages, PassTheirLimitByNoMoreThanOneRecord) {
  std::mt19937_64 random(1);
  const Table table = flat_table("x binary", 100'064, [&](std::size_t row, std::size_t) {
    return Bytes{row < 100'000 ? std::to_string(random() % 900) : random_bytes(random, 64 << 10)};
  });
  const WrittenFile file = write_table(table, {.page_bytes = 16 << 10});
  const std::vector<PageHeader> headers = file.headers(0, 0);
  EXPECT_EQ(headers[0].type, PageType::dictionary);
  std::size_t single_records = 0;
  for (const PageHeader& header : headers) {
    if (header.value_count == 1) ++single_records;
    EXPECT_LE(header.uncompressed_bytes, header.value_count == 1 ? 65U << 10 : 16U << 10);
  }
  EXPECT_EQ(single_records, 64U);
}

TEST(Pages, AreCutByRowsAndNeedNotLineUp) {
  std::mt19937_64 random(2);
  const Table table = flat_table("a boolean, b binary", 250, [&](std::size_t, std::size_t column) {
    return column == 0 ? Value(random() % 2 == 0) : Value(Bytes{random_bytes(random, 96)});
  });
  const WrittenFile file = write_table(table, {.page_bytes = 7300, .page_rows = 100});
  EXPECT_THAT(file.page_rows(0, 0), ElementsAre(100, 100, 50));
  EXPECT_THAT(file.page_rows(0, 1), ElementsAre(70, 70, 70, 40));
}

TEST(PageIndex, HasABoundaryOrderOnlyWhereBothBoundsAgree) {
  const auto order_of = [](const std::vector<Value>& values) {
    return write_table(column_of("int32", values), {.page_rows = 2}).column_index(0, 0).order;
  };
  EXPECT_EQ(order_of({1, 9, 2, 5}), BoundaryOrder::unordered);
  EXPECT_EQ(order_of({0, 6, 0, 5}), BoundaryOrder::descending);
  EXPECT_EQ(order_of({1, 2, null, null, 3, 4}), BoundaryOrder::ascending);
}

TEST(PageIndex, GivesAPageOfNullsALocationAndNoBounds) {
  const WrittenFile file =
      write_table(column_of("int32", {null, null, null, 100}), {.page_rows = 2});
  const std::vector<Statistics> pages = file.column_index(0, 0).pages;
  ASSERT_EQ(pages.size(), 2U);
  EXPECT_THAT(file.page_rows(0, 0), ElementsAre(2, 2));
  EXPECT_FALSE(pages[0].min || pages[0].max);
  EXPECT_EQ(pages[0].value_count, 2);
  EXPECT_EQ(pages[1].null_count, 1);
  EXPECT_EQ(file.metadata.chunk(0, 0).statistics.null_count, 3);

  const Statistics list = write_table(lists_of({{{null, 1}}})).column_index(0, 0).pages.at(0);
  EXPECT_EQ(list.min, Value(1));
  EXPECT_EQ(list.null_count, 1);
}

TEST(PageIndex, HasNoColumnIndexWhereAPageHasOnlyNaN) {
  const WrittenFile file = write_table(column_of("float64", {std::nan(""), 1.0}), {.page_rows = 1});
  const ChunkMetadata chunk = file.metadata.chunk(0, 0);
  EXPECT_FALSE(chunk.column_index);
  EXPECT_THAT(file.page_rows(0, 0), ElementsAre(1, 1));
  EXPECT_EQ(chunk.statistics.nan_count, 1);
  EXPECT_EQ(chunk.statistics.max, Value(1.0));
}

TEST(PageIndex, LocatesEachDataPageOfALaterRowGroupWithItsHeaderAndChecksum) {
  const WrittenFile file =
      write_table(repeating_then_distinct(300), {.row_group_rows = 150, .page_rows = 50});
  const ChunkMetadata chunk = file.metadata.chunk(1, 0);
  const std::vector<PageLocation> pages = file.locations(1, 0);
  ASSERT_EQ(pages.size(), 3U);
  EXPECT_EQ(chunk.dictionary_page_offset, file.metadata.chunk(0, 0).range.end());
  EXPECT_LT(chunk.dictionary_page_offset, chunk.data_page_offset);
  EXPECT_EQ(chunk.data_page_offset, pages[0].range.offset);
  EXPECT_EQ(chunk.range.end(), pages[2].range.end());
  for (const PageLocation& page : pages) {
    const ParsedPageHeader parsed = parse_page_header(file.at(page.range));
    EXPECT_EQ(parsed.header.type, PageType::data);
    EXPECT_EQ(parsed.size + parsed.header.compressed_bytes, page.range.length);
    EXPECT_EQ(parsed.header.crc, crc32(file.at(page.range).subspan(parsed.size)));
  }
}

TEST(Bounds, FollowEachTypesOwnOrderAcrossPages) {
  struct Case {
    std::string type;
    std::vector<Value> values;
    std::string min;
    std::string max;
  };
  using namespace std::string_literals;
  const std::string sign(8, '\xFF');
  const std::string zero(8, '\0');
  const std::vector<Case> cases = {
      {"uint64", {1, std::uint64_t{1} << 63}, "\1\0\0\0\0\0\0\0"s, "\0\0\0\0\0\0\0\x80"s},
      {"uint32", {0x8000'0000U, 1}, "\1\0\0\0"s, "\0\0\0\x80"s},
      {"int8", {5, -1}, "\xFF\xFF\xFF\xFF"s, "\5\0\0\0"s},
      {"float32", {0.0}, "\0\0\0\x80"s, "\0\0\0\0"s},
      {"float16", {2.0, std::nan(""), -1.0}, "\0\xBC"s, "\0\x40"s},
      {"boolean", {true, false}, "\0"s, "\1"s},
      {"decimal(19, 0)", {-1, 128, 5}, sign + "\xFF", zero + "\x80"},
      {"string", {"az", "aé", "", "b", "b\0"s}, "", "b\0"s},
      {"string", {std::string(99, 'a')}, std::string(64, 'a'), std::string(63, 'a') + "b"},
  };
  for (const Case& test : cases) {
    for (const std::int64_t page_rows : {1, 100}) {
      const WrittenFile file =
          write_table(column_of(test.type, test.values), {.page_rows = page_rows});
      EXPECT_EQ(file.metadata.chunk(0, 0).min_bytes, test.min) << test.type;
      EXPECT_EQ(file.metadata.chunk(0, 0).max_bytes, test.max) << test.type;
    }
  }
}

TEST(Dictionaries, GiveWayToDirectPagesOnceAndStartAfreshInTheNextRowGroup) {
  WriteOptions options{.row_group_rows = 600, .page_rows = 100, .dictionary_bytes = 120};
  const WrittenFile file = write_table(repeating_then_distinct(900), options);
  const std::vector<Encoding> first = file.page_encodings(0, 0);
  ASSERT_GE(first.size(), 6U);
  const auto is_indices = [](Encoding encoding) { return encoding == Encoding::rle_dictionary; };
  const auto index_pages = std::count_if(first.begin(), first.end(), is_indices);
  EXPECT_TRUE(std::is_partitioned(first.begin(), first.end(), is_indices));
  EXPECT_THAT(index_pages, testing::AnyOf(3, 4));
  EXPECT_THAT(file.page_encodings(1, 0), Each(Encoding::rle_dictionary));
  EXPECT_LE(file.headers(0, 0)[0].uncompressed_bytes, 120U);

  const ChunkMetadata chunk = file.metadata.chunk(0, 0);
  ASSERT_EQ(chunk.encoding_counts.size(), 3U);
  EXPECT_EQ(chunk.encoding_counts[0].page_type, PageType::dictionary);
  EXPECT_EQ(chunk.encoding_counts[1].count, index_pages);
  EXPECT_EQ(chunk.encoding_counts[2].count, std::ssize(first) - index_pages);
  std::uint64_t text_bytes = 0;
  for (std::size_t row = 0; row < 600; ++row) text_bytes += word_at(row).size();
  EXPECT_EQ(chunk.unencoded_byte_array_bytes, text_bytes);
}

TEST(Dictionaries, OfTheInputAreKeptWholeUnlessTheyWouldSwampTheRowGroup) {
  std::mt19937_64 random(7);
  const Table entries =
      flat_table("x binary", 4000, [&](auto, auto) { return Bytes{random_bytes(random, 30)}; });
  Table table = flat_table("x uint32", 1000, [](std::size_t row, auto) { return row % 10; });
  table.schema = entries.schema;
  table.batch.columns[0].dictionary = std::make_shared<Array>(entries.batch.columns[0]);
  const auto stored = [&](bool ordered, const WriteOptions& options) {
    table.schema.fields[0].type.dictionary = DictionaryType{.ordered = ordered};
    return write_table(table, options).headers(0, 0)[0].value_count;
  };
  EXPECT_EQ(stored(true, {}), 4000U);
  EXPECT_EQ(stored(true, {.row_group_bytes = 50'000}), 10U);
  EXPECT_EQ(stored(false, {}), 10U);
}

TEST(Dictionaries, KeepTheirIndicesWhenALongValueFollowsShortOnes) {
  using namespace std::string_literals;
  writing::DictionaryBuilder dictionary(0, 0);
  const auto intern = [&](const std::vector<std::string>& values) {
    std::string bytes;
    std::vector<std::int32_t> offsets{0};
    for (const std::string& value : values) {
      offsets.push_back(static_cast<std::int32_t>((bytes += value).size()));
    }
    std::vector<std::uint32_t> indices(values.size());
    dictionary.intern({values.size(), 0, as_bytes(bytes).data(), offsets.data()}, 1000,
                      indices.data());
    return indices;
  };
  EXPECT_THAT(intern({"a", "", "a\0"s, "1234567", "1234568", "", "a"}),
              ElementsAre(0, 1, 2, 3, 4, 1, 0));
  EXPECT_THAT(intern({"12345678", "1234567", "a\0"s, "", "a"}), ElementsAre(5, 3, 2, 1, 0));
}

TEST(Encodings, AreChosenByTheDataUnlessTheColumnNamesOne) {
  std::mt19937_64 random(3);
  const Table table =
      flat_table("rising int64, few int64, noise float64, url string", 20'000,
                 [&](std::size_t row, std::size_t column) -> Value {
                   if (column == 0) return row * 3 + random() % 3;
                   if (column == 1) return random() % 100 * 1'000'003;
                   if (column == 2) return std::generate_canonical<double, 53>(random);
                   return "https://example.com/a/long/shared/path/" + std::to_string(100'000 + row);
                 });
  WriteOptions options{.compression = Codec::none};
  const WrittenFile chosen = write_table(table, options);
  EXPECT_THAT(chosen.page_encodings(0, 0), Each(Encoding::delta_binary_packed));
  EXPECT_THAT(chosen.page_encodings(0, 1), Each(Encoding::rle_dictionary));
  EXPECT_THAT(chosen.page_encodings(0, 2), Each(Encoding::plain));
  EXPECT_THAT(chosen.page_encodings(0, 3), Each(Encoding::delta_byte_array));
  EXPECT_FALSE(chosen.metadata.chunk(0, 0).dictionary_page_offset);

  options.set("column_encoding.rising", "dictionary");
  options.set("column_encoding.few", "plain");
  options.set("column_encoding.noise", "byte_stream_split");
  options.set("compression.url", "gzip");
  const WrittenFile named = write_table(table, options);
  EXPECT_THAT(named.page_encodings(0, 0), Each(Encoding::rle_dictionary));
  EXPECT_THAT(named.page_encodings(0, 1), Each(Encoding::plain));
  EXPECT_THAT(named.page_encodings(0, 2), Each(Encoding::byte_stream_split));
  EXPECT_EQ(named.metadata.chunk(0, 2).codec, Codec::none);
  EXPECT_EQ(named.metadata.chunk(0, 3).codec, Codec::gzip);
}

TEST(BloomFilters, HashTheStoredForm) {
  using namespace std::string_literals;
  const auto has = [](const char* type, const std::vector<Value>& values, const std::string& form) {
    return write_table(column_of(type, values), {.keys = {"x"}}).bloom_has(0, 0, as_bytes(form));
  };
  EXPECT_TRUE(has("int8", {3, -1, 4}, "\xFF\xFF\xFF\xFF"));
  EXPECT_FALSE(has("int8", {3, -1, 4}, "\xFF"));
  EXPECT_TRUE(has("decimal(19, 2)", {9, 5, 7}, std::string(7, '\0') + "\x01\xF4"));
  EXPECT_TRUE(has("binary", {Bytes{"b"}, Bytes{"\xFF"}, Bytes{"a"}}, "\xFF"));
  EXPECT_TRUE(has("float32", {1.0, -0.0, 2.0}, "\0\0\0\x80"s));
}

TEST(BloomFilters, HoldTheValuesOfPagesBeforeAndAfterAFallback) {
  const WrittenFile file = write_table(repeating_then_distinct(600),
                                       {.keys = {"x"}, .page_rows = 100, .dictionary_bytes = 120});
  EXPECT_EQ(file.page_encodings(0, 0).front(), Encoding::rle_dictionary);
  EXPECT_NE(file.page_encodings(0, 0).back(), Encoding::rle_dictionary);
  for (std::size_t row = 0; row < 600; ++row) {
    EXPECT_TRUE(file.bloom_has(0, 0, as_bytes(word_at(row)))) << row;
  }
}

TEST(BloomFilters, AreAPowerOfTwoThatSuitsTheDistinctValues) {
  for (const auto& [distinct, bytes] : {std::pair{3U, 32U}, {1000U, 2048U}, {16'384U, 32'768U}}) {
    const Table table = flat_table("x int64", 40'000, [count = distinct](std::size_t row, auto) {
      return Value(row * 7919 % count);
    });
    const WrittenFile file =
        write_table(table, {.keys = {"x"}, .columns = {{"x", {Encoding::plain}}}});
    EXPECT_EQ(file.bloom_bitset(0, 0).size(), bytes);
  }
}

TEST(BloomFilters, AreWrittenWhereAKeyIsUnsortedOrOverlapsAnEarlierRowGroup) {
  const Table table =
      column_of("int32", {10, 11, 12, 12, 20, 30, 40, 42, 41, 3, 2, 1, 15, 16, 17, 31, 32, 33});
  const WrittenFile file = write_table(table, {.keys = {"x"}, .row_group_rows = 3});
  std::vector<bool> has_filter;
  for (std::size_t group = 0; group < 6; ++group) {
    has_filter.push_back(file.metadata.chunk(group, 0).bloom_filter.has_value());
  }
  EXPECT_THAT(has_filter, ElementsAre(false, false, true, false, true, false));
  EXPECT_FALSE(write_table(table).metadata.chunk(0, 0).bloom_filter);
}

TEST(BloomFilters, FollowTheOverlapsOfManyRowGroupsInNoOrder) {
  std::mt19937_64 random(5);
  std::vector<Value> values;
  std::vector<std::pair<int, int>> earlier;
  std::vector<bool> expected;
  for (int group = 0; group < 300; ++group) {
    const int min = static_cast<int>(random() % 400);
    const int max = min + static_cast<int>(random() % 4);
    values.insert(values.end(), {min, max});
    expected.push_back(std::ranges::any_of(
        earlier, [&](const auto& other) { return min < other.second && other.first < max; }));
    earlier.emplace_back(min, max);
  }
  const WrittenFile file =
      write_table(column_of("int32", values), {.keys = {"x"}, .row_group_rows = 2});
  for (std::size_t group = 0; group < expected.size(); ++group) {
    EXPECT_EQ(file.metadata.chunk(group, 0).bloom_filter.has_value(), expected[group]) << group;
  }
}

TEST(BloomFilters, AreWrittenForAKeyThatFallsOnlyBetweenSlices) {
  // With 1 MiB of memory a slice is 4,096 such rows.
  const Table table = flat_table("x int64", 8192, [](std::size_t row, auto) { return row % 4096; });
  const WriteOptions options{.keys = {"x"}, .memory_bytes = 1 << 20};
  EXPECT_TRUE(write_table(table, options).metadata.chunk(0, 0).bloom_filter);
  EXPECT_FALSE(write_table(counting(8192), options).metadata.chunk(0, 0).bloom_filter);
}

Table log_table(std::size_t rows) {
  std::mt19937_64 random(4);
  return flat_table("id int64, at int64, token int64, text binary", rows,
                    [&](std::size_t row, std::size_t column) -> Value {
                      if (column < 2) return row * (column + 1);
                      return column == 2 ? Value(random() >> 1) : Bytes{random_bytes(random, 200)};
                    });
}

TEST(Keys, GetPagesAsFineAsTheWidestColumnsAndOrderedColumnsGetFineOnesUnasked) {
  const Table table = log_table(16'384);
  const WrittenFile keyed = write_table(table, {.keys = {"id"}});
  EXPECT_THAT(keyed.page_rows(0, 0), Each(512));
  EXPECT_THAT(keyed.page_rows(0, 2), Each(2048));
  EXPECT_THAT(keyed.page_rows(0, 3), Each(512));
  const WrittenFile plain = write_table(table);
  EXPECT_THAT(plain.page_rows(0, 0), Each(4096));
  EXPECT_THAT(plain.page_rows(0, 2), ElementsAre(16'384));
}

TEST(Tail, IsOrderedByNeedEvenWhenItSpills) {
  for (const std::uint64_t memory : {1U << 20, 256U << 20}) {
    const WrittenFile file = write_table(
        log_table(3000),
        {.keys = {"id", "token"}, .row_group_rows = 1000, .page_rows = 8, .memory_bytes = memory});
    using Section = std::optional<ByteRange> ChunkMetadata::*;
    const Section filter = &ChunkMetadata::bloom_filter;
    const Section bounds = &ChunkMetadata::column_index;
    const Section offsets = &ChunkMetadata::offset_index;
    const std::vector<std::pair<Section, std::size_t>> order = {
        {filter, 2},  {bounds, 3},  {bounds, 2},  {bounds, 1}, {bounds, 0},
        {offsets, 0}, {offsets, 1}, {offsets, 2}, {offsets, 3}};
    const std::size_t groups = file.metadata.row_groups().size();
    std::uint64_t next = file.metadata.byte_range(groups - 1).end();
    for (const auto& [section, column] : order) {
      for (std::size_t group = 0; group < groups; ++group) {
        const ByteRange range = (file.metadata.chunk(group, column).*section).value();
        EXPECT_EQ(range.offset, std::exchange(next, range.end()));
        EXPECT_EQ(file.column_index(group, column).pages.size(),
                  file.page_rows(group, column).size());
      }
    }
    EXPECT_EQ(next, file.metadata.footer().data_end());
  }
}

TEST(RowGroups, LandWithinFivePercentOfTheTargetAsCompressibilityChanges) {
  std::mt19937_64 random(5);
  const Table table =
      flat_table("x binary, y int32", 60'000, [&](std::size_t row, std::size_t column) {
        if (column == 1) return Value(random() % (row / 10 + 1));
        const bool is_noise = row / 3500 % 4 == 1;
        return Value(Bytes{is_noise ? random_bytes(random, 150) : std::string(300, 'a')});
      });
  constexpr std::uint64_t target = 256 << 10;
  for (const Codec codec : {Codec::none, Codec::snappy, Codec::zstd}) {
    const Metadata metadata =
        write_table(table, {.compression = codec, .row_group_bytes = target}).metadata;
    ASSERT_GT(metadata.row_groups().size(), 7U);
    for (std::size_t group = 0; group + 1 < metadata.row_groups().size(); ++group) {
      EXPECT_NEAR(static_cast<double>(metadata.byte_range(group).length), target, target * 0.05);
    }
    EXPECT_EQ(metadata.num_rows(), 60'000);
  }
}

TEST(RowGroups, PassASmallTargetByNoMoreThanOneRecord) {
  std::mt19937_64 random(6);
  const Table table = flat_table("x binary", 300, [&](std::size_t row, std::size_t) {
    return Bytes{random_bytes(random, row % 100 == 50 ? 20'000 : 100)};
  });
  const WrittenFile file = write_table(table, {.row_group_bytes = 4000});
  for (const RowGroupMetadata& group : file.metadata.row_groups()) {
    const bool has_large =
        (group.first_row + 49) / 100 != (group.first_row + group.num_rows + 49) / 100;
    EXPECT_LE(file.metadata.byte_range(group.ordinal).length, has_large ? 24'200U : 4200U);
  }
  EXPECT_THAT(write_table(counting(3), {.row_group_bytes = 1}).group_rows(), ElementsAre(1, 1, 1));
}

TEST(RowGroups, AreSealedByRowsByUncompressedSizeAndByMemory) {
  const Table table = counting(2500);
  EXPECT_THAT(write_table(table, {.row_group_rows = 1000}).group_rows(),
              ElementsAre(1000, 1000, 500));
  for (const std::uint64_t bytes : {7993U, 8000U}) {
    const WrittenFile file = write_table(table, {.row_group_buffer_bytes = bytes});
    EXPECT_THAT(file.group_rows(), ElementsAre(1000, 1000, 500));
    EXPECT_THAT(file.page_rows(0, 0), ElementsAre(1000));
  }
  const WrittenFile small = write_table(log_table(10'000), {.memory_bytes = 1 << 20});
  EXPECT_THAT(small.group_rows(), Each(Le((1 << 19) / 200)));
}

TEST(RowGroups, AreSealedByEachChangeOfAColumnWhereverBatchesEnd) {
  const Table table = column_of("string", {"a", "a", null, null, "", "b", "b", "b", "b", "a"});
  for (const std::size_t batch_rows : {1U, 2U, 3U, 10U}) {
    for (const auto target : {std::optional<std::uint64_t>(), {1 << 20}}) {
      const WriteOptions options{
          .row_group_bytes = target, .row_group_rows = 3, .row_group_by = "x"};
      EXPECT_THAT(write_table(table, options, [&] { return batch_rows; }).group_rows(),
                  ElementsAre(2, 2, 1, 3, 1, 1));
    }
  }
}

TEST(RowGroups, RecordTheSortOrder) {
  const Table table = column_of("int32", {2, null, 3, 1});
  WriteOptions options{.row_group_rows = 2};
  options.set("sort_by", "x desc nulls first");
  const Metadata sorted = write_table(table, options).metadata;
  EXPECT_EQ(sorted.chunk(0, 0).statistics.min, Value(3));
  EXPECT_EQ(sorted.chunk(1, 0).statistics.max, Value(2));
  ASSERT_EQ(sorted.row_groups()[1].sorting_columns.size(), 1U);
  const SortingColumn key = sorted.row_groups()[1].sorting_columns[0];
  EXPECT_TRUE(key.column == 0 && key.descending && key.nulls_first);

  options.presorted = true;
  const Metadata as_given = write_table(table, options).metadata;
  EXPECT_EQ(as_given.chunk(0, 0).statistics.min, Value(2));
  EXPECT_EQ(as_given.row_groups()[0].sorting_columns.size(), 1U);
}

}  // namespace
}  // namespace marquet::test
