#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "marquet/file.hpp"

// What `describe` shows, before it is put as text or JSON.
namespace marquet {

// Describing a file. One summary is made from the footer and the page indexes of one row group, and
// both the text and the JSON are printed from it, so they cannot disagree.

/// A column, over all the row groups.
struct ColumnSummary {
  std::uint64_t bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
  std::uint64_t dictionary_bytes = 0;
  std::uint64_t page_index_bytes = 0;
  std::uint64_t bloom_filter_bytes = 0;
  std::uint64_t values = 0;
  std::vector<Codec> codecs;
  std::vector<Encoding> encodings;
  Statistics statistics;

  // How many of its chunks have each.
  std::size_t offset_indexes = 0;
  std::size_t column_indexes = 0;
  std::size_t bloom_filters = 0;

  /// How many chunks, on average, have bounds that enclose one of its values.
  double enclosing_chunks = 0;

  // The same for pages, and their number, in the largest row group. A chunk with no index is one.
  double enclosing_pages = 1;
  std::size_t pages = 1;
};

/// What would do most to make a lookup cheaper.
enum class Remedy : std::uint8_t { none, bloom_filter, page_index, smaller_pages, sorting };

/// An estimate for finding a value that one row has, and reading all of that row, once the footer
/// and the indexes are known. A read may fetch more, where that saves it a round trip.
struct LookupCost {
  std::size_t column = 0;
  double row_groups = 0;           ///< That it must open.
  std::uint64_t search_bytes = 0;  ///< Of the column itself.
  std::uint64_t row_bytes = 0;     ///< Of the other columns.
  Remedy remedy = Remedy::none;
};

struct PageSummary {
  std::size_t row_group = 0;
  std::size_t column = 0;
  PageHeader header;
  ByteRange range;
  std::optional<std::size_t> ordinal;    ///< Among the chunk's data pages.
  std::optional<PageLocation> location;  ///< From the offset index.
  Statistics statistics;                 ///< From the column index.
};

struct FileSummary {
  std::size_t row_groups = 0;  ///< Those that are described.
  std::vector<ColumnSummary> columns;
  std::vector<LookupCost> lookups;  ///< For each column that a filter can name.
  std::vector<PageSummary> pages;   ///< If asked for, by row group and then by column.
};

/// What is known of all `parts` together.
Statistics combine(std::span<const Statistics> parts);

/// From the footer alone. `column` is a leaf's index.
ColumnSummary summarise_column(const Metadata& metadata, std::size_t column);

/// For a file whose described row groups number `row_groups`.
std::vector<LookupCost> estimate_lookups(std::span<const LeafColumn> leaves,
                                         std::span<const ColumnSummary> columns,
                                         std::size_t row_groups);

/// How many of `parts`, on average, have bounds that enclose a value from one of them.
double mean_enclosing(std::span<const Statistics> parts);

/// What to do, with the option of `marquet write` that does it. Empty for none.
std::string advice(Remedy remedy, const LeafColumn& column);

std::string describe_as_text(const File& file, const FileSummary& summary);
std::string describe_as_json(const File& file, const FileSummary& summary);

}  // namespace marquet
