#include <algorithm>

#include "base/bits.hpp"
#include "encoding/bit_packing.hpp"
#include "encoding/dictionary.hpp"
#include "encoding/extremes.hpp"
#include "encoding/nulls.hpp"
#include "encoding/reference.hpp"
#include "encoding/rle.hpp"
#include "support/errors.hpp"

namespace marquet::test {
namespace {

class Kernel : public OnEveryTarget {
 protected:
  template <typename T>
  void check_packing() {
    for (unsigned width = 0; width <= 8 * sizeof(T); ++width) {
      for (const std::size_t count : {0, 1, 8, 13, 339}) {
        SCOPED_TRACE(testing::Message() << count << " values of " << width << " bits");
        Numbers values = numbers(count, width);
        const Fenced packed(pack_reference(values, width));
        for (const std::size_t first : {std::size_t{0}, below(count + 1), below(count / 9 + 1)}) {
          std::vector<T> out(count - first + 1, 77);
          unpack_bits(packed.span(), width, first, count - first, out.data());
          ASSERT_TRUE(std::equal(values.begin() + first, values.end(), out.begin()));
          ASSERT_EQ(out.back(), 77);
        }
        BufferBuilder out;
        pack_bits(std::vector<T>(values.begin(), values.end()), width, out);
        values.resize((count + 7) / 8 * 8);
        ASSERT_EQ(as_text(out.span()), as_text(pack_reference(values, width)));
      }
    }
  }

  Numbers flags(std::size_t count, std::size_t percent_set) {
    Numbers values(count);
    for (std::uint64_t& value : values) value = below(100) < percent_set ? 1 : 0;
    return values;
  }

  // Noise, and runs both shorter and longer than is worth encoding.
  Numbers runs(std::size_t count, unsigned bit_width) {
    Numbers values;
    while (values.size() < count) {
      const Numbers noise = numbers(below(2) * below(700), bit_width);
      values.insert(values.end(), noise.begin(), noise.end());
      values.insert(values.end(), below(below(2) == 0 ? 20 : 200), numbers(1, bit_width)[0]);
    }
    values.resize(count);
    return values;
  }

