#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "key_index/hashes.hpp"
#include "marquet/byte_range.hpp"
#include "marquet/scan.hpp"

namespace marquet::key_index {

// The table from hashes to rows. Its entries are sorted by hash and packed into blocks of 4 KiB. An
// entry's home block is computed from its hash, so there is no directory, and one that finds its
// home full slides into the next. An entry is 8 bytes: the low bits of its hash, which its place
// completes, and a value.
//
// A value below the run's number of rows is a row. A hash with many rows has a list instead, and
// two entries: the rows plus the list's offset, then the rows plus its length.

inline constexpr std::size_t block_bytes = 4096;
inline constexpr std::size_t entries_a_block = block_bytes / 8 - 1;  // The rest is its checksum.
inline constexpr std::uint64_t no_entry = UINT64_MAX;

/// Above every row number and offset, and leaves an entry some bits of its hash.
inline constexpr std::uint64_t largest_value = std::uint64_t{1} << 46;

struct BlockShape {
  std::uint64_t homes = 1;   ///< How many blocks are the home of some hashes.
  std::uint64_t window = 1;  ///< An entry lies within this many blocks, counted from its home.
  std::uint32_t value_bits = 64 - hash_bits;

  std::uint64_t home_of(std::uint64_t hash) const {
    return static_cast<std::uint64_t>(__uint128_t{hash} * homes >> hash_bits);
  }

  /// The fewest homes with which a block's number completes the hashes in it.
  std::uint64_t least_homes() const;

  /// Whether blocks of this many bytes can have this shape.
  bool fits(std::uint64_t bytes) const;

  std::uint64_t pack(std::uint64_t hash, std::uint64_t value) const {
    return hash << value_bits | value;
  }
};

struct RunEntry;

/// The blocks in which a hash may lie.
ByteRange window_of(const RunEntry& run, std::uint64_t hash);

/// Appends the entries of whole blocks that start at `offset` of the run: all, or those of one
/// hash. Throws for damage.
void read_entries(const RunEntry& run, ByteSpan blocks, std::uint64_t offset,
                  std::optional<std::uint64_t> only, std::vector<Entry>& entries);

/// Where the list lies that two entries stand for. Throws if they do not.
ByteRange list_of(const RunEntry& run, const Entry& first, const Entry* second);

/// A list is one or more parts. A part is its length in 4 bytes and then a piece of that length,
/// which has for each range of rows its distance from the end of the last, and its size.
inline constexpr std::size_t part_prefix_bytes = 4;

/// Appends the rows of the part whose piece starts at `offset` of the run. Throws for damage.
void read_list_part(const RunEntry& run, ByteSpan piece, std::uint64_t offset,
                    std::vector<RowRange>& rows);

/// Likewise for a whole list.
void read_list(const RunEntry& run, ByteSpan list, std::uint64_t offset,
               std::vector<RowRange>& rows);

}  // namespace marquet::key_index
