#include <array>
#include <cstring>

#include "base/simd.hpp"
#include "filter/edges.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/edge_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A bit for each of 64 values, set where an odd number of edges lie above it.
template <typename T>
HWY_INLINE std::uint64_t odd_edges_above(const T* values, std::span<const std::int64_t> edges) {
  const hn::CappedTag<T, 32> tag;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  constexpr std::size_t together = std::min<std::size_t>(64 / lanes, 8);
  using MaskBits = hwy::UnsignedFromSize<bitmap_bytes(lanes)>;
  std::uint64_t word = 0;
  for (std::size_t first = 0; first < 64; first += together * lanes) {
    hn::Vec<decltype(tag)> odd[together];
#pragma GCC unroll 8
    for (std::size_t part = 0; part < together; ++part) odd[part] = hn::Zero(tag);
    for (const std::int64_t edge : edges) {
      const auto limit = hn::Set(tag, static_cast<T>(edge));
#pragma GCC unroll 8
      for (std::size_t part = 0; part < together; ++part) {
        const auto below = hn::Lt(hn::LoadU(tag, values + first + part * lanes), limit);
        odd[part] = hn::Xor(odd[part], hn::VecFromMask(tag, below));
      }
    }
#pragma GCC unroll 8
    for (std::size_t part = 0; part < together; ++part) {
      std::array<std::uint8_t, 8> mask;
      hn::StoreMaskBits(tag, hn::MaskFromVec(odd[part]), mask.data());
      word |= std::uint64_t{load<MaskBits>(mask.data())} << (first + part * lanes);
    }
  }
  return word;
}

template <typename T>
void test_values(const Edges<std::int64_t>& edges, const std::uint8_t* bytes, std::size_t count,
                 std::uint8_t* bits) {
  const std::span<const std::int64_t> keys = edges.keys;
  const bool ends_inside = (keys.size() % 2 == 1) != edges.starts_inside;
  const std::uint64_t flip = ends_inside ? ~std::uint64_t{0} : 0;
  const auto* values = reinterpret_cast<const T*>(bytes);
  std::size_t first = 0;
  for (; first + 64 <= count; first += 64) {
    store(bits + first / 8, odd_edges_above(values + first, keys) ^ flip);
  }
  if (first < count) {
    std::array<T, 64> last{};
    std::memcpy(last.data(), values + first, (count - first) * sizeof(T));
    store(bits + first / 8, odd_edges_above(last.data(), keys) ^ flip);
  }
}

void test_any_width(const Edges<std::int64_t>& edges, const std::uint8_t* values, std::size_t width,
                    std::size_t count, std::uint8_t* bits) {
  switch (width) {
    case 1: return test_values<std::int8_t>(edges, values, count, bits);
    case 2: return test_values<std::int16_t>(edges, values, count, bits);
    case 4: return test_values<std::int32_t>(edges, values, count, bits);
    default: return test_values<std::int64_t>(edges, values, count, bits);
  }
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(test_any_width);

void test_edges(const Edges<std::int64_t>& edges, const std::uint8_t* values, std::size_t width,
                std::size_t count, std::uint8_t* bits) {
  HWY_DYNAMIC_DISPATCH(test_any_width)(edges, values, width, count, bits);
}

}  // namespace marquet
#endif
