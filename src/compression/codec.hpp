#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "marquet/buffer.hpp"
#include "marquet/codes.hpp"

// Whole-buffer compression. Any thread may call these: each keeps its own codec contexts. Damaged
// input throws `ErrorKind::corrupt`, and an unknown codec `ErrorKind::unsupported`. With every
// codec, no bytes decompress to no bytes.
namespace marquet {

/// Throws if the codec's own header or its greatest ratio shows that `input` cannot hold `size`
/// bytes. Call it before allocating by a size that comes from a file.
void check_decompressed_size(Codec codec, ByteSpan input, std::size_t size);

/// Fills `out` exactly, or throws.
void decompress_into(Codec codec, ByteSpan input, std::span<std::uint8_t> out);

/// Checks `size`, and then decompresses into a new buffer.
Buffer decompress(Codec codec, ByteSpan input, std::size_t size);

/// Throws `ErrorKind::invalid_argument` unless `codec` can be written, at `level` if there is one.
void check_compression(Codec codec, std::optional<int> level);

/// Appends `input`, compressed, to `out`. The default level of zstd is 1.
void compress(Codec codec, std::optional<int> level, ByteSpan input, BufferBuilder& out);

/// The checksum of gzip and of Parquet pages.
std::uint32_t crc32(ByteSpan bytes) noexcept;

}  // namespace marquet
