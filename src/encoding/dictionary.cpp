#include "encoding/dictionary.hpp"

#include <algorithm>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/simd.hpp"
#include "encoding/byte_arrays.hpp"
#include "encoding/fixed_width.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/dictionary.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

std::uint32_t greatest_index(const std::uint32_t* indices, std::size_t count) {
  const hn::ScalableTag<std::uint32_t> d;
  const std::size_t lanes = hn::Lanes(d);
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  std::size_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = hn::Max(even, hn::LoadU(d, indices + i));
    odd = hn::Max(odd, hn::LoadU(d, indices + i + lanes));
  }
  std::uint32_t greatest = hn::GetLane(hn::MaxOfLanes(d, hn::Max(even, odd)));
  for (; i < count; ++i) greatest = std::max(greatest, indices[i]);
  return greatest;
}

// Loads single values and stores whole vectors. The CPUs' own gather instructions are no faster
// than that, and several times slower where microcode mitigates their leaks.
template <std::size_t Width>
HWY_INLINE void gather_width(const std::uint8_t* HWY_RESTRICT dictionary,
                             const std::uint32_t* HWY_RESTRICT indices, std::size_t count,
                             std::uint8_t* HWY_RESTRICT out) {
  const auto value = [&](std::size_t i) { return dictionary + std::size_t{indices[i]} * Width; };
  std::size_t i = 0;
#if MARQUET_HAS_VECTORS
  if constexpr (Width == 8) {
    const hn::Full128<std::uint8_t> pair;
    const hn::Half<decltype(pair)> one;
#pragma GCC unroll 4
    for (; i + 2 <= count; i += 2) {
      hn::StoreU(hn::Combine(pair, hn::LoadU(one, value(i + 1)), hn::LoadU(one, value(i))), pair,
                 out + i * Width);
    }
  }
#endif
#pragma GCC unroll 4
  for (; i < count; ++i) std::memcpy(out + i * Width, value(i), Width);
}

void gather_fixed(const std::uint8_t* dictionary, std::size_t width, const std::uint32_t* indices,
                  std::size_t count, std::uint8_t* out) {
  switch (width) {
    case 0: return;
    case 1: return gather_width<1>(dictionary, indices, count, out);
    case 2: return gather_width<2>(dictionary, indices, count, out);
    case 4: return gather_width<4>(dictionary, indices, count, out);
    case 8: return gather_width<8>(dictionary, indices, count, out);
    case 16: return gather_width<16>(dictionary, indices, count, out);
    default:
      with_value_copier(width, [=](auto copy) {
        for (std::size_t i = 0; i < count; ++i)
          copy(out + i * width, dictionary + indices[i] * width);
      });
  }
}

// Copies `Block` bytes for each value, whatever its length. Returns the last end.
template <std::size_t Block>
HWY_INLINE std::size_t copy_blocks(const std::int32_t* offsets, const std::uint8_t* bytes,
                                   const std::uint32_t* indices, std::size_t count, std::size_t end,
                                   std::int32_t* ends, std::uint8_t* out) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const auto bounds = load<std::uint64_t>(offsets + indices[i]);
    const auto start = static_cast<std::uint32_t>(bounds);
    std::memcpy(out + end, bytes + start, Block);
    end += (bounds >> 32) - start;
    ends[i] = static_cast<std::int32_t>(end);
  }
  return end;
}

void gather_byte_arrays(const std::int32_t* offsets, const std::uint8_t* bytes, std::size_t longest,
                        const std::uint32_t* indices, std::size_t count, ByteArrays& out) {
  const auto length = [offsets](std::size_t index) {
    return static_cast<std::size_t>(offsets[index + 1] - offsets[index]);
  };
  // Room for the worst case saves a pass, where it wastes little.
  std::size_t size = count * longest;
  if (longest > 16 || out.bytes.size() + size > greatest_offset) {
    size = 0;
    for (std::size_t i = 0; i < count; ++i) size += length(indices[i]);
  }
  reserve_bytes(out, size);
  std::int32_t* ends = extend_offsets(out, count);
  std::uint8_t* to = out.bytes.data();
  std::size_t end = out.bytes.size();
  if (size == 0) {
    std::fill_n(ends, count, static_cast<std::int32_t>(end));
  } else if (longest <= 4) {
    end = copy_blocks<4>(offsets, bytes, indices, count, end, ends, to);
  } else if (longest <= 8) {
    end = copy_blocks<8>(offsets, bytes, indices, count, end, ends, to);
  } else if (longest <= 16) {
    end = copy_blocks<16>(offsets, bytes, indices, count, end, ends, to);
  } else if (longest <= 32) {
    end = copy_blocks<32>(offsets, bytes, indices, count, end, ends, to);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t value_size = length(indices[i]);
      copy_padded(to + end, bytes + offsets[indices[i]], value_size, BufferBuilder::padding);
      ends[i] = static_cast<std::int32_t>(end += value_size);
    }
  }
  out.bytes.resize(end);
}

template <std::size_t Block>
HWY_INLINE void copy_equal_blocks(const std::uint8_t* bytes, std::size_t length,
                                  const std::uint32_t* indices, std::size_t count,
                                  std::uint8_t* out) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i, out += length) {
    std::memcpy(out, bytes + indices[i] * length, Block);
  }
}

void gather_one_length(const std::uint8_t* bytes, std::size_t length, const std::uint32_t* indices,
                       std::size_t count, ByteArrays& out) {
  reserve_bytes(out, count * length);
  std::int32_t* const ends = extend_offsets(out, count);
  auto end = static_cast<std::int32_t>(out.bytes.size());
  for (std::size_t i = 0; i < count; ++i) ends[i] = end += static_cast<std::int32_t>(length);

  std::uint8_t* const to = out.bytes.extend(count * length);
  if (length <= 2 || length > 16) return gather_fixed(bytes, length, indices, count, to);
  if (length <= 4) return copy_equal_blocks<4>(bytes, length, indices, count, to);
  if (length <= 8) return copy_equal_blocks<8>(bytes, length, indices, count, to);
  copy_equal_blocks<16>(bytes, length, indices, count, to);
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(greatest_index);
HWY_EXPORT(gather_fixed);
HWY_EXPORT(gather_byte_arrays);
HWY_EXPORT(gather_one_length);

void check_indices(const std::uint32_t* indices, std::size_t count, std::size_t dictionary_size) {
  if (count == 0) return;
  const std::uint32_t greatest = HWY_DYNAMIC_DISPATCH(greatest_index)(indices, count);
  if (greatest >= dictionary_size) {
    fail(ErrorKind::corrupt, "index {} is outside a dictionary of {} values", greatest,
         dictionary_size);
  }
}

void gather(const std::uint8_t* dictionary, std::size_t width, const std::uint32_t* indices,
            std::size_t count, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(gather_fixed)(dictionary, width, indices, count, out);
}

void gather(const std::int32_t* offsets, const std::uint8_t* bytes, std::size_t longest,
            const std::uint32_t* indices, std::size_t count, ByteArrays& out) {
  HWY_DYNAMIC_DISPATCH(gather_byte_arrays)(offsets, bytes, longest, indices, count, out);
}

void gather(const std::uint8_t* bytes, std::size_t length, const std::uint32_t* indices,
            std::size_t count, ByteArrays& out) {
  HWY_DYNAMIC_DISPATCH(gather_one_length)(bytes, length, indices, count, out);
}

}  // namespace marquet
#endif
