#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "storage/temporary_file.hpp"
#include "write/column/chunk_writer.hpp"

namespace marquet::writing {

/// The values that a key's chunks span, as ranges that share at most an end.
class CoveredRanges {
 public:
  explicit CoveredRanges(SortOrder order) : ranges_(IsBefore{order}) {}

  void add(const StoredStatistics& bounds);

  /// Whether `bounds` share more than an end with any that were added.
  bool overlap(const StoredStatistics& bounds) const;

 private:
  struct Range {
    std::string min;
    std::string max;
  };

  /// Neither of two ranges is before the other if they overlap, or are the same single value.
  struct IsBefore {
    bool operator()(const Range& left, const Range& right) const;
    SortOrder order;
  };

  std::set<Range, IsBefore> ranges_;
};

/// Lays the file out: it places each row group's chunks, keeps their indexes and Bloom filters, and
/// writes those in the order that lookups need them, the most needed last.
class FileAssembler {
 public:
  /// Both must outlive the assembler.
  FileAssembler(const WritePlan& plan, Sink& sink);

  /// Empties the chunks.
  void add_row_group(std::span<EncodedChunk* const> chunks, std::size_t rows);

  /// Whether `bounds` share more than an end with those of a key's chunks so far.
  bool overlaps_earlier_chunk(std::size_t column, const StoredStatistics& bounds) const;

  /// About the size of the file if it ended after the row groups so far.
  std::uint64_t estimated_bytes() const;

  /// Writes the tail and commits the sink.
  Metadata finish(const Schema& schema, const KeyValues& metadata);

 private:
  using Section = std::optional<ByteRange> ChunkRecord::*;

  void write(Buffer bytes);
  void write_small(ByteSpan bytes);
  void flush();
  std::optional<ByteRange> keep(ByteSpan bytes);
  void write_section(Section section, std::size_t column);
  std::vector<std::size_t> columns_by_need() const;

  const WritePlan& plan_;
  Sink& sink_;
  std::uint64_t offset_ = 0;
  BufferBuilder unwritten_;  ///< Small writes, gathered.

  /// Until `finish`, the ranges of indexes and filters are places in what is kept.
  std::vector<RowGroupRecord> row_groups_;
  std::vector<std::size_t> ordered_chunks_;          ///< How many each column has.
  std::map<std::size_t, CoveredRanges> key_bounds_;  ///< By column.

  // What is kept for the tail: the start in a file, if it grew large, and the rest in memory.
  std::optional<TemporaryFile> spilled_;
  BufferBuilder kept_;
};

}  // namespace marquet::writing
