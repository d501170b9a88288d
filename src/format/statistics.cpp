#include "format/statistics.hpp"

#include <array>
#include <charconv>

#include "arrow/value_kinds.hpp"
#include "base/text.hpp"
#include "format/bounds.hpp"
#include "format/footer.hpp"
#include "format/legacy_calendar.hpp"

namespace marquet {
namespace {

using Version = std::array<int, 3>;

/// The numbers that `text` starts with. Those that it lacks are 0.
Version parse_version(std::string_view text) {
  Version version{};
  const char* at = text.data();
  const char* const end = at + text.size();
  for (int& number : version) {
    at = std::from_chars(at, end, number).ptr;
    if (at == end || *at++ != '.') break;
  }
  return version;
}

bool bounds_are_ordered(const ClaimedStatistics& claimed, const Footer& footer, std::size_t index) {
  const LeafColumn& column = footer.columns[index];
  const BoundsOrder declared = claimed.deprecated ? BoundsOrder::undeclared : footer.orders[index];
  if (column.physical_type == PhysicalType::int96) return declared == BoundsOrder::int96;
  const SortOrder order = sort_order(column);
  if (order == SortOrder::none) return false;
  if (order == SortOrder::signed_bytes &&
      (footer.faults.misordered_decimal_bounds || claimed.min_is_exact == false ||
       claimed.max_is_exact == false)) {
    return false;
  }
  switch (declared) {
    case BoundsOrder::type_defined: return true;
    case BoundsOrder::ieee_total: return order == SortOrder::floating;
    // These may have been compared as their signed physical values.
    case BoundsOrder::undeclared:
      return column.physical_type < PhysicalType::byte_array && !column.type.is_unsigned();
    default: return false;
  }
}

/// A zero says nothing of its sign.
void widen_zero(std::optional<Value>& bound, double zero) {
  if (bound == Value(0.0)) bound = zero;
}

void add_bounds(const ClaimedStatistics& claimed, const LeafColumn& column, Statistics& trusted) {
  std::optional<Value> min = claimed.min ? decode_bound(*claimed.min, column) : std::nullopt;
  std::optional<Value> max = claimed.max ? decode_bound(*claimed.max, column) : std::nullopt;
  if (column.type.is_floating()) {
    // A writer that let NaN into one bound compared with it for the other too.
    if ((min && is_nan(*min)) || (max && is_nan(*max))) return;
    widen_zero(min, -0.0);
    widen_zero(max, 0.0);
  }
  if (min && max && compare(*min, *max) > 0) return;
  // Rebasing does not quite keep the order of times.
  if (column.legacy_zone && !(min && is_past_legacy_calendar(*min))) return;
  // A number that the type cannot hold shows that the writer's order was not the type's.
  const bool may_be_cut = sort_order(column) == SortOrder::unsigned_bytes;
  if (!may_be_cut && ((claimed.min && !min) || (claimed.max && !max))) return;
  trusted.min_is_exact = min && claimed.min_is_exact.value_or(!may_be_cut);
  trusted.max_is_exact = max && claimed.max_is_exact.value_or(!may_be_cut);
  trusted.min = std::move(min);
  trusted.max = std::move(max);
}

std::optional<std::int64_t> plausible(std::optional<std::int64_t> count,
                                      std::optional<std::int64_t> value_count) {
  if (!count || *count < 0 || (value_count && *count > *value_count)) return std::nullopt;
  return count;
}

}  // namespace

WriterFaults WriterFaults::of(std::string_view created_by) {
  constexpr std::string_view separator = " version ";
  const std::size_t split = created_by.find(separator);
  const std::string_view program = trim(created_by.substr(0, split));
  const Version version = split == std::string_view::npos
                              ? Version{}
                              : parse_version(created_by.substr(split + separator.size()));
  // Arrow C++ called itself parquet-cpp, with a version of its own, until its version 4.
  const bool early_arrow = program == "parquet-cpp";
  const bool arrow = program == "parquet-cpp-arrow";
  return {.misordered_decimal_bounds = early_arrow || (arrow && version < Version{4, 0, 0}),
          .low_null_counts = early_arrow || (arrow && version < Version{6, 0, 0}),
          .short_chunk_sizes = program == "parquet-mr" && version < Version{1, 2, 9},
          .split_records = (program == "parquet-rs" && version < Version{41, 0, 0}) ||
                           program == "parquet-go" || program == "hyparquet",
          .false_null_pages = !arrow && program != "parquet-mr" && program != "marquet"};
}

bool has_swapped_bounds(const ClaimedStatistics& claimed, const Footer& footer,
                        std::size_t column) {
  if (!claimed.min || !claimed.max || !bounds_are_ordered(claimed, footer, column)) return false;
  const std::optional<Value> min = decode_bound(*claimed.min, footer.columns[column]);
  const std::optional<Value> max = decode_bound(*claimed.max, footer.columns[column]);
  return min && max && compare(*min, *max) > 0;
}

Statistics trusted_statistics(const ClaimedStatistics& claimed, const Footer& footer,
                              std::size_t column) {
  const LeafColumn& leaf = footer.columns[column];
  Statistics trusted{.value_count = claimed.value_count};
  if (bounds_are_ordered(claimed, footer, column)) add_bounds(claimed, leaf, trusted);
  if (leaf.type.is_floating())
    trusted.nan_count = plausible(claimed.nan_count, claimed.value_count);

  trusted.null_count = plausible(claimed.null_count, claimed.value_count);
  const bool has_values = trusted.min || trusted.max;
  if (trusted.null_count == claimed.value_count ? has_values : footer.faults.low_null_counts) {
    trusted.null_count.reset();
  }
  if (leaf.max_definition_level == 0) trusted.null_count = 0;
  if (leaf.type.id == TypeId::null) trusted.null_count = claimed.value_count;
  return trusted;
}

}  // namespace marquet
