#include "encoding/extremes.hpp"

#include <algorithm>

#include "base/bits.hpp"
#include "base/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/extremes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

template <typename T>
HWY_INLINE std::pair<T, T> extremes_of(const std::uint8_t* values, std::size_t count) {
  T least = load<T>(values);
  T greatest = least;
  std::size_t i = 0;
#if MARQUET_HAS_VECTORS
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<T> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  const std::size_t lanes = hn::Lanes(d);
  auto low = hn::Set(d, least);
  auto high = low;
  // Two vectors are put in order first, so that the running bounds wait for half as many steps.
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    const auto one = hn::BitCast(d, hn::LoadU(bytes, values + i * sizeof(T)));
    const auto other = hn::BitCast(d, hn::LoadU(bytes, values + (i + lanes) * sizeof(T)));
    const auto rises = one < other;
    low = hn::Min(low, hn::IfThenElse(rises, one, other));
    high = hn::Max(high, hn::IfThenElse(rises, other, one));
  }
  least = hn::GetLane(hn::MinOfLanes(d, low));
  greatest = hn::GetLane(hn::MaxOfLanes(d, high));
#endif
  for (; i < count; ++i) {
    least = std::min(least, load<T>(values + i * sizeof(T)));
    greatest = std::max(greatest, load<T>(values + i * sizeof(T)));
  }
  return {least, greatest};
}

std::pair<std::int32_t, std::int32_t> extremes32(const std::uint8_t* values, std::size_t count) {
  return extremes_of<std::int32_t>(values, count);
}

std::pair<std::int64_t, std::int64_t> extremes64(const std::uint8_t* values, std::size_t count) {
  return extremes_of<std::int64_t>(values, count);
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(extremes32);
HWY_EXPORT(extremes64);

template <>
std::pair<std::int32_t, std::int32_t> extremes(const std::uint8_t* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(extremes32)(values, count);
}

template <>
std::pair<std::int64_t, std::int64_t> extremes(const std::uint8_t* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(extremes64)(values, count);
}

}  // namespace marquet
#endif
