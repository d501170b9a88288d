#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace marquet {

/// Copies `size` bytes into a builder. A short value takes one fixed-size move instead of a call,
/// provided that `readable`, the bytes known to exist at `from`, allows it.
[[gnu::always_inline]] inline void copy_padded(std::uint8_t* to, const void* from, std::size_t size,
                                               std::size_t readable) {
  constexpr std::size_t block = 32;
  if (size <= block && readable >= block) {
    std::memcpy(to, from, block);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

}  // namespace marquet
