#include "key_index/page_maps.hpp"

#include <algorithm>
#include <cmath>

namespace marquet::key_index {
namespace {

constexpr double expansion_steps = 4;

}  // namespace

void append_chunk_map(std::string& map, const ChunkPlan* chunk, std::int64_t group_rows) {
  BufferBuilder part;
  if (chunk != nullptr) {
    Saver save(part);
    const auto expansion =
        static_cast<std::uint32_t>(std::ceil(std::min(chunk->expansion, 1e6) * expansion_steps));
    save(chunk->codec, chunk->dictionary.offset, chunk->dictionary.length, chunk->data.length);
    save(chunk->value_count - group_rows, expansion, chunk->mean_value_bytes,
         chunk->dictionary_pages);
    PageLocation last;
    for (const PageLocation& page :
         chunk->index ? std::span(chunk->index->pages) : std::span<const PageLocation>()) {
      save(page.range.length - last.range.length, page.num_rows - last.num_rows);
      last = page;
    }
  }
  BufferBuilder framed;
  Saver{framed}(as_text(part.span()));
  map += as_text(framed.span());
}

ChunkPlan PageMap::chunk(std::size_t row_group, std::int64_t group_rows) {
  std::string_view part;
  for (; next_ <= row_group; ++next_) parts_(part);

  Loader load_from(as_bytes(part), "a page map");
  ChunkPlan chunk;
  std::uint64_t more_values = 0;
  std::uint32_t expansion = 0;
  load_from(chunk.codec, chunk.dictionary.offset, chunk.dictionary.length, chunk.data.length);
  load_from(more_values, expansion, chunk.mean_value_bytes, chunk.dictionary_pages);
  load_from.require(std::max({chunk.dictionary.offset, chunk.dictionary.length,
                              chunk.data.length}) <= file_bytes_ &&
                    chunk.mean_value_bytes <= INT32_MAX);
  chunk.leaf = leaf_;
  chunk.value_count =
      static_cast<std::int64_t>(more_values + static_cast<std::uint64_t>(group_rows));
  chunk.expansion = expansion / expansion_steps;
  chunk.data.offset = chunk.dictionary.end();
  load_from.require(chunk.data.end() <= file_bytes_ && chunk.value_count >= 0);
  if (load_from.at_end()) return chunk;

  const auto index = std::make_shared<OffsetIndexArtifact>();
  PageLocation page{.range = {chunk.data.offset, 0}};
  while (!load_from.at_end()) {
    std::uint64_t more_bytes = 0;
    std::uint64_t more_rows = 0;
    load_from(more_bytes, more_rows);
    page = {{page.range.end(), page.range.length + more_bytes},
            page.first_row + page.num_rows,
            static_cast<std::int64_t>(static_cast<std::uint64_t>(page.num_rows) + more_rows)};
    load_from.require(page.range.length != 0 &&
                      page.range.length <= chunk.data.end() - page.range.offset &&
                      page.num_rows >= 0 && page.num_rows <= group_rows - page.first_row);
    index->pages.push_back(page);
  }
  load_from.require(page.first_row + page.num_rows == group_rows);
  chunk.index = index;
  return chunk;
}

}  // namespace marquet::key_index
