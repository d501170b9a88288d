#include "read/plan/index_store.hpp"
#include "base/async/stop_scope.hpp"
#include "format/bloom_filter.hpp"
#include "format/chunk_reader.hpp"
#include "format/footer.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/kept_bytes.hpp"

#include <algorithm>

namespace marquet {
namespace {

constexpr std::size_t allocation_overhead = 16;
constexpr std::size_t bounds_a_summary = 8;

/// What holds of all of `parts`. It knows no more than their bounds.
Statistics summary_of(std::span<const Statistics> parts) {
  const Value* min = nullptr;
  const Value* max = nullptr;
  for (const Statistics& part : parts) {
    if (part.value_count > 0 && part.null_count == part.value_count) continue;
    if (!part.min || !part.max || !std::is_lteq(compare(*part.min, *part.max))) return {};
    if (min != nullptr && compare(*part.min, *min) == std::partial_ordering::unordered) return {};
    if (min == nullptr || compare(*part.min, *min) < 0) min = &*part.min;
    if (max == nullptr || compare(*part.max, *max) > 0) max = &*part.max;
  }
  return min != nullptr ? Statistics{*min, *max} : Statistics();
}

std::size_t heap_bytes(const std::optional<Value>& bound) {
  if (!bound) return 0;
  const Bytes* bytes = bound->get<Bytes>();
  const std::string* text = bytes != nullptr ? &bytes->data : bound->get<std::string>();
  const bool on_heap = text != nullptr && text->capacity() > std::string().capacity();
  return on_heap ? text->capacity() + allocation_overhead : 0;
}

/// Whether a Bloom filter is a header, shorter than a block, and then blocks to its end.
bool is_all_blocks(const Buffer& filter) {
  Result<std::optional<BloomHeader>> header =
      attempt([&] { return parse_bloom_header(filter.span()); });
  return header.ok() && header.value() && header.value()->header_bytes < bloom_block_bytes &&
         header.value()->header_bytes + header.value()->bitset_bytes == filter.size();
}

/// Whether an index that was parsed for some chunk is this one's. A damaged footer may give two
/// chunks the same.
bool describes(std::span<const PageLocation> pages, ByteRange chunk, std::int64_t num_rows) {
  return pages.empty() ||
         (chunk.contains(pages.front().range) && chunk.contains(pages.back().range) &&
          pages.back().first_row + pages.back().num_rows == num_rows);
}

/// Pages lie end to end, so a gap shows that the sizes are wrong: some writers leave the headers
/// out of them. A chunk may end in padding, but the index of a lone page is not worth that doubt.
bool lie_end_to_end(std::span<const PageLocation> pages, ByteRange chunk) {
  if (pages.size() == 1) return pages.front().range.end() == chunk.end();
  const auto has_gap = [](const PageLocation& page, const PageLocation& next) {
    return page.range.end() != next.range.offset;
  };
  return std::ranges::adjacent_find(pages, has_gap) == pages.end();
}

std::optional<Buffer> find_kept(const File::Handle& handle, const IndexRange& wanted) {
  if (!wanted.kind || !handle.artifacts) return std::nullopt;
  const ByteRange range = wanted.range;
  const auto kept = std::dynamic_pointer_cast<const BytesArtifact>(
      handle.artifacts->find(handle.object->key, *wanted.kind, range.offset));
  if (!kept || (range.length != 0 && kept->bytes.size() != range.length)) return std::nullopt;
  return kept->bytes;
}

void keep_fetched(const File::Handle& handle, const IndexRange& wanted, const Buffer& bytes) {
  if (!wanted.kind || !handle.artifacts) return;
  handle.artifacts->keep(handle.object->key, *wanted.kind, wanted.range.offset,
                         std::make_shared<BytesArtifact>(bytes.span()));
  if (wanted.kind == ArtifactKind::bloom_filter && is_all_blocks(bytes))
    handle.memory->note_filter(wanted.range.offset);
}

}  // namespace

void fetch_indexes(const std::shared_ptr<const File::Handle>& handle,
                   std::vector<IndexRange> wanted, const Call& call,
                   Callback<std::vector<Buffer>> done) {
  std::vector<ByteRange> ranges;
  for (const IndexRange& each : wanted) ranges.push_back(each.range);
  if (!handle->artifacts)
    return fetch_all(handle->object, std::move(ranges), call, std::move(done));
  const auto all = std::make_shared<const std::vector<IndexRange>>(std::move(wanted));
  fetch_once(
      handle->object, std::move(ranges),
      {handle->artifacts, [handle, all](std::size_t at) { return find_kept(*handle, (*all)[at]); },
       [handle, all](std::size_t at, const Buffer& bytes) {
         keep_fetched(*handle, (*all)[at], bytes);
       }},
      call, std::move(done));
}

std::size_t BytesArtifact::memory_bytes() const {
  return sizeof(*this) + bytes.size() + 6 * allocation_overhead;
}

std::size_t OffsetIndexArtifact::memory_bytes() const {
  return sizeof(*this) + pages.capacity() * sizeof(PageLocation) + 3 * allocation_overhead;
}

void ColumnIndexArtifact::summarize() {
  while (level(summaries_.size()).size() > bounds_a_summary) {
    const std::span below = level(summaries_.size());
    std::vector<Statistics> above;
    above.reserve((below.size() + bounds_a_summary - 1) / bounds_a_summary);
    for (std::size_t at = 0; at < below.size(); at += bounds_a_summary)
      above.push_back(summary_of(below.subspan(at, std::min(bounds_a_summary, below.size() - at))));
    summaries_.push_back(std::move(above));
  }
}

RowSelection ColumnIndexArtifact::matching(const Predicate& predicate) const {
  RowSelection found;
  search(predicate, summaries_.size(), 0, SIZE_MAX, found);
  return found;
}

void ColumnIndexArtifact::search(const Predicate& predicate, std::size_t height, std::size_t first,
                                 std::size_t end, RowSelection& found) const {
  const std::vector<Statistics>& bounds = level(height);
  for (std::size_t at = first; at < std::min(end, bounds.size()); ++at) {
    if (!predicate.may_match(bounds[at])) continue;
    if (height == 0) {
      found.add({static_cast<std::int64_t>(at), static_cast<std::int64_t>(at) + 1});
    } else {
      search(predicate, height - 1, at * bounds_a_summary, (at + 1) * bounds_a_summary, found);
    }
  }
}

std::size_t ColumnIndexArtifact::memory_bytes() const {
  std::size_t bytes = sizeof(*this) + 2 * allocation_overhead;
  for (std::size_t height = 0; height <= summaries_.size(); ++height) {
    bytes += level(height).capacity() * sizeof(Statistics) + allocation_overhead;
    for (const Statistics& each : level(height))
      bytes += heap_bytes(each.min) + heap_bytes(each.max);
  }
  return bytes;
}

std::uint64_t artifact_key(std::uint64_t offset, const LeafColumn& column) {
  if (column.physical_type != PhysicalType::int96) return offset;
  return offset | static_cast<std::uint64_t>(column.type.unit) << 62;
}

void IndexStore::supply(const IndexRange& wanted, const Buffer& bytes) {
  bytes_.try_emplace({wanted.range.offset, wanted.range.length}, bytes);
}

bool IndexStore::was_pushed_out(ByteRange filter) {
  constexpr std::uint64_t misses_a_try = 64;
  const auto [known, is_new] = pushed_out_.try_emplace(filter.offset);
  if (!is_new) return known->second;
  const std::uint64_t misses = handle_->memory->miss_filter(filter.offset);
  // Each filter has its own turn, so that no one lookup fetches them all.
  const std::uint64_t turn =
      std::hash<std::string>()(handle_->name + std::to_string(filter.offset));
  return known->second = misses != 0 && (misses + turn) % misses_a_try != 0;
}

std::optional<Buffer> IndexStore::bytes(const IndexRange& wanted) {
  const Object& object = *handle_->object;
  const ByteRange range = wanted.range;
  if (!tail_) tail_ = tail_of(object);
  const ByteRange tail{object.size - tail_->size(), tail_->size()};
  if (range.length != 0 && tail.contains(range))
    return tail_->slice(range.offset - tail.offset, range.length);
  const std::pair key{range.offset, range.length};
  if (const auto found = bytes_.find(key); found != bytes_.end()) return found->second;
  std::optional<Buffer> kept = find_kept(*handle_, wanted);
  if (kept) bytes_[key] = *kept;
  return kept;
}

template <typename Parsed, typename Parse>
std::shared_ptr<const Parsed> IndexStore::parsed(ArtifactKind kind, ByteRange range,
                                                 std::uint64_t key, Parse parse) {
  std::shared_ptr<const Artifact>& held = parsed_[{kind, key}];
  if (!held && handle_->artifacts) held = handle_->artifacts->find(handle_->object->key, kind, key);
  if (auto known = std::dynamic_pointer_cast<const Parsed>(held)) return known;

  const std::optional<Buffer> encoded = bytes({range, ArtifactKind::index_bytes});
  if (!encoded) return nullptr;
  const auto artifact = std::make_shared<Parsed>();
  try {
    parse(encoded->span(), *artifact);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::corrupt) throw;
  }
  if (handle_->artifacts) handle_->artifacts->keep(handle_->object->key, kind, key, artifact);
  held = artifact;
  return artifact;
}

