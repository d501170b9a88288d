#include "encoding/nulls.hpp"

#include <array>
#include <vector>

#include "base/bits.hpp"
#include "base/simd.hpp"
#include "encoding/fixed_width.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/nulls.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

enum class Move { spread_with_zeros, spread_repeating, compact };

#if MARQUET_HAS_VECTORS

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::ScalableTag<std::int32_t>;
using Bytes = hn::Repartition<std::uint8_t, Words>;
constexpr std::size_t lanes = hn::MaxLanes(Words());

template <typename T>
constexpr unsigned slots_per_vector = lanes * 4 / sizeof(T);

// For each pattern of valid slots in a vector, the 32-bit lane that each lane is taken from, or a
// negative number for the filler.
template <typename T, Move How>
constexpr auto lane_orders = [] {
  constexpr int words = sizeof(T) / 4;
  std::array<std::array<std::int8_t, lanes>, 1U << slots_per_vector<T>> orders{};
  for (unsigned valid = 0; valid < orders.size(); ++valid) {
    int present = 0;
    for (int slot = 0; slot < int{slots_per_vector<T>}; ++slot) {
      const bool is_valid = (valid >> slot & 1) != 0;
      present += is_valid ? 1 : 0;
      if (How == Move::compact && !is_valid) continue;
      const int dense = is_valid || How == Move::spread_repeating ? present - 1 : -1;
      const int to = How == Move::compact ? dense : slot;
      const int from = How == Move::compact ? slot : dense;
      for (int word = 0; word < words; ++word) {
        orders[valid][to * words + word] = static_cast<std::int8_t>(from * words + word);
      }
    }
  }
  return orders;
}();

template <typename T, Move How>
HWY_INLINE void move_vector(const std::uint8_t* from, unsigned valid, std::uint8_t* to) {
  const Words d;
  const hn::Rebind<std::int8_t, Words> narrow;
  const auto order = hn::PromoteTo(d, hn::LoadU(narrow, lane_orders<T, How>[valid].data()));
  const auto indices = hn::IndicesFromVec(d, hn::And(order, hn::Set(d, lanes - 1)));
  auto moved = hn::TableLookupLanes(hn::BitCast(d, hn::LoadU(Bytes(), from)), indices);
  if constexpr (How != Move::compact) {
    const auto filler = hn::Set(d, How == Move::spread_repeating ? load<int>(from - 4) : 0);
    moved = hn::IfThenElse(hn::Lt(order, hn::Zero(d)), filler, moved);
  }
  hn::StoreU(hn::BitCast(Bytes(), moved), Bytes(), to);
}

#endif

// Works from the back, so that no value is overwritten before it has moved. It is done once only
// values are left, as those are in place.
template <typename T, Move How>
HWY_INLINE void spread(std::uint8_t* values, std::size_t present, const std::uint8_t* validity,
                       std::size_t bit_offset, std::size_t slot) {
  const auto spread_one = [&] {
    const bool valid = get_bit(validity, bit_offset + --slot);
    present -= valid ? 1 : 0;
    const std::uint8_t* from = values + present * sizeof(T);
    if (How == Move::spread_repeating && !valid) from -= sizeof(T);
    const T value = load<T>(from);
    store<T>(values + slot * sizeof(T), valid || How == Move::spread_repeating ? value : 0);
  };
#if MARQUET_HAS_VECTORS
  if constexpr (sizeof(T) >= 4) {
    constexpr unsigned step = slots_per_vector<T>;
    while (slot > present && (bit_offset + slot) % 8 != 0) spread_one();
    while (slot > present && slot >= 8) {
      const unsigned byte = validity[(bit_offset + slot) / 8 - 1];
#pragma GCC unroll 4
      for (unsigned shift = 8; shift != 0; shift -= step) {
        const unsigned valid = byte >> (shift - step) & ((1U << step) - 1);
        present -= hwy::PopCount(valid);
        slot -= step;
        move_vector<T, How>(values + present * sizeof(T), valid, values + slot * sizeof(T));
      }
    }
  }
#endif
  while (slot > present) spread_one();
}

