#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/metadata.hpp"

// Bounds as a file stores them: one physical value, plain-encoded, with no length before it. A
// boolean takes a byte.
namespace marquet {

/// How a column's physical values are ordered.
enum class SortOrder : std::uint8_t {
  none,  ///< It has no bounds.
  signed_integer,
  unsigned_integer,  ///< Booleans too.
  floating,          ///< 16, 32 or 64 bits.
  unsigned_bytes,
  signed_bytes,  ///< Big-endian two's complement.
};

SortOrder sort_order(const LeafColumn& column);

/// Compares two well-formed bounds, neither of them NaN. -0 is less than +0.
std::strong_ordering compare_bounds(std::string_view left, std::string_view right, SortOrder order);

/// Nothing if `bytes` is no value of the column.
std::optional<Value> decode_bound(std::string_view bytes, const LeafColumn& column);

/// Nothing if no value of the column equals `value`. A decimal in a byte array is at its shortest.
std::optional<std::string> encode_bound(const Value& value, const LeafColumn& column);

/// The statistics of a page or chunk that is being written.
struct StoredStatistics {
  /// Of the values that are neither null nor NaN. Both or neither.
  std::optional<std::string> min;
  std::optional<std::string> max;
  bool min_is_exact = true;
  bool max_is_exact = true;

  /// Entries below the highest definition level: nulls at any depth, and empty lists.
  std::int64_t null_count = 0;
  std::optional<std::int64_t> nan_count;  ///< Always set for floats.

  /// Takes in the statistics of more values.
  void merge(const StoredStatistics& other, SortOrder order);
};

/// Makes bounds fit to store. A zero float becomes -0 as a min and +0 as a max. Text and binary are
/// cut to about `max_bytes`, so that they still enclose the values and text stays valid UTF-8; a
/// max that cannot be rounded up stays whole. A column with no order loses its bounds.
void finish_bounds(StoredStatistics& statistics, const LeafColumn& column, std::size_t max_bytes);

struct SizeStatistics {
  std::optional<std::int64_t> unencoded_byte_array_bytes;  ///< Only for byte arrays.

  /// How many entries have each level from 0 to the highest. Empty to leave one out.
  std::vector<std::int64_t> repetition_levels;
  std::vector<std::int64_t> definition_levels;

  void merge(const SizeStatistics& other);
};

}  // namespace marquet
