#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "marquet/buffer.hpp"

// Values of `bit_width` bits each, back to back, with the least significant bit first. The width is
// at most that of the unpacked type.
namespace marquet {

// These unpack values `first` to `first + count`, which the caller has checked to lie in `packed`.
// They are fastest when `packed` goes on for 32 bytes more, but never read past it.

void unpack_bits(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                 std::uint8_t* out);
void unpack_bits(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                 std::uint32_t* out);
void unpack_bits(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                 std::uint64_t* out);

// These append values that fit in `bit_width` bits, padded with zeros to a multiple of eight.

void pack_bits(std::span<const std::uint8_t> values, unsigned bit_width, BufferBuilder& out);
void pack_bits(std::span<const std::uint32_t> values, unsigned bit_width, BufferBuilder& out);
void pack_bits(std::span<const std::uint64_t> values, unsigned bit_width, BufferBuilder& out);

}  // namespace marquet
