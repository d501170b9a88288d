#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "format/statistics.hpp"
#include "marquet/limits.hpp"
#include "marquet/metadata.hpp"

namespace marquet {

// Parquet's metadata. A footer is parsed only as far as its schema and the places of its chunks,
// and each chunk is decoded when a read asks for it. Every number from a file is checked before
// use, and a bound or index that its writer is known to get wrong is withheld, so what comes out of
// here can be trusted.

/// What a file starts and ends with.
inline constexpr std::string_view parquet_magic = "PAR1";

/// What follows the Thrift footer: its length, then the magic.
inline constexpr std::size_t footer_suffix_bytes = 8;

/// The length of the Thrift footer, which ends `footer_suffix_bytes` before the file does. `tail`
/// is the file's last bytes: at least 8 of them, or all.
std::uint64_t footer_length(ByteSpan tail, std::uint64_t file_bytes, const Limits& limits);

struct FooterContext {
  std::uint64_t file_bytes = 0;
  std::string object_version;
  Limits limits;
  TimeUnit int96_unit = TimeUnit::nano;
};

/// Keeps `thrift`, and with it whatever that is a slice of.
std::shared_ptr<const Footer> parse_footer(Buffer thrift, const FooterContext& context);

/// Reads a blob from `Metadata::save`.
std::shared_ptr<const Footer> load_saved_footer(const Buffer& blob, const Limits& limits,
                                                TimeUnit int96_unit);

/// As `parse_footer`, for a footer that took `footer_bytes` in its file, and whose row groups may
/// have been stripped of their chunks.
std::shared_ptr<const Footer> parse_partial_footer(Buffer thrift, const FooterContext& context,
                                                   std::uint64_t footer_bytes);

/// Parses a footer, and again if its INT96 columns are Spark's and no unit was asked for.
std::shared_ptr<const Footer> with_int96_unit(
    std::optional<TimeUnit> unit,
    const std::function<std::shared_ptr<const Footer>(TimeUnit)>& parse_in);

/// What `Metadata` is a view of: the schema, the row groups, and where in `thrift` each chunk's
/// metadata starts.
class Footer {
 public:
  Buffer thrift;
  FooterContext context;
  std::uint64_t footer_bytes = 0;  ///< In the file, which differs from `thrift` for a saved one.

  std::int32_t format_version = 0;
  std::string created_by;
  KeyValues key_values;
  WriterFaults faults;

  Schema schema;
  std::vector<LeafColumn> columns;
  std::vector<BoundsOrder> orders;  ///< One for each column.

  struct FieldLeaves {
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t children = 0;  ///< Where the entries of the field's children start.
  };

  /// For every field at any depth, siblings together, starting with the schema's own.
  std::vector<FieldLeaves> field_leaves;

  std::int64_t num_rows = 0;      ///< The sum over the row groups.
  std::int64_t claimed_rows = 0;  ///< The footer's own total, which some writers get wrong.
  std::vector<RowGroupMetadata> row_groups;

  struct RowGroupPlace {
    ByteRange encoded;            ///< In `thrift`.
    std::size_t first_chunk = 0;  ///< In `chunk_offsets`.
  };
  std::vector<RowGroupPlace> row_group_places;
  std::vector<std::uint32_t> chunk_offsets;

  /// Where in `thrift` the list of row groups is.
  ByteRange row_group_list;

  /// Only of an outline, which has no chunks to ask: see `Outline::marks`.
  std::string marks;

  /// Where in the file the footer starts: every page and index lies before it.
  std::uint64_t data_end() const noexcept {
    return context.file_bytes - footer_suffix_bytes - footer_bytes;
  }

  /// About all the memory that it keeps alive, counting only the length of `thrift`.
  std::size_t memory_bytes() const;
};

}  // namespace marquet
