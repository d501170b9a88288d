#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "marquet/file.hpp"

// Column chunks as the file has them, for the operations that look past the rows.
namespace marquet {

/// Fetches in one round, and blocks. An empty range gives an empty buffer.
std::vector<Buffer> fetch_ranges(const File& file, const std::vector<ByteRange>& ranges,
                                 const Runtime& runtime);

/// The parts that the chunk lacks, or that were not asked for, are empty.
struct StoredChunk {
  std::size_t row_group = 0;
  std::size_t column = 0;
  ChunkMetadata metadata;
  Buffer pages;
  Buffer offset_index;
  Buffer column_index;
  Buffer bloom_filter;  ///< Only its start, if the footer does not give its length.
};

struct ChunkParts {
  bool pages = false;
  bool indexes = false;
  bool bloom_filter = false;
};

/// Fetches chunks many at a time, and hands each over in the order that they were added.
class ChunkFetcher {
 public:
  ChunkFetcher(const File& file, ChunkParts parts, const Runtime& runtime,
               std::function<void(StoredChunk)> receive);

  void add(std::size_t row_group, std::size_t column, ChunkMetadata metadata);

  /// Fetches and hands over those that are waiting.
  void flush();

 private:
  const File& file_;
  ChunkParts parts_;
  const Runtime& runtime_;
  std::function<void(StoredChunk)> receive_;
  std::vector<StoredChunk> waiting_;
  std::vector<ByteRange> ranges_;
  std::uint64_t waiting_bytes_ = 0;
};

}  // namespace marquet
