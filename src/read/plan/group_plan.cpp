#include "read/plan/group_plan.hpp"

#include <algorithm>

#include "format/page_header.hpp"

namespace marquet {

RowSelection FileQuery::rows_within(RowRange extent) const {
  const RowSelection chosen =
      rows ? rows->slice(extent).shifted(-extent.begin) : RowSelection({0, extent.size()});
  return deleted_rows ? chosen.without(*deleted_rows, extent.begin) : chosen;
}

std::vector<std::size_t> FileQuery::leaves_for(const FileFilter& left_to_test) const {
  std::vector<std::size_t> needed = output_leaves;
  left_to_test.for_each_test([&](const ColumnTest& test) { test.column.add_leaves(needed); });
  std::ranges::sort(needed);
  needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
  return needed;
}

bool has_one_data_page(const ChunkMetadata& chunk) {
  std::int64_t pages = 0;
  for (const EncodingCount& count : chunk.encoding_counts) {
    if (count.page_type != PageType::dictionary) pages += count.count;
  }
  return pages == 1;
}

ChunkPlan::ChunkPlan(std::size_t leaf_index, const ChunkMetadata& chunk,
                     std::shared_ptr<const OffsetIndexArtifact> offset_index)
    : leaf(leaf_index),
      codec(chunk.codec),
      value_count(chunk.value_count),
      expansion(static_cast<double>(chunk.uncompressed_bytes) /
                static_cast<double>(std::max<std::uint64_t>(chunk.range.length, 1))),
      mean_value_bytes(std::min<std::uint64_t>(
          chunk.unencoded_byte_array_bytes.value_or(0) /
              static_cast<std::uint64_t>(std::max<std::int64_t>(chunk.value_count, 1)),
          INT32_MAX)),
      index(offset_index && !offset_index->pages.empty() ? std::move(offset_index) : nullptr),
      data(chunk.range) {
  std::size_t coded = 0;
  std::size_t others = 0;
  for (const EncodingCount& count : chunk.encoding_counts) {
    if (!is_data_page(count.page_type)) continue;
    (uses_dictionary(count.encoding) ? coded : others) +=
        static_cast<std::size_t>(std::max(count.count, 0));
  }
  const bool counted = coded + others != 0;
  if (counted) dictionary_pages = coded;
  only_dictionary_pages = counted && others == 0;

  // Writers from before encoding counts got `data_page_offset` wrong in several ways.
  const bool offset_is_sound = counted && chunk.dictionary_page_offset == data.offset &&
                               chunk.data_page_offset > data.offset &&
                               chunk.data_page_offset < data.end();
  const std::uint64_t first_page = index             ? index->pages.front().range.offset
                                   : offset_is_sound ? chunk.data_page_offset
                                                     : data.offset;
  dictionary = {data.offset, first_page - data.offset};
  data = {first_page, data.end() - first_page};
}

namespace {

void visit_pages(std::span<const PageLocation> pages, const RowSelection& rows, const auto& visit) {
  auto page = pages.begin();
  for (const RowRange range : rows.ranges()) {
    page = std::partition_point(page, pages.end(), [&](const PageLocation& location) {
      return location.first_row + location.num_rows <= range.begin;
    });
    for (; page != pages.end() && page->first_row < range.end; ++page) {
      if (page->num_rows != 0) visit(static_cast<std::size_t>(page - pages.begin()));
    }
  }
}

}  // namespace

std::vector<std::size_t> ChunkPlan::pages_for(const RowSelection& rows) const {
  std::vector<std::size_t> ordinals;
  visit_pages(index->pages, rows, [&](std::size_t page) { ordinals.push_back(page); });
  return ordinals;
}

std::uint64_t ChunkPlan::bytes_for(const RowSelection& rows) const {
  if (!index) return rows.empty() ? 0 : data.length;
  std::uint64_t bytes = 0;
  visit_pages(index->pages, rows,
              [&](std::size_t page) { bytes += index->pages[page].range.length; });
  return bytes;
}

std::size_t GroupPlan::position_of(std::size_t leaf) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(chunks, leaf, {}, &ChunkPlan::leaf) -
                                  chunks.begin());
}

void GroupPlan::assign_roles(const FileQuery& query) {
  std::vector<std::size_t> tested;
  filter.for_each_test([&](const ColumnTest& test) { test.column.add_leaves(tested); });
  for (const std::size_t leaf : tested) chunks[position_of(leaf)].for_filter = true;
  for (const std::size_t leaf : query.output_leaves) chunks[position_of(leaf)].for_output = true;
}

std::vector<GroupPlan> plan_ready_groups(const FileQuery& query,
                                         std::span<const ReadyGroup> groups) {
  std::vector<GroupPlan> plans;
  for (const ReadyGroup& group : groups) {
    if (query.row_groups && !std::ranges::binary_search(*query.row_groups, group.row_group))
      continue;
    GroupPlan plan{group.row_group, group.extent,
                   group.rows.intersect(query.rows_within(group.extent)), query.filter};
    if (plan.rows.empty() || plan.filter.never()) continue;
    for (const std::size_t leaf : query.leaves_for(plan.filter))
      plan.chunks.push_back(group.chunk(leaf));
    plan.assign_roles(query);
    plans.push_back(std::move(plan));
  }
  return plans;
}

}  // namespace marquet