std::shared_ptr<const OffsetIndexArtifact> IndexStore::offset_index(const ChunkMetadata& chunk,
                                                                    std::int64_t num_rows) {
  const auto parse = [&](ByteSpan bytes, OffsetIndexArtifact& out) {
    out.pages = parse_offset_index(bytes, chunk.range, num_rows);
    // A page that starts no row may hold the rest of a list, which going by rows would leave out.
    const auto starts_no_row = [](const PageLocation& page) { return page.num_rows == 0; };
    const bool splits_rows =
        chunk.value_count != num_rows && std::ranges::any_of(out.pages, starts_no_row);
    if (splits_rows || !lie_end_to_end(out.pages, chunk.range)) out.pages = {};
  };
  auto index = parsed<OffsetIndexArtifact>(ArtifactKind::offset_index, *chunk.offset_index,
                                           chunk.offset_index->offset, parse);
  if (!index || describes(index->pages, chunk.range, num_rows)) return index;
  return std::make_shared<OffsetIndexArtifact>();
}

std::shared_ptr<const ColumnIndexArtifact> IndexStore::column_index(const ChunkMetadata& chunk,
                                                                    std::size_t column) {
  const Metadata& metadata = handle_->metadata;
  return parsed<ColumnIndexArtifact>(
      ArtifactKind::column_index, *chunk.column_index,
      artifact_key(chunk.column_index->offset, metadata.columns()[column]),
      [&](ByteSpan bytes, ColumnIndexArtifact& out) {
        out.index = parse_column_index(bytes, metadata.footer(), column);
        if (handle_->artifacts) out.summarize();
      });
}

