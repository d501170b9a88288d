#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "marquet/metadata.hpp"

// Which of a file's statistics can be believed.
namespace marquet {

/// The known faults of the program that wrote a file.
struct WriterFaults {
  /// Bounds of decimals stored as bytes were compared wrongly.
  bool misordered_decimal_bounds = false;

  /// A null count may be too low.
  bool low_null_counts = false;

  /// A chunk's size leaves out the header of its dictionary page.
  bool short_chunk_sizes = false;

  /// A record may span pages although they have an offset index.
  bool split_records = false;

  /// A page of lists may be flagged as null although it has values, as when parquet-rs finds as
  /// many nulls as rows in it. Programs on that library go by many names, so only a few are
  /// trusted.
  bool false_null_pages = false;

  static WriterFaults of(std::string_view created_by);
};

/// The order that a footer declares for a column's bounds.
enum class BoundsOrder : std::uint8_t { undeclared, type_defined, ieee_total, int96, unknown };

/// A chunk's or page's statistics as the file has them.
struct ClaimedStatistics {
  std::optional<std::string_view> min;
  std::optional<std::string_view> max;
  std::optional<bool> min_is_exact;
  std::optional<bool> max_is_exact;

  /// The bounds come from the deprecated fields, which were compared as signed.
  bool deprecated = false;

  std::optional<std::int64_t> null_count;
  std::optional<std::int64_t> nan_count;
  std::optional<std::int64_t> value_count;
};

/// Whether the bounds are said to be in the column's order, and yet the min is above the max.
bool has_swapped_bounds(const ClaimedStatistics& claimed, const Footer& footer, std::size_t column);

/// What can be trusted of `claimed`.
Statistics trusted_statistics(const ClaimedStatistics& claimed, const Footer& footer,
                              std::size_t column);

}  // namespace marquet
