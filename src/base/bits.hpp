#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Unaligned values, and bitmaps with the least significant bit first.
namespace marquet {

static_assert(std::endian::native == std::endian::little, "marquet needs a little-endian CPU");

template <typename T>
T load(const void* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
void store(void* to, T value) noexcept {
  std::memcpy(to, &value, sizeof(T));
}

constexpr std::size_t bitmap_bytes(std::size_t bits) noexcept { return (bits + 7) / 8; }

inline bool get_bit(const std::uint8_t* bitmap, std::size_t index) noexcept {
  return (bitmap[index / 8] >> index % 8 & 1) != 0;
}

inline void set_bit(std::uint8_t* bitmap, std::size_t index, bool value = true) noexcept {
  const unsigned mask = 1U << index % 8;
  bitmap[index / 8] = static_cast<std::uint8_t>((bitmap[index / 8] & ~mask) | (value ? mask : 0));
}

/// Writes `bitmap_bytes(count)` bytes: the lowest bit of each of `flags`, then zeros.
void pack_flags(const std::uint8_t* flags, std::size_t count, std::uint8_t* bitmap) noexcept;

// These touch only the bytes that hold the bits named, and leave their other bits as they were.

std::size_t count_bits(const std::uint8_t* bitmap, std::size_t offset, std::size_t count) noexcept;
void fill_bits(std::uint8_t* bitmap, std::size_t offset, std::size_t count, bool value) noexcept;
void copy_bits(const std::uint8_t* from, std::size_t from_offset, std::uint8_t* to,
               std::size_t to_offset, std::size_t count) noexcept;

/// The first index in `[begin, end)` whose bit is `value`, or `end`.
std::size_t find_bit(const std::uint8_t* bitmap, std::size_t begin, std::size_t end,
                     bool value) noexcept;

}  // namespace marquet
