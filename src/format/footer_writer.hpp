#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/bounds.hpp"
#include "marquet/metadata.hpp"

namespace marquet {

/// What the footer says of a column chunk. Offsets count from the start of the file.
struct ChunkRecord {
  Codec codec = Codec::none;
  ByteRange range;  ///< All its pages, with their headers.

  /// The size in the file of the dictionary page that starts it, header included. 0 for none.
  std::uint64_t dictionary_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;  ///< Page headers included.
  std::int64_t value_count = 0;

  /// Of every page, the dictionary's too. The list of encodings is made from it.
  std::vector<EncodingCount> encoding_counts;
  StoredStatistics statistics;  ///< After `finish_bounds`.
  SizeStatistics sizes;
  std::string geospatial_statistics;  ///< In Thrift. Empty for none.

  std::optional<ByteRange> column_index;
  std::optional<ByteRange> offset_index;
  std::optional<ByteRange> bloom_filter;
};

struct RowGroupRecord {
  std::int64_t num_rows = 0;
  std::vector<SortingColumn> sorting_columns;
  std::vector<ChunkRecord> chunks;  ///< One for each of `leaf_columns(schema)`.
};

/// The end of a file: the Thrift footer, then `footer_suffix_bytes`. The key-value metadata is the
/// schema's, then `metadata`, which wins where both have a key, then `ARROW:schema`.
Buffer write_footer(const Schema& schema, std::span<const RowGroupRecord> row_groups,
                    const KeyValues& metadata);

}  // namespace marquet
