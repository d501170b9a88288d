#include "format/page_index.hpp"

#include <algorithm>

#include "format/footer.hpp"
#include "format/thrift_reader.hpp"
#include "format/thrift_writer.hpp"

namespace marquet {
namespace {

PageLocation read_location(ThriftReader& in) {
  std::int64_t offset = -1;
  std::int64_t length = -1;
  std::int64_t first_row = -1;
  for (thrift::FieldHeader field; in.next(field);) {
    switch (field.key()) {
      case thrift::i64(1): offset = in.i64(); break;
      case thrift::i32(2): length = in.i32(); break;
      case thrift::i64(3): first_row = in.i64(); break;
      default: in.skip(field);
    }
  }
  if (offset < 0 || length <= 0 || first_row < 0) in.reject("has a page with no valid place");
  return {{static_cast<std::uint64_t>(offset), static_cast<std::uint64_t>(length)}, first_row};
}

std::vector<PageLocation> read_locations(ThriftReader& in) {
  constexpr std::size_t shortest_location = 7;
  const std::size_t count = in.list(thrift::Type::structure);
  if (count > in.rest().size() / shortest_location) in.reject("is cut short");
  std::vector<PageLocation> pages(count);
  for (PageLocation& page : pages) page = read_location(in);
  return pages;
}

/// The lists of a column index, as the file has them.
struct ClaimedIndex {
  std::vector<bool> null_pages;
  std::vector<std::string_view> mins;
  std::vector<std::string_view> maxes;
  std::vector<std::int64_t> null_counts;
  std::vector<std::int64_t> nan_counts;
  std::int32_t order = 0;

