#pragma once

#include <cstddef>
#include <cstdint>

#include "marquet/buffer.hpp"
#include "marquet/codes.hpp"

// Each function appends the values of one whole page, without nulls, to `out`. Inputs need neither
// alignment nor padding. Dictionary indices and levels are encoded by rle.hpp.
namespace marquet {

/// Values of `width` bytes, as PLAIN, DELTA_BINARY_PACKED (width 4 or 8), BYTE_STREAM_SPLIT or
/// DELTA_BYTE_ARRAY.
void encode_fixed(Encoding encoding, const std::uint8_t* values, std::size_t width,
                  std::size_t count, BufferBuilder& out);

/// `count` bits of `bitmap`, as PLAIN or as RLE with its 4-byte length.
void encode_booleans(Encoding encoding, const std::uint8_t* bitmap, std::size_t bit_offset,
                     std::size_t count, BufferBuilder& out);

/// Byte arrays at `count + 1` aligned positions in `bytes`, as PLAIN, DELTA_LENGTH_BYTE_ARRAY or
/// DELTA_BYTE_ARRAY.
void encode_byte_arrays(Encoding encoding, const std::int32_t* offsets, const std::uint8_t* bytes,
                        std::size_t count, BufferBuilder& out);

}  // namespace marquet
