#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "marquet/batch.hpp"
#include "marquet/metadata.hpp"

// Split-block Bloom filters: a header, then a bitset of blocks. A value sets bits in one block.
namespace marquet {

inline constexpr std::size_t bloom_block_bytes = 32;

/// No header of a known algorithm needs more bytes than this.
inline constexpr std::size_t max_bloom_header_bytes = 64;

struct BloomHeader {
  std::size_t header_bytes = 0;
  std::size_t bitset_bytes = 0;  ///< A positive multiple of `bloom_block_bytes`.
};

/// Nothing for an unknown algorithm, hash or compression. Throws if the header is damaged.
std::optional<BloomHeader> parse_bloom_header(ByteSpan bytes);

/// The hash of each stored form that equals `value`, such as both zeros. None if a filter cannot
/// tell whether the column has it.
std::vector<std::uint64_t> bloom_hashes(const Value& value, const LeafColumn& column);

/// Where in the bitset the block of `hash` starts.
inline std::size_t bloom_block_offset(std::uint64_t hash, std::size_t bitset_bytes) noexcept {
  return ((hash >> 32) * (bitset_bytes / bloom_block_bytes) >> 32) * bloom_block_bytes;
}

bool bloom_block_contains(const std::uint8_t* block, std::uint64_t hash) noexcept;

/// The hash of one physical value, with no length before it.
std::uint64_t bloom_hash(ByteSpan value) noexcept;

/// Appends the hash of each physical value that is not null. `values` has no dictionary.
void append_bloom_hashes(const Array& values, const LeafColumn& column,
                         std::vector<std::uint64_t>& hashes);

/// The smallest bitset, a power of two from 32 bytes to 128 MiB, that holds `distinct` values with
/// at most this rate of false positives.
std::size_t bloom_bitset_bytes(std::size_t distinct, double false_positive_rate);

/// A whole filter, header first, that holds `hashes`, which may repeat.
Buffer build_bloom_filter(std::span<const std::uint64_t> hashes, std::size_t bitset_bytes);

}  // namespace marquet
