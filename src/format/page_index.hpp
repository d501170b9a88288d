#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "format/bounds.hpp"
#include "marquet/metadata.hpp"

namespace marquet {

/// Throws unless the pages rise without overlap inside `chunk`, and their first rows start at 0,
/// never fall and stay within `num_rows`. A page may have no rows.
std::vector<PageLocation> parse_offset_index(ByteSpan bytes, ByteRange chunk,
                                             std::int64_t num_rows);

struct ColumnIndex {
  /// None if the index cannot be trusted. `value_count` is set only for a page of nulls, where it
  /// equals `null_count`; both are 1 if the index does not count nulls.
  std::vector<Statistics> pages;

  /// Unordered unless every page that is not all null has both bounds, and they are in that order.
  BoundaryOrder order = BoundaryOrder::unordered;

  /// Whether the index claims an order that its own bounds contradict.
  bool misstates_order = false;

  /// The pages that have no bounds here because their min was above their max.
  std::vector<std::size_t> swapped_pages;
};

/// Throws only if `bytes` is not Thrift.
ColumnIndex parse_column_index(ByteSpan bytes, const Footer& footer, std::size_t column);

/// What the page index says of a data page that was written.
struct PageRecord {
  ByteRange range;             ///< With its header, counted from the start of its chunk.
  std::int64_t first_row = 0;  ///< Counted from the start of the row group.
  std::int64_t value_count = 0;
  StoredStatistics statistics;  ///< After `finish_bounds`.
  SizeStatistics sizes;
};

/// Appends the offset index of a chunk that starts at `chunk_offset` of the file.
void write_offset_index(std::span<const PageRecord> pages, std::uint64_t chunk_offset,
                        BufferBuilder& out);

/// Appends a column index and gives its order. Appends and gives nothing if the chunk can have
/// none: the column has no order, or a page has values but no bounds.
std::optional<BoundaryOrder> write_column_index(std::span<const PageRecord> pages,
                                                const LeafColumn& column, BufferBuilder& out);

}  // namespace marquet