template <typename T>
HWY_INLINE std::size_t compact(const std::uint8_t* values, const std::uint8_t* validity,
                               std::size_t bit_offset, std::size_t count, std::uint8_t* out) {
  std::size_t slot = 0;
  std::size_t present = 0;
  const auto compact_one = [&] {
    store(out + present * sizeof(T), load<T>(values + slot * sizeof(T)));
    present += get_bit(validity, bit_offset + slot++) ? 1 : 0;
  };
#if MARQUET_HAS_VECTORS
  if constexpr (sizeof(T) >= 4) {
    constexpr unsigned step = slots_per_vector<T>;
    while (slot < count && (bit_offset + slot) % 8 != 0) compact_one();
    while (slot + 8 <= count) {
      const unsigned byte = validity[(bit_offset + slot) / 8];
#pragma GCC unroll 4
      for (unsigned shift = 0; shift != 8; shift += step, slot += step) {
        const unsigned valid = byte >> shift & ((1U << step) - 1);
        move_vector<T, Move::compact>(values + slot * sizeof(T), valid, out + present * sizeof(T));
        present += hwy::PopCount(valid);
      }
    }
  }
#endif
  while (slot < count) compact_one();
  return present;
}

void spread_values(std::uint8_t* values, std::size_t width, std::size_t present,
                   const std::uint8_t* validity, std::size_t bit_offset, std::size_t count) {
  constexpr Move zeros = Move::spread_with_zeros;
  switch (width) {
    case 0: return;
    case 1: return spread<std::uint8_t, zeros>(values, present, validity, bit_offset, count);
    case 2: return spread<std::uint16_t, zeros>(values, present, validity, bit_offset, count);
    case 4: return spread<std::uint32_t, zeros>(values, present, validity, bit_offset, count);
    case 8: return spread<std::uint64_t, zeros>(values, present, validity, bit_offset, count);
    default: break;
  }
  if (present == count) return;
  const std::vector<std::uint8_t> blank(width);
  with_value_copier(width, [=, null = blank.data()](auto copy) mutable {
    for (std::size_t slot = count; slot-- > present;) {
      const bool valid = get_bit(validity, bit_offset + slot);
      present -= valid ? 1 : 0;
      copy(values + slot * width, valid ? values + present * width : null);
    }
  });
}

void spread_offsets(std::int32_t* ends, std::size_t present, const std::uint8_t* validity,
                    std::size_t bit_offset, std::size_t count) {
  spread<std::int32_t, Move::spread_repeating>(reinterpret_cast<std::uint8_t*>(ends), present,
                                               validity, bit_offset, count);
}

std::size_t compact_values(const std::uint8_t* values, std::size_t width,
                           const std::uint8_t* validity, std::size_t bit_offset, std::size_t count,
                           std::uint8_t* out) {
  switch (width) {
    case 0: return count_bits(validity, bit_offset, count);
    case 1: return compact<std::uint8_t>(values, validity, bit_offset, count, out);
    case 2: return compact<std::uint16_t>(values, validity, bit_offset, count, out);
    case 4: return compact<std::uint32_t>(values, validity, bit_offset, count, out);
    case 8: return compact<std::uint64_t>(values, validity, bit_offset, count, out);
    default: break;
  }
  std::size_t present = 0;
  const std::size_t end = bit_offset + count;
  for (std::size_t start = find_bit(validity, bit_offset, end, true); start < end;) {
    const std::size_t length = find_bit(validity, start, end, false) - start;
    std::memmove(out + present * width, values + (start - bit_offset) * width, length * width);
    present += length;
    start = find_bit(validity, start + length, end, true);
  }
  return present;
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(spread_values);
HWY_EXPORT(spread_offsets);
HWY_EXPORT(compact_values);

void expand_nulls(std::uint8_t* values, std::size_t width, std::size_t present,
                  const std::uint8_t* validity, std::size_t bit_offset, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(spread_values)(values, width, present, validity, bit_offset, count);
}

void expand_null_offsets(std::int32_t* ends, std::size_t present, const std::uint8_t* validity,
                         std::size_t bit_offset, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(spread_offsets)(ends, present, validity, bit_offset, count);
}

std::size_t compact_nulls(const std::uint8_t* values, std::size_t width,
                          const std::uint8_t* validity, std::size_t bit_offset, std::size_t count,
                          std::uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(compact_values)(values, width, validity, bit_offset, count, out);
}

}  // namespace marquet
#endif