std::shared_ptr<const ColumnIndexArtifact> IndexStore::group_bounds(std::size_t column) {
  const Metadata& metadata = handle_->metadata;
  const std::size_t groups = metadata.row_groups().size();
  if (!handle_->artifacts || handle_->from_saved_metadata || groups <= bounds_a_summary)
    return nullptr;
  // It is filed under an offset in the footer, where no chunk's own index can be.
  const std::uint64_t key =
      artifact_key(metadata.footer().data_end() + column, metadata.columns()[column]);
  std::shared_ptr<const Artifact>& held = parsed_[{ArtifactKind::column_index, key}];
  if (!held) held = handle_->artifacts->find(handle_->object->key, ArtifactKind::column_index, key);
  if (auto known = std::dynamic_pointer_cast<const ColumnIndexArtifact>(held)) return known;

  const auto bounds = std::make_shared<ColumnIndexArtifact>();
  bounds->index.pages.resize(groups);
  for (std::size_t group = 0; group < groups; ++group) {
    StopScope::check_now_and_then();
    // A chunk that is damaged may match, and says so itself if it is read.
    Result<ChunkMetadata> chunk = attempt([&] { return usable_chunk(metadata, group, column); });
    if (chunk.ok()) bounds->index.pages[group] = std::move(chunk).value().statistics;
  }
  bounds->summarize();
  handle_->artifacts->keep(handle_->object->key, ArtifactKind::column_index, key, bounds);
  held = bounds;
  return bounds;
}

}  // namespace marquet
