#pragma once

#include "cache/store.hpp"
#include "marquet/storage.hpp"
#include "scan/task.hpp"

namespace marquet {

// The deleted rows of one data file as a bitmap, which Iceberg and Delta Lake store alike: a magic
// number and a 64-bit Roaring bitmap. In a file, their length comes before and their CRC-32 after,
// both big-endian. The table says where that lies, so the rest of a Puffin file is never read.

inline constexpr std::int64_t most_rows_in_a_vector = std::int64_t{1} << 30;

/// What a vector's length and checksum add to it in a file.
inline constexpr std::int64_t vector_frame_bytes = 8;

// These throw unless it has just `rows` rows, and take no more memory than those need.
std::vector<std::int64_t> parse_deletion_vector(ByteSpan bytes, std::int64_t rows);
std::vector<std::int64_t> parse_framed_deletion_vector(ByteSpan bytes, std::int64_t rows);

struct StoredVector {
  std::string location;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;  ///< With its frame.
  std::int64_t rows = 0;
};

/// Takes one request, unless `cache` has it.
LoadDeletes vector_loader(StoredVector vector, std::shared_ptr<Store> store,
                          std::shared_ptr<CacheStore> cache);

}  // namespace marquet
