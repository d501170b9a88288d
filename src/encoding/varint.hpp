#pragma once

#include <cstdint>

#include "base/fail.hpp"
#include "marquet/buffer.hpp"

// ULEB128 numbers, and the zigzag form that signed ones take.
namespace marquet {

/// Moves `next` past the number. `what` names it in an error.
inline std::uint64_t read_varint(const std::uint8_t*& next, const std::uint8_t* end,
                                 const char* what) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    if (next == end) fail(ErrorKind::corrupt, "the data ends before {}", what);
    const std::uint8_t byte = *next++;
    value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  fail(ErrorKind::corrupt, "{} is longer than 64 bits", what);
}

inline void append_varint(std::uint64_t value, BufferBuilder& out) {
  for (; value >= 0x80; value >>= 7) out.append_value(static_cast<std::uint8_t>(value | 0x80));
  out.append_value(static_cast<std::uint8_t>(value));
}

constexpr std::uint64_t to_zigzag(std::int64_t value) noexcept {
  return static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
}

constexpr std::int64_t from_zigzag(std::uint64_t value) noexcept {
  return static_cast<std::int64_t>(value >> 1 ^ (0 - (value & 1)));
}

}  // namespace marquet
