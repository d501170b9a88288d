#include "encoding/delta_kernels.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "base/bits.hpp"
#include "base/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/delta_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
HWY_INLINE T sum(const std::uint32_t* deltas, std::size_t count, T least, T previous,
                 std::uint8_t* values) {
  std::size_t i = 0;
#if MARQUET_HAS_VECTORS
  const hn::ScalableTag<T> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  constexpr int block_lanes = 16 / sizeof(T);
  auto carry = hn::Set(d, previous);
  for (; i + lanes <= count; i += lanes) {
    auto sums = hn::Set(d, least);
    if constexpr (sizeof(T) == 4) {
      sums += hn::LoadU(d, deltas + i);
      sums += hn::ShiftLeftLanes<2>(d, sums);
    } else {
      sums += hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint32_t, decltype(d)>(), deltas + i));
    }
    sums += hn::ShiftLeftLanes<1>(d, sums);
    // Lanes shift only within 16 bytes, so a second block still lacks the total of the first.
    auto total = hn::Broadcast<block_lanes - 1>(sums);
    if constexpr (lanes > block_lanes) {
      sums += hn::ConcatLowerLower(d, total, hn::Zero(d));
      total += hn::SwapAdjacentBlocks(total);
    }
    hn::StoreU(hn::BitCast(bytes, sums + carry), bytes, values + i * sizeof(T));
    carry += total;
  }
  previous = hn::GetLane(carry);
#endif
  for (; i < count; ++i) store<T>(values + i * sizeof(T), previous += least + deltas[i]);
  return previous;
}

// The compiler vectorises these loops for each target.
template <typename T, typename Signed = std::make_signed_t<T>>
HWY_INLINE Signed take(const std::uint8_t* HWY_RESTRICT values, std::size_t count,
                       T* HWY_RESTRICT deltas) {
  Signed least = std::numeric_limits<Signed>::max();
  for (std::size_t i = 0; i < count; ++i) {
    const T delta = load<T>(values + (i + 1) * sizeof(T)) - load<T>(values + i * sizeof(T));
    deltas[i] = delta;
    least = std::min(least, static_cast<Signed>(delta));
  }
  for (std::size_t i = 0; i < count; ++i) deltas[i] -= static_cast<T>(least);
  return least;
}

std::uint32_t sum32(const std::uint32_t* deltas, std::size_t count, std::uint32_t least,
                    std::uint32_t previous, std::uint8_t* values) {
  return sum(deltas, count, least, previous, values);
}

std::uint64_t sum64(const std::uint32_t* deltas, std::size_t count, std::uint64_t least,
                    std::uint64_t previous, std::uint8_t* values) {
  return sum(deltas, count, least, previous, values);
}

std::int32_t take32(const std::uint8_t* values, std::size_t count, std::uint32_t* deltas) {
  return take(values, count, deltas);
}

std::int64_t take64(const std::uint8_t* values, std::size_t count, std::uint64_t* deltas) {
  return take(values, count, deltas);
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(sum32);
HWY_EXPORT(sum64);
HWY_EXPORT(take32);
HWY_EXPORT(take64);

std::uint32_t sum_deltas(const std::uint32_t* deltas, std::size_t count, std::uint32_t least,
                         std::uint32_t previous, std::uint8_t* values) {
  return HWY_DYNAMIC_DISPATCH(sum32)(deltas, count, least, previous, values);
}

std::uint64_t sum_deltas(const std::uint32_t* deltas, std::size_t count, std::uint64_t least,
                         std::uint64_t previous, std::uint8_t* values) {
  return HWY_DYNAMIC_DISPATCH(sum64)(deltas, count, least, previous, values);
}

std::int32_t take_deltas(const std::uint8_t* values, std::size_t count, std::uint32_t* deltas) {
  return HWY_DYNAMIC_DISPATCH(take32)(values, count, deltas);
}

std::int64_t take_deltas(const std::uint8_t* values, std::size_t count, std::uint64_t* deltas) {
  return HWY_DYNAMIC_DISPATCH(take64)(values, count, deltas);
}

}  // namespace marquet
#endif
