#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "format/geospatial/extent.hpp"
#include "format/page_index.hpp"
#include "write/column/page_cutting.hpp"

// From values to the bytes of pages. Any thread may call these.
namespace marquet::writing {

/// The place of each of a column's values in its chunk's dictionary.
struct DictionaryIndices {
  BufferBuilder indices;
  std::size_t dictionary_size = 0;

  unsigned bit_width() const;
};

/// Pages that follow each other in a chunk.
struct EncodedPages {
  Buffer bytes;
  std::uint64_t uncompressed_bytes = 0;

  /// Of data pages. Offsets count from the start of `bytes`, and rows from that of the slice.
  std::vector<PageRecord> records;
  std::vector<Encoding> encodings;

  /// For a key's Bloom filter: the 64-bit hash of each value that is not in the dictionary.
  Buffer hashes;

  std::unique_ptr<GeoExtent> extent;  ///< Of geometries or geographies.
};

/// `codec` is the chunk's: the column's, or none.
EncodedPages encode_data_pages(const ShreddedColumn& data, const DictionaryIndices& indices,
                               std::span<const PageCut> pages, const LeafPlan& column, Codec codec);

EncodedPages encode_dictionary_page(const PhysicalValues& entries, const LeafPlan& column,
                                    Codec codec);

/// Appends `values` in any encoding but the dictionary's.
void encode_values(const PhysicalValues& values, Encoding encoding, PhysicalType type,
                   BufferBuilder& out);

/// Appends the body of a page of indices.
void encode_indices(std::span<const std::uint32_t> indices, unsigned bit_width, BufferBuilder& out);

void append_hashes(const PhysicalValues& values, BufferBuilder& out);

}  // namespace marquet::writing
