#include <algorithm>
#include <array>

#include "base/bits.hpp"
#include "base/simd.hpp"
#include "encoding/bit_packing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/bit_unpacking.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

constexpr std::uint64_t low_bits(unsigned count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

template <typename T>
HWY_INLINE void unpack_singly(ByteSpan packed, unsigned bit_width, std::size_t first,
                              std::size_t count, T* out) {
  const std::uint64_t mask = low_bits(bit_width);
  // A value can reach into a ninth byte.
  const auto extract = [mask](const std::uint8_t* from, unsigned shift) {
    std::uint64_t value = load<std::uint64_t>(from) >> shift;
    if constexpr (sizeof(T) == 8) value |= std::uint64_t{from[8]} << 1 << (63 - shift);
    return static_cast<T>(value & mask);
  };
  std::size_t bit = first * bit_width;
  std::size_t i = 0;
  for (; i < count && bit / 8 + 9 <= packed.size(); ++i, bit += bit_width) {
    out[i] = extract(packed.data() + bit / 8, bit % 8);
  }
  if (i == count) return;

  std::uint8_t tail[24] = {};
  std::memcpy(tail, packed.data() + bit / 8, packed.size() - bit / 8);
  for (bit %= 8; i < count; ++i, bit += bit_width) out[i] = extract(tail + bit / 8, bit % 8);
}

#if MARQUET_HAS_VECTORS

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::ScalableTag<std::uint8_t>;
constexpr std::size_t vector_bytes = hn::MaxLanes(Bytes());

// Byte shuffles stay within 16 bytes, so each such block of a vector is loaded from its own place.
template <typename D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::uint8_t* first, const std::uint8_t* second) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, second), hn::LoadU(half, first));
  }
}

// For eight values in two blocks: the four bytes that hold each, and where it starts in them.
struct WordLayout {
  alignas(32) std::uint8_t bytes[32];
  alignas(32) std::uint32_t shifts[8];
};

constexpr unsigned widest_in_four_bytes = 25;

constexpr auto word_layouts = [] {
  std::array<WordLayout, widest_in_four_bytes + 1> layouts{};
  for (unsigned width = 0; width < layouts.size(); ++width) {
    for (unsigned value = 0; value < 8; ++value) {
      const unsigned bit = value * width - (value < 4 ? 0 : width / 2 * 8);
      layouts[width].shifts[value] = bit % 8;
      for (unsigned byte = 0; byte < 4; ++byte) {
        layouts[width].bytes[value * 4 + byte] = static_cast<std::uint8_t>(bit / 8 + byte);
      }
    }
  }
  return layouts;
}();

// Each overload unpacks whole vectors from `in` for as long as it safely can, and says how many
// values that was.
HWY_INLINE std::size_t unpack_vectors(ByteSpan in, unsigned width, std::size_t count,
                                      std::uint32_t* out) {
  if (width > widest_in_four_bytes) return 0;
  const hn::ScalableTag<std::uint32_t> d;
  const WordLayout layout = word_layouts[width];
  const auto mask = hn::Set(d, static_cast<std::uint32_t>(low_bits(width)));
  std::size_t done = 0;
  for (std::size_t at = 0; done + 8 <= count && at + 32 <= in.size(); at += width, done += 8) {
    const std::uint8_t* second = in.data() + at + width / 2;
    for (std::size_t lane = 0; lane < 8; lane += vector_bytes / 4) {
      const auto bytes = load_blocks(Bytes(), lane == 0 ? in.data() + at : second, second);
      const auto words = hn::TableLookupBytes(bytes, hn::Load(Bytes(), layout.bytes + lane * 4));
      const auto shifted = hn::BitCast(d, words) >> hn::Load(d, layout.shifts + lane);
      hn::StoreU(hn::And(shifted, mask), d, out + done + lane);
    }
  }
  return done;
}

// Each 64-bit lane takes eight values, and spreads them by halving: 2 x 4, 4 x 2, 8 x 1.
HWY_INLINE std::size_t unpack_vectors(ByteSpan in, unsigned width, std::size_t count,
                                      std::uint8_t* out) {
  const hn::ScalableTag<std::uint64_t> d;
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  constexpr std::uint64_t ascending = 0x0706050403020100;
  const auto order = hn::BitCast(
      Bytes(), hn::OddEven(hn::Set(d, ascending + width * each_byte), hn::Set(d, ascending)));
  const auto fours = hn::Set(d, low_bits(4 * width));
  const auto twos = hn::Set(d, low_bits(2 * width) * 0x0000000100000001);
  const auto ones = hn::Set(d, low_bits(width) * 0x0001000100010001);
  const int bits = static_cast<int>(width);
  std::size_t done = 0;
  for (std::size_t at = 0; done + vector_bytes <= count && at + 32 <= in.size();
       at += vector_bytes / 8 * width, done += vector_bytes) {
    const auto bytes = load_blocks(Bytes(), in.data() + at, in.data() + at + 2 * width);
    auto v = hn::BitCast(d, hn::TableLookupBytes(bytes, order));
    v = hn::OrAnd(hn::ShiftLeft<32>(hn::And(hn::ShiftRightSame(v, 4 * bits), fours)), v, fours);
    v = hn::OrAnd(hn::ShiftLeft<16>(hn::And(hn::ShiftRightSame(v, 2 * bits), twos)), v, twos);
    v = hn::OrAnd(hn::ShiftLeft<8>(hn::And(hn::ShiftRightSame(v, bits), ones)), v, ones);
    hn::StoreU(hn::BitCast(Bytes(), v), Bytes(), out + done);
  }
  return done;
}

#endif

template <typename T>
HWY_INLINE void unpack(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                       T* out) {
  if (bit_width == 0) return static_cast<void>(std::fill_n(out, count, 0));
  std::size_t done = 0;
#if MARQUET_HAS_VECTORS
  if constexpr (sizeof(T) < 8) {
    // Every eighth value starts on a byte.
    done = std::min(count, (0 - first) % 8);
    unpack_singly(packed, bit_width, first, done, out);
    done += unpack_vectors(packed.subspan((first + done) / 8 * bit_width), bit_width, count - done,
                           out + done);
  }
#endif
  unpack_singly(packed, bit_width, first + done, count - done, out + done);
}

void unpack8(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
             std::uint8_t* out) {
  unpack(packed, bit_width, first, count, out);
}

void unpack32(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
              std::uint32_t* out) {
  unpack(packed, bit_width, first, count, out);
}

void unpack64(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
              std::uint64_t* out) {
  unpack(packed, bit_width, first, count, out);
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(unpack8);
HWY_EXPORT(unpack32);
HWY_EXPORT(unpack64);

void unpack_bits(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                 std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(unpack8)(packed, bit_width, first, count, out);
}

void unpack_bits(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                 std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(unpack32)(packed, bit_width, first, count, out);
}

void unpack_bits(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                 std::uint64_t* out) {
  HWY_DYNAMIC_DISPATCH(unpack64)(packed, bit_width, first, count, out);
}

}  // namespace marquet
#endif
