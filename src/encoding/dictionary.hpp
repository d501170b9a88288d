#pragma once

#include <cstddef>
#include <cstdint>

#include "encoding/decoder.hpp"

// From dictionary indices to values.
namespace marquet {

/// Throws `ErrorKind::corrupt` unless every index is below `dictionary_size`.
void check_indices(const std::uint32_t* indices, std::size_t count, std::size_t dictionary_size);

/// Copies the values of `width` bytes that checked `indices` name. Neither `dictionary` nor `out`
/// need be aligned or padded.
void gather(const std::uint8_t* dictionary, std::size_t width, const std::uint32_t* indices,
            std::size_t count, std::uint8_t* out);

/// Appends the byte arrays that checked `indices` name. None in the dictionary is longer than
/// `longest`, and `BufferBuilder::padding` bytes past the last must be readable. Throws
/// `OffsetOverflow` with `out` unchanged.
void gather(const std::int32_t* offsets, const std::uint8_t* bytes, std::size_t longest,
            const std::uint32_t* indices, std::size_t count, ByteArrays& out);

/// The same, where all in the dictionary have one `length`, as codes, flags and hashes do.
void gather(const std::uint8_t* bytes, std::size_t length, const std::uint32_t* indices,
            std::size_t count, ByteArrays& out);

}  // namespace marquet
