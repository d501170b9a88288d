#include "write/file/file_assembler.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "format/footer.hpp"
#include "marquet/loop.hpp"

namespace marquet::writing {
namespace {

// A call to the sink may be a system call, or a call into Python.
constexpr std::size_t least_write_bytes = std::size_t{32} << 10;
constexpr std::size_t gathered_bytes = std::size_t{512} << 10;

}  // namespace

bool CoveredRanges::IsBefore::operator()(const Range& left, const Range& right) const {
  return compare_bounds(left.max, right.min, order) <= 0 &&
         compare_bounds(left.min, right.max, order) < 0;
}

void CoveredRanges::add(const StoredStatistics& bounds) {
  if (!bounds.min) return;
  const IsBefore is_before = ranges_.key_comp();
  const Range added{*bounds.min, *bounds.max};
  Range joined = added;
  auto next = ranges_.lower_bound(added);
  for (; next != ranges_.end() && !is_before(added, *next); next = ranges_.erase(next)) {
    if (compare_bounds(next->min, joined.min, is_before.order) < 0) joined.min = next->min;
    if (compare_bounds(next->max, joined.max, is_before.order) > 0) joined.max = next->max;
  }
  ranges_.insert(next, std::move(joined));
}

bool CoveredRanges::overlap(const StoredStatistics& bounds) const {
  const auto next = ranges_.lower_bound({*bounds.min, *bounds.max});
  return next != ranges_.end() &&
         compare_bounds(next->min, *bounds.max, ranges_.key_comp().order) < 0;
}

FileAssembler::FileAssembler(const WritePlan& plan, Sink& sink)
    : plan_(plan), sink_(sink), ordered_chunks_(plan.columns.size()) {
  for (std::size_t column = 0; column < plan.columns.size(); ++column) {
    if (plan.columns[column].is_key) key_bounds_.emplace(column, plan.columns[column].order);
  }
  write_small(as_bytes(parquet_magic));
}

void FileAssembler::flush() {
  if (!unwritten_.empty()) sink_.write(unwritten_.finish());
  InterruptScope::poll();
}

void FileAssembler::write_small(ByteSpan bytes) {
  offset_ += bytes.size();
  unwritten_.append(bytes);
  if (unwritten_.size() >= gathered_bytes) flush();
}

void FileAssembler::write(Buffer bytes) {
  if (bytes.size() < least_write_bytes) return write_small(bytes.span());
  flush();
  offset_ += bytes.size();
  sink_.write(std::move(bytes));
}

std::optional<ByteRange> FileAssembler::keep(ByteSpan bytes) {
  if (bytes.empty()) return std::nullopt;
  if (kept_.size() + bytes.size() > plan_.tail_memory_bytes && !kept_.empty()) {
    if (!spilled_) spilled_.emplace();
    spilled_->append(kept_.span());
    kept_.clear();
  }
  const ByteRange place{(spilled_ ? spilled_->size() : 0) + kept_.size(), bytes.size()};
  kept_.append(bytes);
  return place;
}

void FileAssembler::add_row_group(std::span<EncodedChunk* const> chunks, std::size_t rows) {
  RowGroupRecord group{static_cast<std::int64_t>(rows), plan_.sorting_columns};
  group.chunks.reserve(chunks.size());
  BufferBuilder offset_index;
  for (std::size_t column = 0; column < chunks.size(); ++column) {
    EncodedChunk& chunk = *chunks[column];
    ordered_chunks_[column] += chunk.is_ordered ? 1 : 0;
    if (plan_.columns[column].is_key) key_bounds_.at(column).add(chunk.record.statistics);
    ChunkRecord& record = group.chunks.emplace_back(std::move(chunk.record));
    record.range.offset = offset_;
    offset_index.clear();
    write_offset_index(chunk.pages, offset_, offset_index);
    record.offset_index = keep(offset_index.span());
    record.column_index = keep(chunk.column_index.span());
    record.bloom_filter = keep(chunk.bloom_filter.span());
    for (Buffer& bytes : chunk.bytes) write(std::move(bytes));
    chunk = {};
  }
  flush();
  row_groups_.push_back(std::move(group));
}

bool FileAssembler::overlaps_earlier_chunk(std::size_t column,
                                           const StoredStatistics& bounds) const {
  return key_bounds_.at(column).overlap(bounds);
}

std::uint64_t FileAssembler::estimated_bytes() const {
  constexpr std::size_t footer_bytes_a_chunk = 100;
  return offset_ + (spilled_ ? spilled_->size() : 0) + kept_.size() +
         (row_groups_.size() + 1) * plan_.columns.size() * footer_bytes_a_chunk;
}

void FileAssembler::write_section(Section section, std::size_t column) {
  const std::uint64_t spilled_bytes = spilled_ ? spilled_->size() : 0;
  for (RowGroupRecord& group : row_groups_) {
    std::optional<ByteRange>& range = group.chunks[column].*section;
    if (!range) continue;
    const std::uint64_t kept_at = std::exchange(range->offset, offset_);
    if (kept_at < spilled_bytes) {
      write(spilled_->read(kept_at, range->length));
    } else {
      write_small(kept_.span().subspan(kept_at - spilled_bytes, range->length));
    }
  }
}

/// Unordered columns come before ordered ones, and among each, keys come last.
std::vector<std::size_t> FileAssembler::columns_by_need() const {
  const auto need = [this](std::size_t index) {
    const LeafPlan& column = plan_.columns[index];
    const bool is_ordered = column.is_sort_key || ordered_chunks_[index] * 2 > row_groups_.size();
    return std::tuple(is_ordered, column.is_key || column.is_sort_key, index);
  };
  std::vector<std::size_t> columns(plan_.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::sort(columns.begin(), columns.end(),
            [&](std::size_t left, std::size_t right) { return need(left) < need(right); });
  return columns;
}

Metadata FileAssembler::finish(const Schema& schema, const KeyValues& metadata) {
  const std::vector<std::size_t> by_need = columns_by_need();
  for (const std::size_t column : by_need) write_section(&ChunkRecord::bloom_filter, column);
  for (const std::size_t column : by_need) write_section(&ChunkRecord::column_index, column);
  for (std::size_t column = 0; column < by_need.size(); ++column) {
    write_section(&ChunkRecord::offset_index, column);
  }
  kept_ = {};
  spilled_.reset();

  const Buffer end = write_footer(schema, row_groups_, metadata);
  row_groups_ = {};
  write(end);
  flush();

  // Parsed before the commit, so that nothing can fail once the file is published.
  constexpr Limits any_that_was_written{.max_footer_bytes = UINT32_MAX, .max_nesting = 250};
  const auto footer = std::make_shared<Footer>(
      *parse_footer(end.slice(0, end.size() - footer_suffix_bytes),
                    {.file_bytes = offset_, .limits = any_that_was_written}));
  sink_.commit();
  footer->context.object_version = sink_.version();
  return Metadata(footer);
}

}  // namespace marquet::writing
