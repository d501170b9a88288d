#include "compression/codec.hpp"

#include <gtest/gtest.h>
#include <lz4frame.h>
#include <snappy.h>

#include <random>
#include <string>

#include "base/simd.hpp"
#include "support/errors.hpp"
#include "support/fenced.hpp"

// After simd.hpp, which chooses its targets.
#include <hwy/targets.h>

namespace marquet::test {
namespace {

using namespace std::string_literals;

constexpr Codec written_codecs[] = {Codec::none,   Codec::snappy, Codec::gzip,
                                    Codec::brotli, Codec::zstd,   Codec::lz4_raw};

std::string compressed(Codec codec, std::string_view text, std::optional<int> level = {}) {
  BufferBuilder out;
  out.append("kept");
  compress(codec, level, as_bytes(text), out);
  EXPECT_TRUE(as_text(out.span()).starts_with("kept"));
  return std::string(as_text(out.span()).substr(4));
}

std::string decompressed(Codec codec, std::string_view bytes, std::size_t size) {
  return std::string(decompress(codec, as_bytes(bytes), size).text());
}

std::string words(std::size_t size) {
  std::mt19937 random(1);
  std::string text;
  while (text.size() < size) text += "word" + std::to_string(random() % 300) + " ";
  return text.substr(0, size);
}

std::string big_endian(std::size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

TEST(Codecs, ReadWhatArrowCompressed) {
  const std::string text = "marquet marquet marquet marquet marquet";
  const std::pair<Codec, std::string> samples[] = {
      {Codec::snappy, "\x27\x1cmarquet \x7a\x08\x00"s},
      {Codec::gzip,
       "\x1f\x8b\x08\0\0\0\0\0\x02\x03\xcb\x4d\x2c\x2a\x2c\x4d\x2d\x51\xc8\xc5\x4f"
       "\x03\0\xb8\xfa\x60\xe8\x27\0\0\0"s},
      {Codec::brotli, "\x1b\x26\0\0\xc4\x63\x6c\x5d\xfb\x1a\xa6\x41\x44\x3f\xe1\x88\xd9\x5c\x03"s},
      {Codec::zstd, "\x28\xb5\x2f\xfd\x20\x27\x75\0\0\x40marquet \x01\0\x6b\x0a\x17"s},
      {Codec::lz4_raw, "\x8fmarquet \x08\0\x07\x50rquet"s},
  };
  for (const auto& [codec, bytes] : samples) {
    EXPECT_EQ(decompressed(codec, bytes, text.size()), text) << to_string(codec);
  }
}

TEST(Codecs, GiveBackWhatTheyTookEvenAtTheirGreatestRatio) {
  for (const Codec codec : written_codecs) {
    for (const std::string& text : {""s, "x"s, words(70'000), std::string(4 << 20, '\0')}) {
      EXPECT_TRUE(decompressed(codec, compressed(codec, text), text.size()) == text)
          << to_string(codec) << ", " << text.size() << " bytes";
    }
    EXPECT_EQ(decompressed(codec, "", 0), "");
  }
}

TEST(Codecs, RefuseAWrongSizeAndCutInput) {
  const std::string text = words(5000);
  for (const Codec codec : written_codecs) {
    const std::string bytes = compressed(codec, text);
    const std::pair<std::size_t, std::size_t> cases[] = {{bytes.size(), 4999},
                                                         {bytes.size(), 5001},
                                                         {bytes.size(), 0},
                                                         {bytes.size() - 1, 5000},
                                                         {0, 5000}};
    for (const auto& sizes : cases) {
      const ByteSpan input = as_bytes(bytes).first(sizes.first);
      std::vector<std::uint8_t> out(sizes.second);
      EXPECT_TRUE(error_of([&] { decompress_into(codec, input, out); }).starts_with("corrupt: "))
          << to_string(codec) << ": " << sizes.first << " to " << sizes.second;
    }
  }
}

TEST(Codecs, RefuseAnImpossibleSizeBeforeAllocating) {
  for (const Codec codec : written_codecs) {
    const std::string bytes = compressed(codec, "short");
    EXPECT_THROW(check_decompressed_size(codec, as_bytes(bytes), 1 << 30), Error);
  }
  EXPECT_EQ(error_of([] { decompressed(Codec::zstd, compressed(Codec::zstd, "short"), 6); }),
            "corrupt: ZSTD data holds 5 bytes, but 6 were expected");
}

TEST(Codecs, LegacyLz4ReadsBareAndInHadoopFrames) {
  const std::string text = words(400'000);
  EXPECT_TRUE(decompressed(Codec::lz4_legacy, compressed(Codec::lz4_raw, text), 400'000) == text);
  std::string frame_a_block;
  std::string one_frame = big_endian(text.size());
  for (std::size_t at = 0; at < text.size(); at += 1 << 17) {
    const std::string part = text.substr(at, 1 << 17);
    const std::string block = compressed(Codec::lz4_raw, part);
    frame_a_block += big_endian(part.size()) + big_endian(block.size()) + block;
    one_frame += big_endian(block.size()) + block;
  }
  EXPECT_TRUE(decompressed(Codec::lz4_legacy, frame_a_block, 400'000) == text);
  EXPECT_TRUE(decompressed(Codec::lz4_legacy, one_frame, 400'000) == text);
  EXPECT_THROW(decompressed(Codec::lz4_legacy, one_frame.substr(0, 99'999), 400'000), Error);
}

TEST(Codecs, LegacyLz4ReadsTheFramesOfTheLz4Command) {
  const std::string text = words(400'000);
  std::string frame(LZ4F_compressFrameBound(text.size(), nullptr), '\0');
  frame.resize(LZ4F_compressFrame(frame.data(), frame.size(), text.data(), text.size(), nullptr));
  EXPECT_TRUE(decompressed(Codec::lz4_legacy, frame, 400'000) == text);
  EXPECT_TRUE(decompressed(Codec::lz4_legacy, frame + frame, 800'000) == text + text);
  EXPECT_THROW(decompressed(Codec::lz4_legacy, frame, 399'999), Error);
  EXPECT_THROW(decompressed(Codec::lz4_legacy, frame, 400'001), Error);
  EXPECT_THROW(decompressed(Codec::lz4_legacy, frame.substr(0, frame.size() - 1), 400'000), Error);
}

TEST(Codecs, GzipMayEndInZeros) {
  EXPECT_EQ(decompressed(Codec::gzip, compressed(Codec::gzip, "one") + "\0\0\0"s, 3), "one");
  EXPECT_THROW(decompressed(Codec::gzip, compressed(Codec::gzip, "one") + "\0x"s, 3), Error);
}

TEST(Codecs, SeveralGzipMembersOrZstdFramesReadWhole) {
  for (const Codec codec : {Codec::gzip, Codec::zstd}) {
    EXPECT_EQ(decompressed(codec, compressed(codec, "one, ") + compressed(codec, "two"), 8),
              "one, two");
  }
}

TEST(Codecs, AHigherLevelCompressesMore) {
  const std::string text = words(70'000);
  for (const Codec codec : {Codec::gzip, Codec::brotli, Codec::zstd, Codec::lz4_raw}) {
    const std::string best = compressed(codec, text, 9);
    EXPECT_LT(best.size(), compressed(codec, text, 1).size()) << to_string(codec);
    EXPECT_TRUE(decompressed(codec, best, text.size()) == text);
  }
  EXPECT_EQ(compressed(Codec::zstd, text), compressed(Codec::zstd, text, 1));
}

TEST(Codecs, NameWhatCannotBeDone) {
  EXPECT_EQ(error_of([] { check_compression(Codec::gzip, 13); }),
            "invalid_argument: the compression level of GZIP must be from 0 to 12, not 13");
  EXPECT_EQ(error_of([] { check_compression(Codec::snappy, 1); }),
            "invalid_argument: SNAPPY has no compression levels");
  EXPECT_THROW(check_compression(Codec::lz4_legacy, {}), Error);
  EXPECT_EQ(error_of([] { decompressed(Codec::lzo, "x", 1); }),
            "unsupported: LZO compression is not supported");
}

// Elements of every kind and encoding, also those that Google's compressor never writes.
std::string random_snappy_block(std::mt19937& random, std::size_t size) {
  std::string block;
  const auto append = [&](std::size_t value, std::size_t bytes) {
    for (std::size_t i = 0; i < bytes; ++i) block += static_cast<char>(value >> 8 * i);
  };
  append(size % 128 + 128 + (size / 128 << 8), 2);
  for (std::size_t done = 0, length = 0; done < size; done += length) {
    const std::size_t kind = done == 0 ? 0 : random() % 4;
    length = 1 + random() % std::min<std::size_t>(size - done, random() % 2 == 0 ? 11 : 64);
    if (kind == 0) {
      const std::size_t length_bytes = length > 60 || random() % 8 == 0 ? 1 + random() % 4 : 0;
      append((length_bytes == 0 ? length - 1 : 59 + length_bytes) << 2, 1);
      append(length - 1, length_bytes);
      for (std::size_t i = 0; i < length; ++i) append(random(), 1);
      continue;
    }
    const std::size_t offset =
        1 + random() % std::min<std::size_t>(done, random() % 2 == 0 ? 70 : 2047);
    if (kind == 1 && length >= 4 && length <= 11) {
      append(1 | (length - 4) << 2 | offset >> 8 << 5 | offset % 256 << 8, 2);
    } else {
      append((kind == 3 ? 3 : 2) | (length - 1) << 2 | offset << 8, kind == 3 ? 5 : 3);
    }
  }
  return block;
}

TEST(Snappy, AgreesWithGooglesDecoderOnWholeAndDamagedBlocks) {
  std::mt19937 random(1);
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (int round = 0; round < 1'500; ++round) {
    hwy::SetSupportedTargetsForTest(targets[round / 2 % targets.size()]);
    const std::size_t size = random() % (round % 2 == 0 ? 200 : 8'000);
    std::string block = random_snappy_block(random, size);
    const Fenced out{std::vector<std::uint8_t>(size)};
    for (int changes = 0; changes < 5 && block.size() > 3; ++changes) {
      std::string expected;
      const bool valid = snappy::Uncompress(block.data(), block.size(), &expected);
      ASSERT_TRUE(valid || changes > 0);
      const std::string error = error_of([&] {
        decompress_into(Codec::snappy, Fenced(as_bytes(block)).span(), {out.data(), size});
      });
      ASSERT_EQ(error == "no error", valid) << round << ": " << error;
      ASSERT_TRUE(!valid || as_text(out.span()) == expected) << round;
      if (random() % 8 == 0) block.pop_back();
      block[2 + random() % (block.size() - 2)] = static_cast<char>(random());
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Snappy, ReadsTheShortElementsOfNumbersOnEveryTarget) {
  std::mt19937 random(2);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const unsigned distinct : {3, 300, 1'000'000}) {
      BufferBuilder numbers;
      for (int i = 0; i < 30'000; ++i) numbers.append_value<std::uint64_t>(random() % distinct);
      BufferBuilder block;
      compress(Codec::snappy, {}, numbers.span(), block);
      const Fenced out{std::vector<std::uint8_t>(numbers.size())};
      decompress_into(Codec::snappy, Fenced(block.span()).span(), {out.data(), numbers.size()});
      EXPECT_TRUE(as_text(out.span()) == as_text(numbers.span())) << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Crc32, HasTheStandardCheckValue) { EXPECT_EQ(crc32(as_bytes("123456789")), 0xCBF43926); }

}  // namespace
}  // namespace marquet::test
