#include "base/bits.hpp"
#include "encoding/decoder.hpp"
#include "encoding/encoder.hpp"
#include "encoding/reference.hpp"
#include "support/errors.hpp"

namespace marquet::test {
namespace {

using enum Encoding;

constexpr Encoding byte_array_encodings[] = {plain, delta_length_byte_array, delta_byte_array};

struct Column {
  Encoding encoding;
  PhysicalType type;
  std::size_t width;
};

constexpr Column fixed_columns[] = {
    {plain, PhysicalType::int32, 4},
    {plain, PhysicalType::int96, 12},
    {delta_binary_packed, PhysicalType::int32, 4},
    {delta_binary_packed, PhysicalType::int64, 8},
    {byte_stream_split, PhysicalType::float32, 4},
    {byte_stream_split, PhysicalType::float64, 8},
    {byte_stream_split, PhysicalType::fixed_len_byte_array, 2},
    {byte_stream_split, PhysicalType::fixed_len_byte_array, 5},
    {delta_byte_array, PhysicalType::fixed_len_byte_array, 3},
    {delta_byte_array, PhysicalType::fixed_len_byte_array, 40},
};

Bytes encoded(const Column& column, const Bytes& values) {
  BufferBuilder out;
  encode_fixed(column.encoding, Fenced(values).data(), column.width, values.size() / column.width,
               out);
  return {out.span().begin(), out.span().end()};
}

Bytes encoded(Encoding encoding, const Strings& values) {
  std::string bytes = "before the slice";
  std::vector offsets{static_cast<std::int32_t>(bytes.size())};
  for (const std::string& value : values) {
    offsets.push_back(static_cast<std::int32_t>((bytes += value).size()));
  }
  BufferBuilder out;
  encode_byte_arrays(encoding, offsets.data(), Fenced(as_bytes(bytes)).data(), values.size(), out);
  return {out.span().begin(), out.span().end()};
}

Bytes delta_lengths(const Numbers& lengths) { return encode_delta_reference(lengths, 32, 128, 4); }

Bytes operator+(Bytes left, ByteSpan right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Strings decoded(Encoding encoding, const Bytes& page, std::size_t skip, std::size_t count) {
  const Fenced input(page);
  const auto decoder = make_byte_array_decoder(encoding, input.span(), skip + count);
  ByteArrays out = no_byte_arrays();
  decoder->skip(skip);
  decoder->read(out, count);
  return to_strings(out);
}

class Page : public OnEveryTarget {
 protected:
  std::vector<std::uint32_t> some_places(std::size_t among) {
    std::vector<std::uint32_t> places;
    for (std::size_t at = below(20); at < among; at += 1 + below(20)) places.push_back(at);
    return places;
  }

  void expect_picks(const Column& column, ByteSpan page, const Bytes& values) {
    const std::size_t width = column.width;
    const std::size_t count = values.size() / width;
    const auto decoder = make_fixed_decoder(column.encoding, column.type, width, page, count);
    for (std::size_t at = 0, step = 0; at < count; at += step) {
      step = std::min(count - at, below(3000));
      const std::vector<std::uint32_t> places = some_places(step);
      std::string expected;
      for (const std::size_t place : places) {
        expected += as_text(values).substr((at + place) * width, width);
      }
      BufferBuilder out(expected.size());
      decoder->pick(out.data(), width, {places, step});
      ASSERT_EQ(as_text(out.span()), expected) << at;
    }
  }

  // Reads the page whole, again in random steps of reading and skipping, and by picking.
  void expect_values(const Column& column, const Bytes& page, const Bytes& values) {
    SCOPED_TRACE(testing::Message() << to_string(column.encoding) << " of width " << column.width);
    const Fenced input(page);
    const std::size_t width = column.width;
    const std::size_t count = values.size() / width;
    for (const bool whole : {true, false}) {
      const auto decoder =
          make_fixed_decoder(column.encoding, column.type, width, input.span(), count);
      for (std::size_t at = 0, step = 0; at < count; at += step) {
        step = whole ? count : std::min(count - at, below(150));
        if (!whole && below(2) == 0) {
          decoder->skip(step);
          continue;
        }
        BufferBuilder out(step * width);
        decoder->read(out.data(), step);
        ASSERT_EQ(as_text(out.span()), as_text(values).substr(at * width, step * width)) << at;
      }
      EXPECT_THROW(decoder->skip(9), Error);
    }
    expect_picks(column, input.span(), values);
  }

  // A walk whose steps take about `step_bits` bits.
  Numbers walk(std::size_t count, unsigned step_bits) {
    Numbers values = numbers(count, step_bits);
    std::uint64_t position = numbers(1, 64)[0];
    for (std::uint64_t& value : values) value = position += value - 3;
    return values;
  }

  // Every cut of the page, and many changed bytes, must give values or an `Error`.
  void damage(const Bytes& page, const std::function<void(ByteSpan)>& read) {
    const Fenced room(page);
    for (std::size_t size = 0; size < page.size(); size += 1 + size / 40) {
      std::uint8_t* start = room.data() + page.size() - size;
      std::copy_n(page.data(), size, start);
      error_of([&] { read({start, size}); });
    }
    for (int round = 0; round < 200; ++round) {
      std::copy(page.begin(), page.end(), room.data());
      room.data()[below(round % 2 == 0 ? 12 : page.size())] = static_cast<std::uint8_t>(below(256));
      const std::string outcome = error_of([&] { read(room.span()); });
      EXPECT_TRUE(outcome == "no error" || outcome.starts_with("corrupt: ")) << outcome;
    }
    EXPECT_THROW(read(ByteSpan(page).first(page.size() / 4)), Error);
  }
};

INSTANTIATE_TEST_SUITE_P(, Page, testing::ValuesIn(Page::targets()), Page::name);

TEST_P(Page, FixedWidthValuesReadBackInEveryEncoding) {
  for (const Column& column : fixed_columns) {
    for (const std::size_t count : {0, 1, 2, 65, 257, 700}) {
      const Bytes values = to_bytes(numbers(count * column.width, count == 700 ? 1 : 8), 1);
      expect_values(column, encoded(column, values), values);
    }
  }
}

TEST_P(Page, BooleansReadBackPlainAndAsRunsAfterTheirLength) {
  Numbers bits = numbers(600, 1);
  std::fill_n(bits.begin() + 100, 300, 1);
  const Bytes values = to_bytes({bits.begin() + 3, bits.end()}, 1);
  for (const Encoding encoding : {plain, rle}) {
    BufferBuilder out;
    encode_booleans(encoding, pack_reference(bits, 1).data(), 3, 597, out);
    expect_values({encoding, PhysicalType::boolean, 1}, Bytes() + out.span(), values);
  }
  expect_values({rle, PhysicalType::boolean, 1}, {2, 0, 0, 0, 6, 1}, {1, 1, 1});
  expect_values({plain, PhysicalType::boolean, 1}, {0b110}, {0, 1, 1});
}

TEST_P(Page, ByteStreamSplitPutsEachByteInItsStream) {
  for (const std::size_t width : {1, 2, 4, 7, 8, 16}) {
    const std::size_t count = 101;
    const Bytes values = bytes(count * width);
    Bytes streams(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      streams[i % width * count + i / width] = values[i];
    const Column column{byte_stream_split, PhysicalType::fixed_len_byte_array, width};
    EXPECT_EQ(encoded(column, values), streams);
    expect_values(column, streams, values);
  }
}

TEST_P(Page, DeltasReadWithAnyBlockSizeAndJunkInUnusedMiniblocks) {
  const std::pair<std::size_t, std::size_t> shapes[] = {{128, 4}, {128, 1}, {384, 6}, {2048, 2}};
  for (const Column& column : {fixed_columns[2], fixed_columns[3]}) {
    const auto bits = static_cast<unsigned>(column.width * 8);
    for (const auto& [block_size, miniblocks] : shapes) {
      for (const unsigned step_bits : {0U, 3U, 27U, 32U, bits - 3, bits}) {
        const Numbers values = walk(below(600), step_bits);
        expect_values(column, encode_delta_reference(values, bits, block_size, miniblocks),
                      to_bytes(values, column.width));
      }
    }
  }
}

TEST_P(Page, WrittenDeltasAreThoseOfThePlainReference) {
  for (const Column& column : {fixed_columns[2], fixed_columns[3]}) {
    const auto bits = static_cast<unsigned>(column.width * 8);
    for (const unsigned step_bits : {0U, 5U, 32U, bits}) {
      const Numbers values = walk(513, step_bits);
      EXPECT_EQ(encoded(column, to_bytes(values, column.width)),
                encode_delta_reference(values, bits, 256, 4));
    }
  }
}

TEST_P(Page, DeltasOfInt32WrapWithinThirtyTwoBits) {
  const Numbers values{static_cast<std::uint64_t>(INT32_MIN), INT32_MAX, 0};
  const Bytes page = encoded(fixed_columns[2], to_bytes(values, 4));
  // After the header and the least delta, which is -INT32_MAX, come the bit widths.
  EXPECT_EQ(Bytes(page.begin() + 9, page.begin() + 15), (Bytes{0xFD, 0xFF, 0xFF, 0xFF, 0x0F, 31}));
  expect_values(fixed_columns[2], page, to_bytes(values, 4));
  expect_values(fixed_columns[2], encode_delta_reference(values, 64, 128, 4), to_bytes(values, 4));
}

TEST_P(Page, ByteArraysReadBackInEveryEncoding) {
  for (const Encoding encoding : byte_array_encodings) {
    for (const std::size_t longest : {0, 5, 40, 150}) {
      const Strings values = strings(longest == 5 ? 9000 : below(400), longest);
      const Bytes page = encoded(encoding, values);
      ASSERT_EQ(decoded(encoding, page, 0, values.size()), values);
      if (!values.empty()) {
        ASSERT_EQ(decoded(encoding, page, values.size() - 1, 1), Strings{values.back()});
      }
      const Fenced input(page);
      const auto decoder = make_byte_array_decoder(encoding, input.span(), values.size() + 7);
      ByteArrays out = no_byte_arrays();
      Strings expected;
      for (std::size_t at = 0, step = 0; at < values.size(); at += step) {
        step = std::min(values.size() - at, below(50));
        if (below(2) == 0) {
          decoder->skip(step);
          continue;
        }
        decoder->read(out, step);
        expected.insert(expected.end(), values.begin() + at, values.begin() + at + step);
      }
      ASSERT_EQ(to_strings(out), expected) << to_string(encoding);
      EXPECT_THROW(decoder->read(out, 1), Error);
    }
  }
}

TEST_P(Page, SomeByteArraysCanBePickedInEveryEncoding) {
  for (const Encoding encoding : byte_array_encodings) {
    const Strings values = strings(5000, 40);
    const Fenced input(encoded(encoding, values));
    const auto decoder = make_byte_array_decoder(encoding, input.span(), values.size());
    ByteArrays out = no_byte_arrays();
    Strings expected;
    for (std::size_t at = 0, step = 0; at < values.size(); at += step) {
      step = std::min(values.size() - at, below(2) == 0 ? below(30) : below(3000));
      const std::vector<std::uint32_t> places = some_places(step);
      for (const std::size_t place : places) expected.push_back(values[at + place]);
      decoder->pick(out, {places, step});
    }
    EXPECT_EQ(to_strings(out), expected) << to_string(encoding);
    EXPECT_THROW(decoder->pick(out, {std::array{0U}, 1}), Error);
  }
}

TEST_P(Page, DamageGivesAnErrorOrValuesAndNoReadPastThePage) {
  for (const Column& column : fixed_columns) {
    damage(encoded(column, to_bytes(numbers(300 * column.width, 2), 1)), [&](ByteSpan page) {
      const auto decoder =
          make_fixed_decoder(column.encoding, column.type, column.width, page, 300);
      decoder->skip(100);
      decoder->read(BufferBuilder(200 * column.width).data(), 200);
    });
  }
  for (const Encoding encoding : byte_array_encodings) {
    damage(encoded(encoding, strings(100, 40)), [&](ByteSpan page) {
      const auto decoder = make_byte_array_decoder(encoding, page, 100);
      ByteArrays out = no_byte_arrays();
      decoder->skip(30);
      decoder->read(out, 70);
    });
  }
}

TEST(ByteArrayPage, ReadsTheExamplesOfTheSpecification) {
  EXPECT_EQ(decoded(delta_length_byte_array,
                    delta_lengths({5, 5, 6, 6}) + as_bytes("HelloWorldFoobarABCDEF"), 0, 4),
            (Strings{"Hello", "World", "Foobar", "ABCDEF"}));
  const Bytes prefixed =
      delta_lengths({0, 2, 0, 3}) + delta_lengths({4, 2, 6, 5}) + as_bytes("axislebabbleyhood");
  const Strings words{"axis", "axle", "babble", "babyhood"};
  EXPECT_EQ(decoded(delta_byte_array, prefixed, 0, 4), words);
  EXPECT_TRUE(as_text(encoded(delta_byte_array, words)).ends_with("axislebabbleyhood"));
  EXPECT_EQ(encoded(plain, {"ab", ""}), (Bytes{2, 0, 0, 0, 'a', 'b', 0, 0, 0, 0}));
}

TEST(ByteArrayPage, SkippedValuesStillLendTheirPrefix) {
  const Bytes page = delta_lengths({0, 2, 3}) + delta_lengths({2, 1, 1}) + as_bytes("aabc");
  EXPECT_EQ(decoded(delta_byte_array, page, 2, 1), Strings{"aabc"});
}

TEST(ByteArrayPage, OneValueTakesNoMoreMemoryThanItNeeds) {
  const Bytes page = encoded(plain, Strings(1000, std::string(100, 'x')));
  ByteArrays out = no_byte_arrays();
  make_byte_array_decoder(plain, page, 1000)->read(out, 1);
  EXPECT_EQ(out.bytes.capacity(), 100);
}

TEST(ByteArrayPage, RepeatedPrefixesPastTwoGibibytesAreRefusedBeforeAllocating) {
  Numbers prefixes(2100, 1 << 20);
  Numbers suffixes(2100, 0);
  std::swap(prefixes[0], suffixes[0]);
  const Bytes page = delta_lengths(prefixes) + delta_lengths(suffixes) + Bytes(1 << 20);
  ByteArrays out = no_byte_arrays();
  EXPECT_THROW(make_byte_array_decoder(delta_byte_array, page, 2100)->read(out, 2100),
               OffsetOverflow);
  EXPECT_EQ(out.bytes.capacity(), 0);
}

TEST(ByteArrayPage, NamesWhatIsWrong) {
  const auto error = [](Encoding encoding, const Bytes& page) {
    return error_of([&] { decoded(encoding, page, 0, 1); });
  };
  EXPECT_EQ(error(plain, {9, 0, 0, 0, 1}),
            "corrupt: a byte array of 9 bytes does not fit in its page");
  EXPECT_EQ(error(delta_length_byte_array, delta_lengths({UINT64_MAX})),
            "corrupt: byte arrays of 4294967295 bytes do not fit in the 0 left of their page");
  EXPECT_EQ(error(delta_length_byte_array, delta_lengths({0, 0})),
            "corrupt: delta data has 2 values, but its page only 1");
  EXPECT_EQ(error(delta_length_byte_array, {0x80, 1, 0, 1, 0}),
            "corrupt: a delta block of 128 values cannot have 0 miniblocks");
  EXPECT_EQ(error(delta_byte_array, delta_lengths({1}) + delta_lengths({0})),
            "corrupt: a value shares 1 bytes with one of only 0");
  EXPECT_EQ(error(rle, {}), "corrupt: BYTE_ARRAY values cannot be encoded as RLE");
  EXPECT_EQ(error(Encoding::alp, {}), "corrupt: BYTE_ARRAY values cannot be encoded as ALP");
  EXPECT_EQ(error(Encoding{42}, {}), "unsupported: encoding 42 is not supported");
}

}  // namespace
}  // namespace marquet::test
