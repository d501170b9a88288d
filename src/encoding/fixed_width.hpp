#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace marquet {

/// Copies values of one width, from `Half` to twice that, by two moves that may overlap.
template <std::size_t Half>
struct TwoMoves {
  std::size_t width;

  [[gnu::always_inline]] void operator()(std::uint8_t* to, const std::uint8_t* from) const {
    std::memcpy(to, from, Half);
    std::memcpy(to + width - Half, from + width - Half, Half);
  }
};

/// Calls `work` with the fastest way to copy a value of `width` bytes, which is at least 2.
/// Decimals come in every width, and a call to `memcpy` for each would cost more than decoding
/// them.
template <typename Work>
[[gnu::always_inline]] inline void with_value_copier(std::size_t width, Work work) {
  if (width <= 4) return work(TwoMoves<2>{width});
  if (width <= 8) return work(TwoMoves<4>{width});
  if (width <= 16) return work(TwoMoves<8>{width});
  if (width <= 32) return work(TwoMoves<16>{width});
  work([width](std::uint8_t* to, const std::uint8_t* from) { std::memcpy(to, from, width); });
}

}  // namespace marquet
