#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "base/bits.hpp"
#include "format/bloom_filter.hpp"
#include "format/conversion.hpp"
#include "format/footer.hpp"
#include "format/page_index.hpp"
#include "format/schema_writer.hpp"
#include "support/errors.hpp"

namespace marquet {
namespace {

using namespace std::string_literals;
using test::error_of;
using testing::HasSubstr;

LeafColumn column_of(const std::string& type) { return leaf_columns(parse_schema("x " + type))[0]; }

Footer footer_of(const LeafColumn& column, std::string_view created_by = "") {
  Footer footer;
  footer.columns = {column};
  footer.orders = {BoundsOrder::type_defined};
  footer.faults = WriterFaults::of(created_by);
  return footer;
}

template <typename T>
std::string plain(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string bounds_text(const Statistics& statistics) {
  return to_string(statistics.min.value_or(Value())) + ".." +
         to_string(statistics.max.value_or(Value()));
}

std::string trusted(const std::string& type, const std::string& min, const std::string& max,
                    bool deprecated = false) {
  return bounds_text(trusted_statistics({.min = min, .max = max, .deprecated = deprecated},
                                        footer_of(column_of(type)), 0));
}

TEST(TrustedBounds, AreDroppedIfNanSwappedOrOutOfTheTypesRange) {
  constexpr std::uint64_t high = std::uint64_t{1} << 63;
  EXPECT_EQ(trusted("uint64", plain(std::uint64_t{1}), plain(high)), "1..9223372036854775808");
  EXPECT_EQ(trusted("uint64", plain(high), plain(std::uint64_t{1})), "null..null");
  EXPECT_EQ(trusted("float64", plain(1.0), plain(std::nan(""))), "null..null");
  EXPECT_EQ(trusted("uint8", plain(-1), plain(5)), "null..null");
  EXPECT_EQ(trusted("int64", plain(1), plain(5)), "null..null");
}

TEST(TrustedBounds, OfZeroEncloseBothZeros) {
  const std::string plus = plain(0.0);
  const std::string minus = plain(-0.0);
  const Statistics read =
      trusted_statistics({.min = plus, .max = minus}, footer_of(column_of("float64")), 0);
  EXPECT_TRUE(std::signbit(*read.min->get<double>()));
  EXPECT_FALSE(std::signbit(*read.max->get<double>()));

  StoredStatistics written{.min = plus, .max = minus};
  finish_bounds(written, column_of("float64"), 64);
  EXPECT_EQ(written.min, minus);
  EXPECT_EQ(written.max, plus);
}

TEST(TrustedBounds, FromTheDeprecatedFieldsAreKeptOnlyForSignedNumbers) {
  EXPECT_EQ(trusted("int32", plain(-1), plain(5), true), "-1..5");
  EXPECT_EQ(trusted("uint32", plain(1), plain(5), true), "null..null");
  EXPECT_EQ(trusted("string", "aé", "b", true), "null..null");
}

TEST(TrustedNullCount, OfZeroIsNotTakenFromArrowBeforeVersion6) {
  const auto count = [](std::string_view writer, std::optional<std::int64_t> claimed) {
    return trusted_statistics({.null_count = claimed, .value_count = 2},
                              footer_of(column_of("int32"), writer), 0)
        .null_count;
  };
  EXPECT_EQ(count("parquet-cpp-arrow version 6.0.0", 0), 0);
  EXPECT_EQ(count("parquet-cpp-arrow version 21.0.0", 0), 0);
  EXPECT_EQ(count("parquet-cpp-arrow version 5.0.0", 0), std::nullopt);
  EXPECT_EQ(count("parquet-cpp version 1.5.1-SNAPSHOT", 0), std::nullopt);
  EXPECT_EQ(count("", std::nullopt), std::nullopt);
  EXPECT_EQ(count("", 3), std::nullopt);
  EXPECT_EQ(count("", -1), std::nullopt);
}

TEST(Bounds, OfDecimalsInByteArraysMergeSignedAndSignExtended) {
  LeafColumn column = column_of("decimal(20, 0)");
  column.physical_type = PhysicalType::byte_array;
  StoredStatistics chunk;
  for (const std::string& value : {"\xFF"s, "\x00\x80"s, "\x05"s}) {
    chunk.merge({.min = value, .max = value, .null_count = 1}, sort_order(column));
  }
  EXPECT_EQ(to_string(*decode_bound(*chunk.min, column)), "-1");
  EXPECT_EQ(to_string(*decode_bound(*chunk.max, column)), "128");
  EXPECT_EQ(chunk.null_count, 3);
}

TEST(Bounds, KeepTheOrderOfTheirValuesWhenEncoded) {
  const KeyValues ordered_pairs[] = {{{"int8", "-128"}, {"", "127"}},
                                     {{"uint32", "1"}, {"", "4000000000"}},
                                     {{"float16", "-2"}, {"", "-1.5"}},
                                     {{"float32", "-0.5"}, {"", "0.25"}},
                                     {{"decimal(9, 2)", "-1.28"}, {"", "1.27"}},
                                     {{"decimal(38, 1)", "-300.5"}, {"", "0.1"}},
                                     {{"date", "1969-12-31"}, {"", "1970-01-02"}},
                                     {{"time(ms)", "00:00:01"}, {"", "23:00:00"}},
                                     {{"string", "az"}, {"", "aé"}},
                                     {{"boolean", "false"}, {"", "true"}}};
  for (const KeyValues& pair : ordered_pairs) {
    const LeafColumn column = column_of(pair[0].first);
    const Value low = parse_value(pair[0].second, column.type);
    const Value high = parse_value(pair[1].second, column.type);
    const std::string low_bytes = encode_bound(low, column).value();
    EXPECT_TRUE(compare_bounds(low_bytes, encode_bound(high, column).value(), sort_order(column)) <
                0)
        << pair[0].first;
    EXPECT_EQ(decode_bound(low_bytes, column), low) << pair[0].first;
  }
}

TEST(Bounds, ThatAreCutStillEncloseTheValueAndStayValidText) {
  const auto cut = [](const std::string& type, const std::string& value, std::size_t bytes) {
    StoredStatistics bounds{.min = value, .max = value};
    finish_bounds(bounds, column_of(type), bytes);
    EXPECT_EQ(bounds.min_is_exact, bounds.min == value);
    EXPECT_EQ(bounds.max_is_exact, bounds.max == value);
    return *bounds.min + ".." + *bounds.max;
  };
  EXPECT_EQ(cut("string", "abz", 2), "ab..ac");
  EXPECT_EQ(cut("string", "ab", 2), "ab..ab");
  EXPECT_EQ(cut("string", "aéz", 2), "a..b");
  EXPECT_EQ(cut("string", "aéz", 3), "aé..aê");
  EXPECT_EQ(cut("string", "ÿz", 2), "ÿ..Ā");
  EXPECT_EQ(cut("string", "\uD7FFz", 3), "\uD7FF..\uE000");
  EXPECT_EQ(cut("string", "a\U0010FFFFz", 5), "a\U0010FFFF..b");
  EXPECT_EQ(cut("binary", "\xFF\xFF\xFF", 2), "\xFF\xFF..\xFF\xFF\xFF");
  EXPECT_EQ(cut("binary", "a\xFF\xFF", 2), "a\xFF..b");
}

PageRecord page(std::int32_t min, std::int32_t max) {
  return {.value_count = 2, .statistics = {.min = plain(min), .max = plain(max)}};
}

const PageRecord null_page{.value_count = 2, .statistics = {.null_count = 2}};

ColumnIndex through_a_file(const std::vector<PageRecord>& pages) {
  BufferBuilder bytes;
  const auto order = write_column_index(pages, column_of("int32"), bytes);
  ColumnIndex index = parse_column_index(bytes.span(), footer_of(column_of("int32")), 0);
  EXPECT_TRUE(index.pages.empty() || index.order == order);
  return index;
}

TEST(ColumnIndex, IsOrderedOnlyIfBothListsOfBoundsAgree) {
  EXPECT_EQ(through_a_file({page(1, 9), page(2, 5)}).order, BoundaryOrder::unordered);
  EXPECT_EQ(through_a_file({page(0, 6), page(0, 5)}).order, BoundaryOrder::descending);
  EXPECT_EQ(through_a_file({page(-1, 2), null_page, page(3, 4)}).order, BoundaryOrder::ascending);
}

TEST(ColumnIndex, IsVoidIfANullPageHasNoNulls) {
  const ColumnIndex index = through_a_file({null_page, page(5, 5)});
  ASSERT_EQ(index.pages.size(), 2);
  EXPECT_EQ(index.pages[0].null_count, 2);
  EXPECT_EQ(index.pages[0].value_count, 2);
  EXPECT_EQ(bounds_text(index.pages[1]), "5..5");
  EXPECT_THAT(through_a_file({PageRecord{}, page(5, 5)}).pages, testing::IsEmpty());
}

TEST(OffsetIndex, MustRiseInsideItsChunkFromTheFirstRow) {
  const auto problem = [](const std::vector<PageRecord>& pages) {
    BufferBuilder bytes;
    write_offset_index(pages, 1000, bytes);
    return error_of(
        [&] { EXPECT_EQ(parse_offset_index(bytes.span(), {1000, 100}, 10).back().num_rows, 6); });
  };
  EXPECT_EQ(problem({{{0, 50}, 0}, {{50, 50}, 4}}), "no error");
  EXPECT_THAT(problem({{{0, 50}, 1}}), HasSubstr("first row"));
  EXPECT_THAT(problem({}), HasSubstr("first row"));
  EXPECT_THAT(problem({{{0, 50}, 0}, {{50, 51}, 4}}), HasSubstr("outside its column chunk"));
  EXPECT_THAT(problem({{{0, 50}, 0}, {{49, 50}, 4}}), HasSubstr("overlap"));
  EXPECT_THAT(problem({{{0, 50}, 0}, {{50, 50}, 11}}), HasSubstr("past the row group's end"));
}

TEST(BloomFilter, ProbesEachStoredFormOfAValue) {
  const auto hash = [](const std::string& bytes) { return bloom_hash(as_bytes(bytes)); };
  using testing::UnorderedElementsAre;
  EXPECT_EQ(hash(""), 0xEF46DB3751D8E999);
  EXPECT_THAT(bloom_hashes(-1, column_of("int8")), UnorderedElementsAre(hash(plain(-1))));
  EXPECT_THAT(bloom_hashes(5, column_of("decimal(19, 2)")),
              UnorderedElementsAre(hash(std::string(7, '\0') + "\x01\xF4")));
  EXPECT_THAT(bloom_hashes(Bytes{"\xFF"}, column_of("binary")), UnorderedElementsAre(hash("\xFF")));
  EXPECT_THAT(bloom_hashes(0, column_of("float32")),
              UnorderedElementsAre(hash(plain(0.0F)), hash(plain(-0.0F))));
  EXPECT_THAT(bloom_hashes(std::nan(""), column_of("float64")), testing::IsEmpty());
}

TEST(BloomFilter, HoldsEveryValueAndMeetsItsRateAtTheSmallestSize) {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> hashes(20'000);
  for (std::uint64_t& hash : hashes) hash = random();
  const auto false_positives = [&](std::size_t bytes) {
    const Buffer filter = build_bloom_filter(hashes, bytes);
    const BloomHeader header = parse_bloom_header(filter.span()).value();
    EXPECT_EQ(header.header_bytes + header.bitset_bytes, filter.size());
    const auto contains = [&](std::uint64_t hash) {
      return bloom_block_contains(
          filter.data() + header.header_bytes + bloom_block_offset(hash, bytes), hash);
    };
    EXPECT_TRUE(std::all_of(hashes.begin(), hashes.end(), contains));
    int count = 0;
    for (int probe = 0; probe < 100'000; ++probe) count += contains(random()) ? 1 : 0;
    return count;
  };
  const std::size_t bytes = bloom_bitset_bytes(hashes.size(), 0.01);
  EXPECT_LT(false_positives(bytes), 1000);
  EXPECT_GT(false_positives(bytes / 2), 1000);
}

TEST(BloomFilter, IsNoLargerThanArrowReads) {
  EXPECT_EQ(bloom_bitset_bytes(std::size_t{1} << 32, 0.01), std::size_t{128} << 20);
}

Array physical(const std::string& bytes, std::size_t length) {
  return {.length = length, .values = Buffer::copy_of(as_bytes(bytes))};
}

TEST(Conversion, RefusesWhatTheTypeCannotHold) {
  EXPECT_THAT(
      error_of([] { from_physical(physical(plain(1) + plain(256), 2), column_of("uint8")); }),
      HasSubstr("256 is out of range for uint8"));
  LeafColumn wide = column_of("decimal(38, 0)");
  wide.type_length = 17;
  EXPECT_THAT(error_of([&] { from_physical(physical('\0' + std::string(16, '\xFF'), 1), wide); }),
              HasSubstr("too great"));
  EXPECT_EQ(
      to_string(value_at(from_physical(physical(std::string(17, '\xFF'), 1), wide), wide.type, 0)),
      "-1");

  Array split_character = physical("é", 2);
  split_character.offsets = Buffer::copy_of(as_bytes(plain(0) + plain(1) + plain(2)));
  EXPECT_THAT(error_of([&] { from_physical(split_character, column_of("string")); }),
              HasSubstr("not valid UTF-8"));

  const Array thousand = physical(plain(std::int64_t{1000}) + plain(std::int64_t{0}), 1);
  EXPECT_THAT(error_of([&] { to_physical(thousand, column_of("decimal(3, 1)")); }),
              HasSubstr("100.0 has too many digits"));
}

}  // namespace
}  // namespace marquet
