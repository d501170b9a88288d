#include "marquet/describe.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "format/footer.hpp"
#include "format/page_header.hpp"
#include "format/page_index.hpp"
#include "operations/describe/file_summary.hpp"
#include "operations/stored_chunks.hpp"

namespace marquet {
namespace {

template <typename T>
void add_distinct(std::vector<T>& items, T item) {
  const auto place = std::lower_bound(items.begin(), items.end(), item);
  if (place == items.end() || *place != item) items.insert(place, item);
}

/// Runs `work`, and names the chunk in any error.
void at_chunk(const File& file, const StoredChunk& chunk, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw error.within(fmt::format("row group {}, column {}", chunk.row_group,
                                   quote(file.metadata().columns()[chunk.column].name)));
  }
}

PageIndex page_index_of(const StoredChunk& chunk, const Metadata& metadata) {
  PageIndex index;
  if (!chunk.metadata.offset_index) return index;
  index.locations = parse_offset_index(chunk.offset_index.span(), chunk.metadata.range,
                                       metadata.row_groups()[chunk.row_group].num_rows);
  if (!chunk.metadata.column_index) return index;
  index.statistics =
      parse_column_index(chunk.column_index.span(), metadata.footer(), chunk.column).pages;
  if (index.statistics.size() != index.locations.size()) index.statistics.clear();
  return index;
}

void sample_page_indexes(const File& file, const Runtime& runtime,
                         std::vector<ColumnSummary>& columns) {
  const Metadata& metadata = file.metadata();
  const auto groups = metadata.row_groups();
  const auto largest =
      std::max_element(groups.begin(), groups.end(), [](const auto& left, const auto& right) {
        return std::pair(left.described, left.num_rows) <
               std::pair(right.described, right.num_rows);
      });
  if (largest == groups.end() || !largest->described) return;
  ChunkFetcher fetcher(file, {.indexes = true}, runtime, [&](const StoredChunk& chunk) {
    at_chunk(file, chunk, [&] {
      const PageIndex index = page_index_of(chunk, metadata);
      ColumnSummary& column = columns[chunk.column];
      column.pages = std::max<std::size_t>(1, index.locations.size());
      column.enclosing_pages = index.statistics.empty() ? static_cast<double>(column.pages)
                                                        : mean_enclosing(index.statistics);
    });
  });
  for (std::size_t column = 0; column < columns.size(); ++column) {
    fetcher.add(largest->ordinal, column, metadata.chunk(largest->ordinal, column));
  }
  fetcher.flush();
}

void add_pages(const StoredChunk& chunk, const Metadata& metadata,
               std::vector<PageSummary>& pages) {
  const PageIndex index = page_index_of(chunk, metadata);
  std::size_t ordinal = 0;
  for (const Page& page :
       split_pages(chunk.pages, chunk.metadata.range.offset, chunk.metadata.codec,
                   metadata.footer().context.limits, Call())) {
    PageSummary& summary =
        pages.emplace_back(PageSummary{chunk.row_group, chunk.column, page.header, page.range});
    if (!is_data_page(page.header.type)) continue;
    if (ordinal < index.locations.size()) summary.location = index.locations[ordinal];
    if (ordinal < index.statistics.size()) summary.statistics = index.statistics[ordinal];
    if (summary.statistics.value_count) summary.statistics.null_count = page.header.value_count;
    summary.ordinal = ordinal++;
  }
}

std::vector<PageSummary> list_pages(const File& file, const Runtime& runtime) {
  const Metadata& metadata = file.metadata();
  std::vector<PageSummary> pages;
  ChunkFetcher fetcher(file, {.pages = true, .indexes = true}, runtime,
                       [&](const StoredChunk& chunk) {
                         at_chunk(file, chunk, [&] { add_pages(chunk, metadata, pages); });
                       });
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    for (std::size_t column = 0; group.described && column < metadata.columns().size(); ++column) {
      fetcher.add(group.ordinal, column, metadata.chunk(group.ordinal, column));
    }
  }
  fetcher.flush();
  return pages;
}

FileSummary summarise(const File& file, const DescribeOptions& options) {
  const Metadata& metadata = file.metadata();
  FileSummary summary;
  for (std::size_t column = 0; column < metadata.columns().size(); ++column) {
    summary.columns.push_back(summarise_column(metadata, column));
  }
  sample_page_indexes(file, options.runtime, summary.columns);
  const auto groups = metadata.row_groups();
  summary.row_groups = static_cast<std::size_t>(std::count_if(
      groups.begin(), groups.end(), [](const auto& group) { return group.described; }));
  summary.lookups = estimate_lookups(metadata.columns(), summary.columns, summary.row_groups);
  if (options.pages) summary.pages = list_pages(file, options.runtime);
  return summary;
}

}  // namespace

Statistics combine(std::span<const Statistics> parts) {
  Statistics total{.null_count = 0};
  bool bounded = true;
  for (const Statistics& part : parts) {
    if (!part.null_count || !total.null_count ||
        __builtin_add_overflow(*total.null_count, *part.null_count, &*total.null_count)) {
      total.null_count.reset();
    }
    if (part.null_count == part.value_count) continue;
    bounded = bounded && part.min && part.max;
    if (!bounded) continue;
    if (!total.min || compare(*part.min, *total.min) < 0) total.min = part.min;
    if (!total.max || compare(*part.max, *total.max) > 0) total.max = part.max;
  }
  if (!bounded) total.min = total.max = std::nullopt;
  return total;
}

ColumnSummary summarise_column(const Metadata& metadata, std::size_t column) {
  ColumnSummary summary;
  std::vector<Statistics> statistics;
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    if (!group.described) continue;
    ChunkMetadata chunk = metadata.chunk(group.ordinal, column);
    summary.values += static_cast<std::uint64_t>(chunk.value_count);
    summary.bytes += chunk.range.length;
    summary.uncompressed_bytes += chunk.uncompressed_bytes;
    summary.dictionary_bytes += chunk.data_page_offset - chunk.range.offset;
    summary.page_index_bytes += chunk.offset_index.value_or(ByteRange{}).length +
                                chunk.column_index.value_or(ByteRange{}).length;
    summary.bloom_filter_bytes += chunk.bloom_filter.value_or(ByteRange{}).length;
    summary.offset_indexes += chunk.offset_index ? 1 : 0;
    summary.column_indexes += chunk.column_index ? 1 : 0;
    summary.bloom_filters += chunk.bloom_filter ? 1 : 0;
    add_distinct(summary.codecs, chunk.codec);
    // The counts tell the encodings of values from those of levels and of the dictionary itself.
    for (const EncodingCount& count : chunk.encoding_counts) {
      if (count.page_type != PageType::dictionary) add_distinct(summary.encodings, count.encoding);
    }
    if (chunk.encoding_counts.empty()) {
      for (const Encoding encoding : chunk.encodings) add_distinct(summary.encodings, encoding);
    }
    statistics.push_back(std::move(chunk.statistics));
  }
  summary.statistics = combine(statistics);
  summary.enclosing_chunks = mean_enclosing(statistics);
  return summary;
}

std::string describe(const File& file, const DescribeOptions& options) {
  try {
    const FileSummary summary = summarise(file, options);
    return options.json ? describe_as_json(file, summary) : describe_as_text(file, summary);
  } catch (const Error& error) {
    throw error.within(file.name());
  }
}

}  // namespace marquet