  // Takes the next `expected.size()` values in one of the ways that there are.
  void check_step(RleDecoder& decoder, unsigned bit_width, const Numbers& expected) {
    const std::size_t count = expected.size();
    const auto value = static_cast<std::uint32_t>(expected[below(count)]);
    const auto matches =
        static_cast<std::size_t>(std::count(expected.begin(), expected.end(), value));
    const std::size_t way = below(6);
    if (way == 0) return decoder.skip(count);
    if (way == 1) {
      ASSERT_EQ(decoder.skip_counting(value, count), matches);
    } else if (way == 2) {
      const std::size_t offset = below(20);
      Numbers bits = numbers(offset + count + 9, 1);
      Bytes bitmap = pack_reference(bits, 1);
      for (std::size_t i = 0; i < count; ++i) bits[offset + i] = expected[i] == value ? 1 : 0;
      ASSERT_EQ(decoder.read_matches(value, bitmap.data(), offset, count), matches);
      ASSERT_EQ(bitmap, pack_reference(bits, 1));
    } else if (way == 3 && decoder.skip_if_all(value, count)) {
      ASSERT_EQ(matches, count);
    } else if (way == 4 && bit_width <= 8) {
      const Fenced out{Bytes(count)};
      decoder.read(out.data(), count);
      ASSERT_EQ(out.bytes(), to_bytes(expected, 1));
    } else {
      const Fenced out{Bytes(count * 4)};
      decoder.read(reinterpret_cast<std::uint32_t*>(out.data()), count);
      ASSERT_EQ(out.bytes(), to_bytes(expected, 4));
    }
  }
};

TEST_P(Kernel, FindsTheExtremesOfIntegers) {
  const auto check = [this]<typename T>(T) {
    for (std::size_t count = 1; count < 70; ++count) {
      const Numbers drawn = numbers(count, 8 * sizeof(T));
      const std::vector<T> values(drawn.begin(), drawn.end());
      const Fenced bytes(
          ByteSpan(reinterpret_cast<const std::uint8_t*>(values.data()), count * sizeof(T)));
      EXPECT_EQ(extremes<T>(bytes.span().data(), count),
                std::pair(std::ranges::min(values), std::ranges::max(values)));
    }
  };
  check(std::int32_t{});
  check(std::int64_t{});
}

INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(Kernel::targets()), Kernel::name);

TEST_P(Kernel, PacksAndUnpacksEveryBitWidthFromAnyPosition) {
  check_packing<std::uint8_t>();
  check_packing<std::uint32_t>();
  check_packing<std::uint64_t>();
}

TEST_P(Kernel, GathersValuesOfAnyWidth) {
  for (const std::size_t width : {1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 32, 33}) {
    for (const std::size_t count : {0, 1, 7, 203}) {
      const Fenced dictionary(bytes(32 * width));
      std::vector<std::uint32_t> indices;
      Bytes expected;
      for (const std::uint64_t index : numbers(count, 5)) {
        indices.push_back(static_cast<std::uint32_t>(index));
        std::copy_n(dictionary.data() + index * width, width, std::back_inserter(expected));
      }
      const Fenced out{Bytes(count * width)};
      gather(dictionary.data(), width, indices.data(), count, out.data());
      EXPECT_EQ(out.bytes(), expected) << width;
    }
  }
}

TEST_P(Kernel, GathersByteArraysOfAnyLength) {
  for (const std::size_t longest : {0, 3, 8, 9, 16, 17, 32, 33, 200}) {
    Strings values = strings(15, longest);
    values.emplace_back(longest, 'x');
    ByteArrays dictionary = no_byte_arrays();
    for (const std::string& value : values) {
      dictionary.bytes.append(value);
      dictionary.offsets.append_value(static_cast<std::int32_t>(dictionary.bytes.size()));
    }
    ByteArrays out = no_byte_arrays();
    Strings expected;
    for (const std::size_t count : {0, 5, 301}) {
      const Numbers chosen = numbers(count, 4);
      for (const std::uint64_t index : chosen) expected.push_back(values[index]);
      gather(dictionary.offsets.as<std::int32_t>(), dictionary.bytes.data(), longest,
             std::vector<std::uint32_t>(chosen.begin(), chosen.end()).data(), count, out);
    }
    EXPECT_EQ(to_strings(out), expected) << longest;
  }
}

TEST_P(Kernel, GathersByteArraysOfOneLength) {
  for (const std::size_t length : {0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 36}) {
    BufferBuilder dictionary;
    dictionary.reserve(16 * length);
    dictionary.append(to_bytes(numbers(16 * length, 8), 1));
    ByteArrays out = no_byte_arrays();
    Strings expected;
    for (const std::size_t count : {0, 5, 301}) {
      const Numbers chosen = numbers(count, 4);
      for (const std::uint64_t index : chosen) {
        expected.emplace_back(as_text(dictionary.span()).substr(index * length, length));
      }
      gather(dictionary.data(), length,
             std::vector<std::uint32_t>(chosen.begin(), chosen.end()).data(), count, out);
    }
    EXPECT_EQ(to_strings(out), expected) << length;
  }
}

TEST_P(Kernel, RefusesToGatherPastTwoGibibytesBeforeAllocating) {
  const BufferBuilder value(1 << 20);
  const std::int32_t offsets[] = {0, 1 << 20};
  const std::vector<std::uint32_t> indices(2048);
  ByteArrays out = no_byte_arrays();
  EXPECT_THROW(gather(offsets, value.data(), 1 << 20, indices.data(), 2048, out), OffsetOverflow);
  EXPECT_EQ(out.bytes.capacity(), 0);
  EXPECT_EQ(to_strings(out), Strings());
}

TEST_P(Kernel, FindsAnIndexOutsideTheDictionaryAtAnyPosition) {
  std::vector<std::uint32_t> indices(45, 9);
  EXPECT_NO_THROW(check_indices(indices.data(), 45, 10));
  EXPECT_NO_THROW(check_indices(indices.data(), 0, 0));
  for (std::uint32_t& index : indices) {
    for (const std::uint32_t bad : {10U, 0x80000000U}) {
      index = bad;
      EXPECT_EQ(error_of([&] { check_indices(indices.data(), 45, 10); }),
                "corrupt: index " + std::to_string(bad) + " is outside a dictionary of 10 values");
    }
    index = 9;
  }
}

TEST_P(Kernel, ExpandsAndCompactsNulls) {
  for (const std::size_t width : {1, 2, 3, 4, 7, 8, 16, 17, 33}) {
    for (const std::size_t percent : {0, 10, 50, 50, 50, 90, 100}) {
      const std::size_t offset = below(17);
      const std::size_t count = below(2) == 0 ? below(20) : 1500;
      const Numbers valid = flags(offset + count, percent);
      const Fenced validity(pack_reference(valid, 1));
      const Bytes slots = bytes(count * width);
      Bytes dense;
      Bytes zeroed(slots.size());
      for (std::size_t i = 0; i < slots.size(); ++i) {
        if (valid[offset + i / width] != 0) dense.push_back(zeroed[i] = slots[i]);
      }
      const Fenced values(slots);
      const std::size_t present =
          compact_nulls(values.data(), width, validity.data(), offset, count, values.data());
      ASSERT_EQ(as_text(values.span().first(present * width)), as_text(dense)) << width;
      expand_nulls(values.data(), width, present, validity.data(), offset, count);
      ASSERT_EQ(values.bytes(), zeroed) << width;
    }
  }
}

TEST_P(Kernel, GivesANullTheEndOffsetBeforeIt) {
  for (std::size_t percent = 0; percent <= 100; percent += 10) {
    const std::size_t offset = below(17);
    const std::size_t count = below(2) == 0 ? below(20) : 1500;
    const Numbers valid = flags(offset + count, percent);
    Numbers dense{41};
    Numbers expected{41};
    for (std::size_t i = 0; i < count; ++i) {
      if (valid[offset + i] != 0) dense.push_back(dense.back() + below(9));
      expected.push_back(dense.back());
    }
    const std::size_t present = dense.size() - 1;
    dense.resize(count + 1, 123456);
    const Fenced ends(to_bytes(dense, 4));
    expand_null_offsets(reinterpret_cast<std::int32_t*>(ends.data()) + 1, present,
                        pack_reference(valid, 1).data(), offset, count);
    ASSERT_EQ(ends.bytes(), to_bytes(expected, 4));
  }
}

TEST_P(Kernel, RleRunsReadBackInAnyMixOfSteps) {
  for (const unsigned width : {0, 1, 1, 1, 2, 3, 7, 8, 9, 16, 17, 25, 26, 32}) {
    SCOPED_TRACE(width);
    const Numbers values = runs(below(3000), width);
    BufferBuilder encoded;
    encode_rle(std::vector<std::uint32_t>(values.begin(), values.end()), width, encoded);
    ASSERT_EQ(decode_rle_reference(encoded.span(), width, values.size()), values);
    if (width <= 8) {
      BufferBuilder from_levels;
      encode_rle(to_bytes(values, 1), width, from_levels);
      ASSERT_EQ(as_text(from_levels.span()), as_text(encoded.span()));
    }
    const Fenced input(encoded.span());
    for (const std::size_t longest_step : {40, 1500}) {
      RleDecoder decoder(input.span(), width);
      for (auto next = values.begin(); next != values.end();) {
        const auto end = next + std::min<long>(values.end() - next, 1 + below(longest_step));
        ASSERT_NO_FATAL_FAILURE(check_step(decoder, width, {next, end}));
        next = end;
      }
    }
  }
}

TEST_P(Kernel, PicksFromRleRunsUpToTheirLastByte) {
  for (const unsigned width : {0, 1, 3, 8, 13, 25, 31, 32}) {
    const Numbers values = runs(1 + below(3000), width);
    BufferBuilder encoded;
    encode_rle(std::vector<std::uint32_t>(values.begin(), values.end()), width, encoded);
    const Fenced input(encoded.span());
    RleDecoder decoder(input.span(), width);
    for (std::size_t at = 0, step = 0; at < values.size(); at += step) {
      step = std::min(values.size() - at, 1 + below(700));
      std::vector<std::uint32_t> places;
      std::vector<std::uint32_t> expected;
      for (std::size_t place = 0; place < step; ++place) {
        if (below(9) != 0 && at + place + 1 != values.size()) continue;
        places.push_back(place);
        expected.push_back(values[at + place]);
      }
      std::vector<std::uint32_t> picked(places.size());
      decoder.pick(picked.data(), {places, step});
      ASSERT_EQ(picked, expected) << width;
    }
  }
}

TEST_P(Kernel, ABitmapEncodesTheSameAtAnyAlignment) {
  for (const std::size_t count : {0, 1, 5, 64, 70, 999, 5000}) {
    const Numbers bits = runs(count, 1);
    BufferBuilder aligned;
    encode_rle_bitmap(Fenced(pack_reference(bits, 1)).data(), 0, count, aligned);
    ASSERT_EQ(decode_rle_reference(aligned.span(), 1, count), bits);
    Numbers shifted = numbers(11, 1);
    shifted.insert(shifted.end(), bits.begin(), bits.end());
    shifted.push_back(1);
    BufferBuilder unaligned;
    encode_rle_bitmap(pack_reference(shifted, 1).data(), 11, count, unaligned);
    ASSERT_EQ(as_text(unaligned.span()), as_text(aligned.span()));
  }
}

TEST(Rle, ReadsTheExamplesOfTheSpecification) {
  const Bytes expected{0, 1, 2, 3, 4, 5, 6, 7};
  Bytes out(8);
  RleDecoder(Bytes{0x03, 0b10001000, 0b11000110, 0b11111010}, 3).read(out.data(), 8);
  EXPECT_EQ(out, expected);
  out.assign(8, 9);
  decode_bit_packed_levels(Bytes{0b00000101, 0b00111001, 0b01110111}, 3, out.data(), 8);
  EXPECT_EQ(out, expected);
  EXPECT_THROW(decode_bit_packed_levels(Bytes{1, 2}, 3, out.data(), 6), Error);
}

TEST(Rle, EqualValuesBecomeOneRunThatIsSkippedWhole) {
  BufferBuilder out;
  encode_rle(Bytes(1000, 2), 2, out);
  ASSERT_EQ(as_text(out.span()), "\xD0\x0F\x02");
  encode_rle(Bytes(3, 2), 2, out);
  encode_rle(Bytes{2, 1}, 2, out);
  RleDecoder decoder(out.span(), 2);
  EXPECT_FALSE(decoder.skip_if_all(1, 10));
  EXPECT_FALSE(decoder.skip_if_all(2, 1004));
  EXPECT_TRUE(decoder.skip_if_all(2, 1003));
  EXPECT_EQ(decoder.skip_counting(2, 2), 1);
}

TEST(Rle, ReadsALastGroupThatLacksItsPadding) {
  const Bytes cut{0x03, 5, 6};
  RleDecoder decoder(cut, 8);
  Bytes out(2);
  decoder.read(out.data(), 2);
  EXPECT_EQ(out, (Bytes{5, 6}));
  EXPECT_EQ(error_of([&] { decoder.skip(1); }), "corrupt: the data ends before the next RLE run");
}

TEST(Rle, NamesWhatIsWrongWithARun) {
  const auto error = [](const Bytes& bytes, unsigned width) {
    return error_of([&] { RleDecoder(bytes, width).skip(1); });
  };
  EXPECT_EQ(error({2, 0}, 33), "corrupt: a bit width of 33 is more than 32");
  EXPECT_EQ(error({2, 4}, 2), "corrupt: an RLE run repeats 4, which is wider than 2 bits");
  EXPECT_EQ(error({2, 4}, 9), "corrupt: the data ends inside an RLE run");
  EXPECT_EQ(error({0xFF, 0xFF, 0xFF, 0xFF, 0x7F, 0}, 1), "corrupt: an RLE run is too long");
  EXPECT_EQ(error(Bytes(11, 0x80), 1), "corrupt: the next RLE run is longer than 64 bits");
}

}  // namespace
}  // namespace marquet::test
