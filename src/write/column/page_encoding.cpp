#include "write/column/page_encoding.hpp"

#include <algorithm>
#include <bit>

#include "arrow/layout.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "compression/codec.hpp"
#include "encoding/encoder.hpp"
#include "encoding/rle.hpp"
#include "format/bloom_filter.hpp"
#include "format/page_header.hpp"
#include "write/column/value_order.hpp"

namespace marquet::writing {
namespace {

/// Compresses pages, and lays them one after another.
class PageAssembler {
 public:
  PageAssembler(const LeafPlan& column, Codec codec)
      : column_(column),
        codec_(codec),
        level_(codec == column.codec ? column.compression_level : std::nullopt) {}

  /// Returns where the page is.
  ByteRange add(PageHeader header, ByteSpan body) {
    const std::size_t start = bodies_.size();
    compress(codec_, level_, body, bodies_);
    const ByteSpan stored = bodies_.span().subspan(start);
    if (std::max(body.size(), stored.size()) > INT32_MAX) {
      fail(ErrorKind::limit_exceeded, "column {}: a page would pass 2 GiB",
           quote(column_.leaf.name));
    }
    header.uncompressed_bytes = static_cast<std::uint32_t>(body.size());
    header.compressed_bytes = static_cast<std::uint32_t>(stored.size());
    header.crc = crc32(stored);
    const std::size_t header_start = headers_.size();
    write_page_header(header, headers_);
    const Sizes& sizes = sizes_.emplace_back(Sizes{headers_.size() - header_start, stored.size()});
    uncompressed_bytes_ += sizes.header + body.size();
    return {header_start + start, sizes.header + sizes.body};
  }

  /// The result is held until its row group is sealed, so it takes no more memory than it needs.
  void finish(EncodedPages& pages) const {
    BufferBuilder bytes;
    bytes.reserve(headers_.size() + bodies_.size());
    Sizes done;
    for (const Sizes& sizes : sizes_) {
      bytes.append(headers_.span().subspan(done.header, sizes.header));
      bytes.append(bodies_.span().subspan(done.body, sizes.body));
      done = {done.header + sizes.header, done.body + sizes.body};
    }
    pages.bytes = bytes.finish();
    pages.uncompressed_bytes = uncompressed_bytes_;
  }

 private:
  struct Sizes {
    std::size_t header = 0;
    std::size_t body = 0;
  };

