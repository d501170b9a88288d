#include "format/footer_writer.hpp"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "base/fail.hpp"
#include "format/arrow_schema.hpp"
#include "format/footer.hpp"
#include "format/schema_writer.hpp"
#include "format/thrift_writer.hpp"
#include "marquet/version.hpp"

namespace marquet {
namespace {

using thrift::Type;

std::int64_t as_signed(std::uint64_t size) { return static_cast<std::int64_t>(size); }

void write_statistics(const StoredStatistics& statistics, ThriftWriter& out) {
  out.i64(3, statistics.null_count);
  if (statistics.min && statistics.max) {
    out.binary(5, *statistics.max);
    out.binary(6, *statistics.min);
    out.boolean(7, statistics.max_is_exact);
    out.boolean(8, statistics.min_is_exact);
  }
  if (statistics.nan_count) out.i64(9, *statistics.nan_count);
}

void write_histogram(int id, const std::vector<std::int64_t>& counts, ThriftWriter& out) {
  if (counts.empty()) return;
  out.list(id, Type::i64, counts.size());
  for (const std::int64_t count : counts) out.integer(count);
}

void write_size_statistics(int id, const SizeStatistics& sizes, ThriftWriter& out) {
  if (!sizes.unencoded_byte_array_bytes && sizes.repetition_levels.empty() &&
      sizes.definition_levels.empty()) {
    return;
  }
  out.structure(id, [&] {
    if (sizes.unencoded_byte_array_bytes) out.i64(1, *sizes.unencoded_byte_array_bytes);
    write_histogram(2, sizes.repetition_levels, out);
    write_histogram(3, sizes.definition_levels, out);
  });
}

void write_encodings(int id, const ChunkRecord& chunk, ThriftWriter& out) {
  std::vector<Encoding> encodings{Encoding::rle};  // That of the levels.
  for (const EncodingCount& count : chunk.encoding_counts) encodings.push_back(count.encoding);
  std::sort(encodings.begin(), encodings.end());
  encodings.erase(std::unique(encodings.begin(), encodings.end()), encodings.end());
  out.list(id, Type::i32, encodings.size());
  for (const Encoding encoding : encodings) out.integer(static_cast<int>(encoding));
}

/// As an offset in the field `id`, and a length in the next.
void write_range(int id, const std::optional<ByteRange>& range, ThriftWriter& out) {
  if (!range) return;
  out.i64(id, as_signed(range->offset));
  if (range->length != 0) out.i32(id + 1, as_signed(range->length));
}

void write_column_metadata(const ChunkRecord& chunk, const LeafColumn& column, ThriftWriter& out) {
  out.code(1, column.physical_type);
  write_encodings(2, chunk, out);
  out.list(3, Type::binary, column.path.size());
  for (const std::string& name : column.path) out.binary(name);
  out.code(4, chunk.codec);
  out.i64(5, chunk.value_count);
  out.i64(6, as_signed(chunk.uncompressed_bytes));
  out.i64(7, as_signed(chunk.range.length));
  out.i64(9, as_signed(chunk.range.offset + chunk.dictionary_bytes));
  if (chunk.dictionary_bytes != 0) out.i64(11, as_signed(chunk.range.offset));
  out.structure(12, [&] { write_statistics(chunk.statistics, out); });
  out.list(13, Type::structure, chunk.encoding_counts.size());
  for (const EncodingCount& count : chunk.encoding_counts) {
    out.structure([&] {
      out.code(1, count.page_type);
      out.code(2, count.encoding);
      out.i32(3, count.count);
    });
  }
  write_range(14, chunk.bloom_filter, out);
  write_size_statistics(16, chunk.sizes, out);
  if (!chunk.geospatial_statistics.empty()) {
    out.header(17, Type::structure);
    out.encoded(as_bytes(chunk.geospatial_statistics));
  }
}

void write_sorting_columns(int id, const std::vector<SortingColumn>& keys, ThriftWriter& out) {
  if (keys.empty()) return;
  out.list(id, Type::structure, keys.size());
  for (const SortingColumn& key : keys) {
    out.structure([&] {
      out.i32(1, as_signed(key.column));
      out.boolean(2, key.descending);
      out.boolean(3, key.nulls_first);
    });
  }
}

void write_row_group(const RowGroupRecord& group, std::size_t ordinal,
                     std::span<const LeafColumn> columns, ThriftWriter& out) {
  std::uint64_t uncompressed_bytes = 0;
  std::uint64_t compressed_bytes = 0;
  out.list(1, Type::structure, columns.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const ChunkRecord& chunk = group.chunks.at(column);
    out.structure([&] {
      out.i64(2, 0);  // Required, but deprecated.
      out.structure(3, [&] { write_column_metadata(chunk, columns[column], out); });
      write_range(4, chunk.offset_index, out);
      write_range(6, chunk.column_index, out);
    });
    uncompressed_bytes += chunk.uncompressed_bytes;
    compressed_bytes += chunk.range.length;
  }
  out.i64(2, as_signed(uncompressed_bytes));
  out.i64(3, group.num_rows);
  write_sorting_columns(4, group.sorting_columns, out);
  if (!columns.empty()) out.i64(5, as_signed(group.chunks.front().range.offset));
  out.i64(6, as_signed(compressed_bytes));
  if (std::in_range<std::int16_t>(ordinal)) out.i16(7, static_cast<std::int16_t>(ordinal));
}

KeyValues key_values(const Schema& schema, const KeyValues& metadata) {
  std::unordered_set<std::string_view> replaced{arrow_schema_key};
  for (const auto& entry : metadata) replaced.insert(entry.first);
  KeyValues entries;
  for (const auto& entry : schema.metadata) {
    if (!replaced.contains(entry.first)) entries.push_back(entry);
  }
  for (const auto& entry : metadata) {
    if (entry.first != arrow_schema_key) entries.push_back(entry);
  }
  // Arrow's readers take the metadata from inside this, and not from beside it.
  entries.emplace_back(arrow_schema_key, encode_arrow_schema(schema.fields, entries));
  return entries;
}

void write_key_values(int id, const KeyValues& entries, ThriftWriter& out) {
  out.list(id, Type::structure, entries.size());
  for (const auto& entry : entries) {
    out.structure([&] {
      out.binary(1, entry.first);
      out.binary(2, entry.second);
    });
  }
}

}  // namespace

Buffer write_footer(const Schema& schema, std::span<const RowGroupRecord> row_groups,
                    const KeyValues& metadata) {
  const std::vector<LeafColumn> columns = leaf_columns(schema);
  std::int64_t num_rows = 0;
  for (const RowGroupRecord& group : row_groups) num_rows += group.num_rows;

  BufferBuilder bytes;
  ThriftWriter out(bytes);
  out.structure([&] {
    out.i32(1, 1);  // The format asks for version 1, whatever features a file uses.
    out.header(2, Type::list);
    write_schema_elements(schema, out);
    out.i64(3, num_rows);
    out.list(4, Type::structure, row_groups.size());
    for (std::size_t ordinal = 0; ordinal < row_groups.size(); ++ordinal) {
      out.structure([&] { write_row_group(row_groups[ordinal], ordinal, columns, out); });
    }
    write_key_values(5, key_values(schema, metadata), out);
    // Older Java readers ignore the bounds of strings unless this has a build in it.
    out.binary(6, fmt::format("marquet version {0} (build {0})", version()));
    out.list(7, Type::structure, columns.size());
    for (std::size_t left = columns.size(); left > 0; --left) {
      out.structure([&] { out.empty_structure(1); });
    }
  });
  if (!std::in_range<std::int32_t>(bytes.size())) {
    fail(ErrorKind::limit_exceeded, "the footer would pass 2 GiB: write fewer, larger row groups");
  }
  bytes.append_value(static_cast<std::uint32_t>(bytes.size()));
  bytes.append(parquet_magic);
  return bytes.finish();
}

}  // namespace marquet