  bool lists_agree() const {
    const std::size_t pages = null_pages.size();
    return mins.size() == pages && maxes.size() == pages &&
           (null_counts.empty() || null_counts.size() == pages) &&
           (nan_counts.empty() || nan_counts.size() == pages);
  }
};

template <typename T>
std::vector<T> read_list(ThriftReader& in, thrift::Type type, T (ThriftReader::*read)()) {
  std::vector<T> values(in.list(type));
  for (auto&& value : values) value = (in.*read)();
  return values;
}

ClaimedIndex read_column_index(ByteSpan bytes) {
  using thrift::Type;
  ThriftReader in(bytes, "the column index");
  ClaimedIndex index;
  for (thrift::FieldHeader field; in.next(field);) {
    switch (field.key()) {
      case thrift::list(1):
        index.null_pages = read_list(in, Type::boolean, &ThriftReader::boolean_element);
        break;
      case thrift::list(2): index.mins = read_list(in, Type::binary, &ThriftReader::binary); break;
      case thrift::list(3): index.maxes = read_list(in, Type::binary, &ThriftReader::binary); break;
      case thrift::i32(4): index.order = in.i32(); break;
      case thrift::list(5): index.null_counts = read_list(in, Type::i64, &ThriftReader::i64); break;
      case thrift::list(8): index.nan_counts = read_list(in, Type::i64, &ThriftReader::i64); break;
      default: in.skip(field);
    }
  }
  return index;
}

/// The order that the index claims, if its bounds bear that out. Nothing if they contradict it.
std::optional<BoundaryOrder> confirmed_order(const ClaimedIndex& claimed,
                                             const std::vector<Statistics>& pages) {
  const bool ascending = claimed.order == static_cast<int>(BoundaryOrder::ascending);
  if (!ascending && claimed.order != static_cast<int>(BoundaryOrder::descending)) {
    return BoundaryOrder::unordered;
  }
  const Statistics* previous = nullptr;
  for (const Statistics& page : pages) {
    if (page.value_count) continue;  // A page of nulls.
    if (!page.min || !page.max) return BoundaryOrder::unordered;
    if (previous != nullptr) {
      const Statistics& low = ascending ? *previous : page;
      const Statistics& high = ascending ? page : *previous;
      if (compare(*low.min, *high.min) > 0 || compare(*low.max, *high.max) > 0) {
        return std::nullopt;
      }
    }
    previous = &page;
  }
  return static_cast<BoundaryOrder>(claimed.order);
}

bool is_null_page(const PageRecord& page) { return page.statistics.null_count == page.value_count; }

BoundaryOrder boundary_order(std::span<const PageRecord> pages, SortOrder order) {
  bool ascending = true;
  bool descending = true;
  const StoredStatistics* previous = nullptr;
  for (const PageRecord& page : pages) {
    if (is_null_page(page)) continue;
    if (previous != nullptr) {
      const auto mins = compare_bounds(*previous->min, *page.statistics.min, order);
      const auto maxes = compare_bounds(*previous->max, *page.statistics.max, order);
      ascending = ascending && mins <= 0 && maxes <= 0;
      descending = descending && mins >= 0 && maxes >= 0;
    }
    previous = &page.statistics;
  }
  if (ascending) return BoundaryOrder::ascending;
  return descending ? BoundaryOrder::descending : BoundaryOrder::unordered;
}

template <typename Test>
bool every(std::span<const PageRecord> pages, const Test& test) {
  return std::all_of(pages.begin(), pages.end(), test);
}

void write_bounds(int id, std::span<const PageRecord> pages,
                  std::optional<std::string> StoredStatistics::* bound, ThriftWriter& out) {
  out.list(id, thrift::Type::binary, pages.size());
  for (const PageRecord& page : pages) {
    out.binary(is_null_page(page) ? std::string_view() : *(page.statistics.*bound));
  }
}

/// The histograms of all pages end to end, if every page has one.
void write_histograms(int id, std::span<const PageRecord> pages,
                      std::vector<std::int64_t> SizeStatistics::* histogram, ThriftWriter& out) {
  const std::size_t levels = (pages.front().sizes.*histogram).size();
  const auto has_one = [&](const PageRecord& page) {
    return (page.sizes.*histogram).size() == levels;
  };
  if (levels == 0 || !every(pages, has_one)) return;
  out.list(id, thrift::Type::i64, levels * pages.size());
  for (const PageRecord& page : pages) {
    for (const std::int64_t count : page.sizes.*histogram) out.integer(count);
  }
}

}  // namespace

std::vector<PageLocation> parse_offset_index(ByteSpan bytes, ByteRange chunk,
                                             std::int64_t num_rows) {
  ThriftReader in(bytes, "the offset index");
  std::vector<PageLocation> pages;
  for (thrift::FieldHeader field; in.next(field);) {
    if (field.key() == thrift::list(1)) {
      pages = read_locations(in);
    } else {
      in.skip(field);
    }
  }
  if (pages.empty() ? num_rows != 0 : pages.front().first_row != 0) {
    in.reject("does not start at the first row");
  }
  for (std::size_t index = 0; index < pages.size(); ++index) {
    PageLocation& page = pages[index];
    const PageLocation* next = index + 1 < pages.size() ? &pages[index + 1] : nullptr;
    page.num_rows = (next != nullptr ? next->first_row : num_rows) - page.first_row;
    if (page.num_rows < 0) in.reject("has rows that are out of order, or past the row group's end");
    if (!chunk.contains(page.range)) in.reject("has a page outside its column chunk");
    if (next != nullptr && next->range.offset < page.range.end()) {
      in.reject("has pages that overlap or are out of order");
    }
  }
  return pages;
}

ColumnIndex parse_column_index(ByteSpan bytes, const Footer& footer, std::size_t column) {
  const ClaimedIndex claimed = read_column_index(bytes);
  if (!claimed.lists_agree()) return {};
  ColumnIndex index;
  index.pages.reserve(claimed.null_pages.size());
  for (std::size_t page = 0; page < claimed.null_pages.size(); ++page) {
    ClaimedStatistics statistics;
    if (!claimed.null_counts.empty()) statistics.null_count = claimed.null_counts[page];
    if (!claimed.nan_counts.empty()) statistics.nan_count = claimed.nan_counts[page];
    if (statistics.null_count.value_or(0) < 0) {
      // Java says so of a page that it kept no statistics for, and flags it as null too.
      statistics = {};
    } else if (claimed.null_pages[page] && footer.faults.false_null_pages &&
               footer.columns[column].max_repetition_level != 0) {
      statistics = {.null_count = statistics.null_count};
    } else if (claimed.null_pages[page]) {
      const std::int64_t nulls = statistics.null_count.value_or(1);
      if (nulls <= 0 || footer.columns[column].max_definition_level == 0) return {};
      statistics.null_count = statistics.value_count = nulls;
    } else {
      statistics.min = claimed.mins[page];
      statistics.max = claimed.maxes[page];
    }
    index.pages.push_back(trusted_statistics(statistics, footer, column));
    if (!index.pages.back().min && has_swapped_bounds(statistics, footer, column)) {
      index.swapped_pages.push_back(page);
    }
  }
  const std::optional<BoundaryOrder> order = confirmed_order(claimed, index.pages);
  index.order = order.value_or(BoundaryOrder::unordered);
  index.misstates_order = !order;
  return index;
}

void write_offset_index(std::span<const PageRecord> pages, std::uint64_t chunk_offset,
                        BufferBuilder& out) {
  ThriftWriter writer(out);
  writer.structure([&] {
    writer.list(1, thrift::Type::structure, pages.size());
    for (const PageRecord& page : pages) {
      writer.structure([&] {
        writer.i64(1, static_cast<std::int64_t>(chunk_offset + page.range.offset));
        writer.i32(2, static_cast<std::int64_t>(page.range.length));
        writer.i64(3, page.first_row);
      });
    }
    const auto is_sized = [](const PageRecord& page) {
      return page.sizes.unencoded_byte_array_bytes.has_value();
    };
    if (pages.empty() || !every(pages, is_sized)) return;
    writer.list(2, thrift::Type::i64, pages.size());
    for (const PageRecord& page : pages) writer.integer(*page.sizes.unencoded_byte_array_bytes);
  });
}

std::optional<BoundaryOrder> write_column_index(std::span<const PageRecord> pages,
                                                const LeafColumn& column, BufferBuilder& out) {
  const auto is_bounded = [](const PageRecord& page) {
    return is_null_page(page) || (page.statistics.min && page.statistics.max);
  };
  if (pages.empty() || sort_order(column) == SortOrder::none || !every(pages, is_bounded)) {
    return std::nullopt;
  }
  const BoundaryOrder order = boundary_order(pages, sort_order(column));
  ThriftWriter writer(out);
  writer.structure([&] {
    writer.list(1, thrift::Type::boolean, pages.size());
    for (const PageRecord& page : pages) writer.boolean(is_null_page(page));
    write_bounds(2, pages, &StoredStatistics::min, writer);
    write_bounds(3, pages, &StoredStatistics::max, writer);
    writer.code(4, order);
    writer.list(5, thrift::Type::i64, pages.size());
    for (const PageRecord& page : pages) writer.integer(page.statistics.null_count);
    write_histograms(6, pages, &SizeStatistics::repetition_levels, writer);
    write_histograms(7, pages, &SizeStatistics::definition_levels, writer);
    if (every(pages,
              [](const PageRecord& page) { return page.statistics.nan_count.has_value(); })) {
      writer.list(8, thrift::Type::i64, pages.size());
      for (const PageRecord& page : pages) writer.integer(*page.statistics.nan_count);
    }
  });
  return order;
}

}  // namespace marquet