  const LeafPlan& column_;
  Codec codec_;
  std::optional<int> level_;
  BufferBuilder headers_;
  BufferBuilder bodies_;
  std::vector<Sizes> sizes_;
  std::uint64_t uncompressed_bytes_ = 0;
};

/// Empty `levels` are all `highest`.
void encode_levels(const Buffer& levels, const PageCut& page, std::uint8_t highest,
                   BufferBuilder& out) {
  if (highest == 0) return;
  const std::size_t count = page.end.entry - page.begin.entry;
  const auto bit_width = static_cast<unsigned>(std::bit_width(highest));
  out.append_value<std::uint32_t>(0);
  const std::size_t start = out.size();
  if (levels.empty()) {
    encode_rle_run(highest, count, bit_width, out);
  } else {
    encode_rle(levels.span().subspan(page.begin.entry, count), bit_width, out);
  }
  store(out.data() + start - sizeof(std::uint32_t), static_cast<std::uint32_t>(out.size() - start));
}

std::vector<std::int64_t> histogram(const Buffer& levels, const PageCut& page,
                                    std::uint8_t highest) {
  const std::size_t count = page.end.entry - page.begin.entry;
  std::vector<std::int64_t> counts(highest + std::size_t{1});
  counts.back() = static_cast<std::int64_t>(count);
  for (std::uint8_t level = 0; level < highest && !levels.empty() && counts.back() != 0; ++level) {
    counts[level] =
        static_cast<std::int64_t>(count_level(levels.data() + page.begin.entry, count, level));
    counts.back() -= counts[level];
  }
  return counts;
}

PageRecord describe_page(const ShreddedColumn& data, const DictionaryIndices& indices,
                         const PageCut& page, const LeafPlan& column) {
  const LeafColumn& leaf = column.leaf;
  const PhysicalValues values = data.values.part(page.begin.value, page.end.value);
  PageRecord record{.first_row = static_cast<std::int64_t>(page.begin.row),
                    .value_count = static_cast<std::int64_t>(page.end.entry - page.begin.entry)};
  record.statistics =
      page.encoding == Encoding::rle_dictionary
          ? bounds_of(values, column.order, indices.indices.as<std::uint32_t>() + page.begin.value,
                      indices.dictionary_size)
          : bounds_of(values, column.order);
  record.statistics.null_count = record.value_count - static_cast<std::int64_t>(values.count);
  finish_bounds(record.statistics, leaf, column.bound_bytes);

  if (leaf.physical_type == PhysicalType::byte_array) {
    record.sizes.unencoded_byte_array_bytes = static_cast<std::int64_t>(values.content_bytes());
  }
  if (leaf.max_repetition_level > 0) {
    record.sizes.repetition_levels =
        histogram(data.repetition_levels, page, leaf.max_repetition_level);
  }
  if (leaf.max_definition_level > 1 || leaf.max_repetition_level > 0) {
    record.sizes.definition_levels =
        histogram(data.definition_levels, page, leaf.max_definition_level);
  }
  return record;
}

}  // namespace

unsigned DictionaryIndices::bit_width() const {
  return static_cast<unsigned>(std::bit_width(std::max<std::size_t>(dictionary_size, 2) - 1));
}

void encode_values(const PhysicalValues& values, Encoding encoding, PhysicalType type,
                   BufferBuilder& out) {
  if (type == PhysicalType::boolean) {
    const Buffer bits = pack_flags(values.bytes, values.count);
    encode_booleans(encoding, bits.data(), 0, values.count, out);
  } else if (values.width != 0) {
    encode_fixed(encoding, values.bytes, values.width, values.count, out);
  } else {
    encode_byte_arrays(encoding, values.offsets, values.bytes, values.count, out);
  }
}

void encode_indices(std::span<const std::uint32_t> indices, unsigned bit_width,
                    BufferBuilder& out) {
  out.append_value(static_cast<std::uint8_t>(bit_width));
  encode_rle(indices, bit_width, out);
}

void append_hashes(const PhysicalValues& values, BufferBuilder& out) {
  std::uint8_t* hashes = out.extend(values.count * sizeof(std::uint64_t));
  for (std::size_t i = 0; i < values.count; ++i) {
    store(hashes + i * sizeof(std::uint64_t), bloom_hash(as_bytes(values[i])));
  }
}

EncodedPages encode_data_pages(const ShreddedColumn& data, const DictionaryIndices& indices,
                               std::span<const PageCut> pages, const LeafPlan& column,
                               Codec codec) {
  EncodedPages result;
  result.records.reserve(pages.size());
  PageAssembler assembler(column, codec);
  BufferBuilder body;
  BufferBuilder hashes;
  if (const auto type = geospatial_type(column.leaf.type)) {
    result.extent = std::make_unique<GeoExtent>(type->edges);
  }
  for (const PageCut& page : pages) {
    const PhysicalValues values = data.values.part(page.begin.value, page.end.value);
    PageRecord& record = result.records.emplace_back(describe_page(data, indices, page, column));
    for (std::size_t i = 0; result.extent && i < values.count; ++i) {
      result.extent->add(as_bytes(values[i]));
    }
    body.clear();
    encode_levels(data.repetition_levels, page, column.leaf.max_repetition_level, body);
    encode_levels(data.definition_levels, page, column.leaf.max_definition_level, body);
    if (page.encoding == Encoding::rle_dictionary) {
      encode_indices({indices.indices.as<std::uint32_t>() + page.begin.value, values.count},
                     indices.bit_width(), body);
    } else {
      encode_values(values, page.encoding, column.leaf.physical_type, body);
      if (column.is_key) append_hashes(values, hashes);
    }
    record.range = assembler.add({.type = PageType::data,
                                  .encoding = page.encoding,
                                  .value_count = static_cast<std::uint32_t>(record.value_count)},
                                 body.span());
    result.encodings.push_back(page.encoding);
  }
  assembler.finish(result);
  result.hashes = hashes.finish();
  return result;
}

EncodedPages encode_dictionary_page(const PhysicalValues& entries, const LeafPlan& column,
                                    Codec codec) {
  BufferBuilder body;
  encode_values(entries, Encoding::plain, column.leaf.physical_type, body);
  PageAssembler assembler(column, codec);
  assembler.add({.type = PageType::dictionary,
                 .encoding = Encoding::plain,
                 .value_count = static_cast<std::uint32_t>(entries.count)},
                body.span());
  EncodedPages result;
  assembler.finish(result);
  return result;
}

}  // namespace marquet::writing
