#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdint>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "marquet/buffer.hpp"

namespace marquet::key_index {

// A run is a header and then pieces, each of which ends in a checksum. That is seeded by the run's
// id and the piece's offset, so the right bytes in the wrong place fail it too.

inline constexpr std::uint64_t run_header_bytes = 8;
inline constexpr std::size_t checksum_bytes = 8;

inline std::uint64_t checksum_of(ByteSpan body, std::uint64_t run, std::uint64_t offset) {
  return XXH3_64bits_withSeed(body.data(), body.size(), run + offset);
}

/// A piece without its checksum. Throws if that fails.
inline ByteSpan unsealed(ByteSpan piece, std::uint64_t run, std::uint64_t offset) {
  const ByteSpan body = piece.first(piece.size() - std::min(piece.size(), checksum_bytes));
  if (piece.size() < checksum_bytes ||
      checksum_of(body, run, offset) != load<std::uint64_t>(body.data() + body.size())) {
    fail(ErrorKind::corrupt, "checksum mismatch at offset {}", offset);
  }
  return body;
}

}  // namespace marquet::key_index
