#include "encoding/bit_packing.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/bits.hpp"

// Eight values make a group of `bit_width` bytes. Groups are stored in whole words, each running
// into the next group's place or the builder's padding.
namespace marquet {
namespace {

template <unsigned Width>
void pack_groups_of_width(const std::uint32_t* values, std::size_t groups, std::uint8_t* out) {
  for (; groups != 0; --groups, values += 8, out += Width) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned shift = i * Width % 64;
      const std::uint64_t value = values[i];
      word |= value << shift;
      if (shift + Width < 64) continue;
      store(out + i * Width / 64 * 8, word);
      word = value >> (64 - shift);
    }
    if (Width % 8 != 0) store(out + Width / 8 * 8, word);
  }
}

void pack_groups(const std::uint32_t* values, std::size_t groups, unsigned width,
                 std::uint8_t* out) {
  static constexpr auto by_width = []<unsigned... Less>(std::integer_sequence<unsigned, Less...>) {
    return std::array{pack_groups_of_width<Less + 1>...};
  }(std::make_integer_sequence<unsigned, 32>());
  by_width[width - 1](values, groups, out);
}

// Joins neighbours three times over: 4 x 2 values, 2 x 4, 1 x 8.
void pack_groups(const std::uint8_t* values, std::size_t groups, unsigned width,
                 std::uint8_t* out) {
  for (; groups != 0; --groups, values += 8, out += width) {
    auto word = load<std::uint64_t>(values);
    word = (word & 0x00FF00FF00FF00FF) | (word & 0xFF00FF00FF00FF00) >> (8 - width);
    word = (word & 0x0000FFFF0000FFFF) | (word & 0xFFFF0000FFFF0000) >> (16 - 2 * width);
    store(out, (word & 0x00000000FFFFFFFF) | (word & 0xFFFFFFFF00000000) >> (32 - 4 * width));
  }
}

void pack_groups(const std::uint64_t* values, std::size_t groups, unsigned width,
                 std::uint8_t* out) {
  std::uint64_t word = 0;
  unsigned used = 0;
  for (std::size_t i = 0; i < groups * 8; ++i) {
    word |= values[i] << used;
    if (used + width >= 64) {
      store(out, word);
      out += 8;
      word = values[i] >> 1 >> (63 - used);
    }
    used = (used + width) % 64;
  }
  store(out, word);
}

template <typename T>
void pack(std::span<const T> values, unsigned width, BufferBuilder& out) {
  if (width == 0) return;
  const std::size_t whole = values.size() / 8;
  pack_groups(values.data(), whole, width, out.extend(whole * width));
  if (values.size() % 8 == 0) return;
  T last[8] = {};
  std::copy_n(values.data() + whole * 8, values.size() % 8, last);
  pack_groups(last, 1, width, out.extend(width));
}

}  // namespace

void pack_bits(std::span<const std::uint8_t> values, unsigned bit_width, BufferBuilder& out) {
  pack(values, bit_width, out);
}

void pack_bits(std::span<const std::uint32_t> values, unsigned bit_width, BufferBuilder& out) {
  pack(values, bit_width, out);
}

void pack_bits(std::span<const std::uint64_t> values, unsigned bit_width, BufferBuilder& out) {
  pack(values, bit_width, out);
}

}  // namespace marquet
