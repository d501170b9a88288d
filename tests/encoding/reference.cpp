#include "encoding/reference.hpp"

#include <algorithm>
#include <bit>

#include "base/simd.hpp"

#include <hwy/targets.h>

namespace marquet::test {
namespace {

void put_varint(std::uint64_t value, Bytes& out) {
  do {
    out.push_back(static_cast<std::uint8_t>(value % 128 + (value >= 128 ? 128 : 0)));
    value /= 128;
  } while (value != 0);
}

void put_signed(std::int64_t value, Bytes& out) {
  const auto bits = static_cast<std::uint64_t>(value);
  put_varint(value < 0 ? ~bits * 2 + 1 : bits * 2, out);
}

std::int64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

}  // namespace

Bytes pack_reference(const Numbers& values, unsigned bit_width) {
  Bytes out((values.size() * bit_width + 7) / 8);
  std::uint8_t* bytes = out.data();
  std::size_t at = 0;
  for (const std::uint64_t value : values) {
    for (unsigned bit = 0; bit < bit_width; ++bit, ++at)
      bytes[at / 8] |= (value >> bit & 1) << at % 8;
  }
  return out;
}

Numbers decode_rle_reference(ByteSpan bytes, unsigned bit_width, std::size_t count) {
  const Bytes checked(bytes.begin(), bytes.end());
  std::size_t at = 0;
  const auto take = [&](std::size_t bits) {
    std::uint64_t value = 0;
    for (std::size_t bit = 0; bit < bits; ++bit, ++at) {
      value |= static_cast<std::uint64_t>(checked.at(at / 8) >> at % 8 & 1) << bit;
    }
    return value;
  };
  Numbers values;
  while (values.size() < count) {
    std::uint64_t header = 0;
    unsigned shift = 0;
    do {
      header |= take(7) << std::exchange(shift, shift + 7);
    } while (take(1) != 0);
    if (header % 2 == 0) {
      values.insert(values.end(), header / 2, take((bit_width + 7) / 8 * 8));
    } else {
      for (std::size_t i = 0; i < header / 2 * 8; ++i) values.push_back(take(bit_width));
    }
  }
  EXPECT_EQ(at, bytes.size() * 8);
  EXPECT_LT(values.size(), count + 8);
  values.resize(count);
  return values;
}

Bytes encode_delta_reference(const Numbers& values, unsigned bits, std::size_t block_size,
                             std::size_t miniblocks) {
  Bytes out;
  for (const std::size_t field : {block_size, miniblocks, values.size()}) put_varint(field, out);
  put_signed(values.empty() ? 0 : sign_extend(values[0], bits), out);
  for (std::size_t first = 1; first < values.size(); first += block_size) {
    std::vector<std::int64_t> deltas;
    for (std::size_t i = first; i < std::min(values.size(), first + block_size); ++i) {
      deltas.push_back(sign_extend(values[i] - values[i - 1], bits));
    }
    const std::int64_t least = *std::min_element(deltas.begin(), deltas.end());
    put_signed(least, out);
    std::size_t width_at = out.size();
    out.insert(out.end(), miniblocks, 0xEE);
    const std::size_t size = block_size / miniblocks;
    for (std::size_t start = 0; start < deltas.size(); start += size) {
      Numbers excess;
      for (std::size_t i = start; i < std::min(deltas.size(), start + size); ++i) {
        excess.push_back(static_cast<std::uint64_t>(deltas[i]) - static_cast<std::uint64_t>(least));
      }
      const auto width = std::bit_width(*std::max_element(excess.begin(), excess.end()));
      out[width_at++] = static_cast<std::uint8_t>(width);
      excess.resize(size, UINT64_MAX);
      const Bytes packed = pack_reference(excess, static_cast<unsigned>(width));
      out.insert(out.end(), packed.begin(), packed.end());
    }
  }
  return out;
}

Bytes to_bytes(const Numbers& values, std::size_t width) {
  Bytes out(values.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&out[i * width], &values[i], width);
  return out;
}

ByteArrays no_byte_arrays() {
  ByteArrays arrays;
  arrays.offsets.append_value<std::int32_t>(0);
  return arrays;
}

Strings to_strings(const ByteArrays& arrays) {
  const auto* offsets = arrays.offsets.as<std::int32_t>();
  const std::size_t count = arrays.offsets.size() / 4 - 1;
  EXPECT_EQ(offsets[count], arrays.bytes.size());
  Strings values;
  for (std::size_t i = 0; i < count; ++i) {
    values.emplace_back(
        as_text(arrays.bytes.span()).substr(offsets[i], offsets[i + 1] - offsets[i]));
  }
  return values;
}

std::vector<std::int64_t> OnEveryTarget::targets() { return hwy::SupportedAndGeneratedTargets(); }

std::string OnEveryTarget::name(const testing::TestParamInfo<std::int64_t>& target) {
  return hwy::TargetName(target.param);
}

void OnEveryTarget::SetUp() { hwy::SetSupportedTargetsForTest(GetParam()); }
void OnEveryTarget::TearDown() { hwy::SetSupportedTargetsForTest(0); }

Numbers OnEveryTarget::numbers(std::size_t count, unsigned bit_width) {
  Numbers values(count);
  for (std::uint64_t& value : values) value = bit_width == 0 ? 0 : random_() >> (64 - bit_width);
  return values;
}

// Many share a prefix with the one before.
Strings OnEveryTarget::strings(std::size_t count, std::size_t longest) {
  Strings values;
  std::string value;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t length = below(longest + 1);
    value.resize(below(std::min(length, value.size()) + 1));
    while (value.size() < length) value += static_cast<char>(below(256));
    values.push_back(value);
  }
  return values;
}

}  // namespace marquet::test
