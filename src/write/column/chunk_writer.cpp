#include "write/column/chunk_writer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/bits.hpp"
#include "format/bloom_filter.hpp"
#include "format/conversion.hpp"

namespace marquet::writing {
namespace {

/// With the filter's size rounded up to a power of two, this gives 15 to 30 bits a value.
constexpr double bloom_false_positive_rate = 0.002;

/// A column that is in order, and no key, gets pages as fine as this at most.
constexpr std::size_t least_unasked_page_rows = 2048;

/// An input dictionary of this size is stored whole even where few of its entries are used.
constexpr std::size_t small_dictionary_bytes = std::size_t{64} << 10;

/// A codec that must pay saves one byte in this many, on about this many pages.
constexpr std::uint64_t least_codec_gain = 50;
constexpr std::size_t codec_trial_pages = 16;

/// Counts the bits that the hashes leave clear in a roomy bitmap, which tells to within about 1%.
std::size_t estimate_distinct(std::span<const std::uint64_t> hashes) {
  const std::size_t bits = std::bit_ceil(std::max<std::size_t>(hashes.size() * 4, 1 << 14));
  std::vector<std::uint8_t> bitmap(bits / 8);
  for (const std::uint64_t hash : hashes) set_bit(bitmap.data(), hash & (bits - 1));
  const auto size = static_cast<double>(bits);
  const auto clear = static_cast<double>(bits - count_bits(bitmap.data(), 0, bits));
  return std::min(hashes.size(),
                  static_cast<std::size_t>(std::ceil(size * std::log(size / clear))));
}

void count_page(std::vector<EncodingCount>& counts, Encoding encoding) {
  if (counts.empty() || counts.back().encoding != encoding) {
    counts.push_back({PageType::data, encoding});
  }
  ++counts.back().count;
}

}  // namespace

std::uint64_t SlicePart::page_bytes() const {
  std::uint64_t bytes = 0;
  for (const EncodedPages& pages : encoded) bytes += pages.bytes.size();
  return bytes;
}

ChunkWriter::ChunkWriter(const LeafPlan& column, std::size_t index)
    : column_(&column),
      index_(index),
      dictionary_(physical_width(column.leaf), column.spare_table_bytes) {}

/// Starts the dictionary with the entries that the values came with, in their order. Returns
/// whether there were any.
bool ChunkWriter::seed_dictionary(std::span<const Piece> pieces, std::size_t value_count) {
  if (!column_->leaf.type.dictionary) return false;
  for (const Piece& piece : pieces) {
    if (!piece.dictionaries) continue;
    const std::shared_ptr<const Array>& given = (*piece.dictionaries)[index_];
    if (!given || given == seeded_with_) continue;
    const ShreddedColumn entries = shred_values(*given, column_->leaf);
    const std::size_t bytes = entries.values.plain_bytes();
    const bool is_worth_it = column_->leaf.type.dictionary->ordered ||
                             bytes <= small_dictionary_bytes || entries.values.count <= value_count;
    if (bytes > column_->seed_bytes || !is_worth_it) continue;
    BufferBuilder indices(entries.values.count * sizeof(std::uint32_t));
    dictionary_.intern(entries.values, column_->dictionary_bytes, indices.as<std::uint32_t>());
    seeded_with_ = given;
  }
  return seeded_with_ != nullptr;
}

/// Returns how many values got an index. With none, the chunk may have given its dictionary up.
std::size_t ChunkWriter::intern(SlicePart::Input& input, const SliceContext& slice,
                                EncodingChooser& chooser) {
  const PhysicalValues& values = input.data.values;
  const bool is_seeded = seed_dictionary(slice.pieces, values.count);
  const bool is_on_trial = !planned_.has_values && !is_seeded;
  input.indices.indices.resize(values.count * sizeof(std::uint32_t));
  auto* indices = input.indices.indices.as<std::uint32_t>();
  std::size_t count = dictionary_.intern(values, column_->dictionary_bytes, indices);
  if (is_on_trial && values.count != 0 &&
      !chooser.should_keep_dictionary({.values = values.part(0, count),
                                       .indices = indices,
                                       .entries = dictionary_.entries(),
                                       .is_full = count < values.count,
                                       .is_whole_chunk = slice.is_last})) {
    dictionary_.truncate(0);
    input.indices.indices = {};
    count = 0;
  }
  input.indices.dictionary_size = dictionary_.entries().count;
  return count;
}

void ChunkWriter::follow_direction(const PhysicalValues& values, Direction direction) {
  planned_.direction &= direction;
  if (!column_->is_key || values.count == 0) return;
  std::optional<std::string>& last = planned_.last_value;
  if (last && planned_.direction.is_sorted()) {
    const std::strong_ordering step = compare_bounds(*last, values[0], column_->order);
    planned_.direction &= {step <= 0, step >= 0};
  }
  if (planned_.direction.is_sorted()) last = values[values.count - 1];
}

/// Compresses the dictionary, and pages from all over the slice, to see what that gains.
bool ChunkWriter::codec_pays(const SlicePart::Input& input) const {
  if (input.data.values.count == 0) return true;  // Nulls say nothing of what follows.
  const auto shrinks = [](const EncodedPages& pages) {
    return pages.bytes.size() + pages.uncompressed_bytes / least_codec_gain <
           pages.uncompressed_bytes;
  };
  if (planned_.has_index_pages &&
      shrinks(encode_dictionary_page(dictionary_.entries(), *column_, column_->codec))) {
    return true;
  }
  std::vector<PageCut> sample;
  const std::size_t stride = input.pages.size() / codec_trial_pages + 1;
  for (std::size_t at = 0; at < input.pages.size(); at += stride) sample.push_back(input.pages[at]);
  return shrinks(encode_data_pages(input.data, input.indices, sample, *column_, column_->codec));
}

ChunkProgress ChunkWriter::plan(SlicePart::Input& input, const SliceContext& slice,
                                EncodingChooser& chooser) {
  const PhysicalValues& values = input.data.values;
  const Direction direction = direction_of(values, column_->order);
  follow_direction(values, direction);
  std::size_t most_rows = SIZE_MAX;
  if (column_->is_key || column_->is_sort_key) {
    most_rows = std::max(slice.fine_rows, column_->pages.least_key_rows);
  } else if (direction.ascending != direction.descending) {
    most_rows = std::max(slice.fine_rows, least_unasked_page_rows);
  }
  PageCutter cutter(input.data, *column_, most_rows);

  const bool is_decided = planned_.has_values;
  if (!planned_.direct_encoding && (is_decided || chooser.should_try_dictionary(values))) {
    const std::size_t count = intern(input, slice, chooser);
    if (count != 0 || values.count == 0) cutter.cut_indices(count, input.indices.bit_width());
    planned_.has_index_pages |= cutter.position().row != 0;
  }
  if (cutter.position().row != input.data.rows) {
    if (!planned_.direct_encoding) {
      planned_.direct_encoding =
          chooser.direct_encoding(values.part(cutter.position().value, values.count));
    }
    cutter.cut_values(*planned_.direct_encoding);
    if (!planned_.has_index_pages) dictionary_.truncate(0);
  }
  input.pages = cutter.finish();
  if (!std::exchange(planned_.has_pages, true) && (!column_->codec_must_pay || codec_pays(input))) {
    planned_.codec = column_->codec;
  }
  chooser.count(values);

  planned_.has_values |= values.count != 0;
  planned_.dictionary_size = dictionary_.entries().count;
  planned_.dictionary_bytes = dictionary_.entries().plain_bytes();
  planned_.dictionary_memory = dictionary_.memory_bytes();
  return planned_;
}

void ChunkWriter::accept(SlicePart part, std::size_t first_row) {
  accepted_ = std::move(part.progress);
  ChunkRecord& record = chunk_.record;
  for (EncodedPages& encoded : part.encoded) {
    for (PageRecord& page : encoded.records) {
      page.range.offset += record.range.length;
      page.first_row += static_cast<std::int64_t>(first_row);
      record.value_count += page.value_count;
      if (chunk_.pages.empty()) {
        record.statistics = page.statistics;
        record.sizes = page.sizes;
      } else {
        record.statistics.merge(page.statistics, column_->order);
        record.sizes.merge(page.sizes);
      }
      held_bytes_ += 2 * sizeof(PageRecord);  // With its bounds, and room to grow.
      chunk_.pages.push_back(std::move(page));
    }
    for (const Encoding encoding : encoded.encodings) count_page(record.encoding_counts, encoding);
    record.range.length += encoded.bytes.size();
    record.uncompressed_bytes += encoded.uncompressed_bytes;
    held_bytes_ += encoded.bytes.size() + 2 * encoded.hashes.size();
    chunk_.bytes.push_back(std::move(encoded.bytes));
    if (!encoded.hashes.empty()) hashes_.push_back(std::move(encoded.hashes));
    if (!extent_) {
      extent_ = std::move(encoded.extent);
    } else if (encoded.extent) {
      extent_->merge(*encoded.extent);
    }
  }
}

void ChunkWriter::rewind() {
  planned_ = accepted_;
  dictionary_.truncate(accepted_.dictionary_size);
  seeded_with_ = nullptr;
  if (!accepted_.has_pages || dictionary_page_plain_bytes_ > accepted_.dictionary_bytes) {
    dictionary_page_ = {};
    dictionary_page_plain_bytes_ = 0;
  }
}

std::uint64_t ChunkWriter::dictionary_page_bytes(const ChunkProgress& progress,
                                                 double ratio) const {
  if (!progress.has_index_pages) return 0;
  constexpr std::size_t header_bytes = 48;
  const auto growth = static_cast<double>(progress.dictionary_bytes - dictionary_page_plain_bytes_);
  return (dictionary_page_.empty() ? header_bytes : dictionary_page_.size()) +
         static_cast<std::uint64_t>(growth * ratio);
}

void ChunkWriter::compress_dictionary(const ChunkProgress& progress) {
  const bool is_current =
      !dictionary_page_.empty() && dictionary_page_plain_bytes_ == progress.dictionary_bytes;
  if (!progress.has_index_pages || is_current) return;
  EncodedPages page = encode_dictionary_page(
      dictionary_.entries().part(0, progress.dictionary_size), *column_, progress.codec);
  dictionary_page_ = std::move(page.bytes);
  dictionary_page_uncompressed_bytes_ = page.uncompressed_bytes;
  dictionary_page_plain_bytes_ = progress.dictionary_bytes;
}

Buffer ChunkWriter::build_filter() const {
  BufferBuilder all;
  append_hashes(dictionary_.entries(), all);
  for (const Buffer& some : hashes_) all.append(some.span());
  const std::span hashes(all.as<const std::uint64_t>(), all.size() / sizeof(std::uint64_t));
  return build_bloom_filter(
      hashes, bloom_bitset_bytes(estimate_distinct(hashes), bloom_false_positive_rate));
}

EncodedChunk& ChunkWriter::finish(bool with_bloom_filter) {
  ChunkRecord& record = chunk_.record;
  record.codec = accepted_.codec;
  compress_dictionary(accepted_);
  if (accepted_.has_index_pages) {
    record.dictionary_bytes = dictionary_page_.size();
    record.range.length += record.dictionary_bytes;
    record.uncompressed_bytes += dictionary_page_uncompressed_bytes_;
    record.encoding_counts.insert(record.encoding_counts.begin(),
                                  {PageType::dictionary, Encoding::plain, 1});
    chunk_.bytes.insert(chunk_.bytes.begin(), std::move(dictionary_page_));
    for (PageRecord& page : chunk_.pages) page.range.offset += record.dictionary_bytes;
  }
  if (extent_) record.geospatial_statistics = extent_->to_thrift();
  BufferBuilder index;
  const std::optional<BoundaryOrder> order = write_column_index(chunk_.pages, column_->leaf, index);
  chunk_.column_index = index.finish();
  // Pages that all have the same bounds are in order too, but of no use to a lookup.
  const bool bounds_move =
      chunk_.pages.front().statistics.min != chunk_.pages.back().statistics.min;
  chunk_.is_ordered = accepted_.direction.is_sorted() ||
                      (order && *order != BoundaryOrder::unordered && bounds_move);
  if (with_bloom_filter) chunk_.bloom_filter = build_filter();
  // The sink may take its time.
  dictionary_.truncate(0);
  hashes_ = {};
  return chunk_;
}

}  // namespace marquet::writing
