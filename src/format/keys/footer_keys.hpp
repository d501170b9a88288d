#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/schema.hpp"

namespace marquet {

// What other programs say of a file's rows in its footer: pandas, Spark, GeoParquet, Hugging Face,
// Avro and their like. They believe these keys over the data, so whenever columns or rows change,
// each key is made true again or is dropped. A key that is not known here passes through.

/// What became of the rows.
enum class RowChange : std::uint8_t { none, order, choice };

/// Whether `keys` have any that a change could make untrue.
bool describes_rows(const KeyValues& keys);

/// The metadata of `from`, for rows that now have `columns`.
KeyValues derived_keys(const Schema& from, std::span<const Field> columns, RowChange change);

/// The metadata for the rows of all `inputs`, one after another, with `columns`. A key on which
/// they disagree is dropped, unless it can be recomputed.
KeyValues merged_keys(std::span<const Schema* const> inputs, std::span<const Field> columns);

/// Widens what `keys` say of the extent of geometries, for more rows that `more` describes.
void add_geometries(KeyValues& keys, const KeyValues& more);

/// An index, or a level of one, that pandas keeps only in the footer. Row `n` has the label `start
/// + n * step`.
struct RangeIndex {
  Field field;  ///< The column that would hold it.
  std::size_t level = 0;
  bool is_named = false;
  /// Whether it says more than that the rows are counted from 0.
  bool is_data = false;
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t length = 0;
};

std::vector<RangeIndex> range_indexes(const Schema& schema);

/// The schema's metadata without a pandas index that only counts the rows, so that it is as true
/// of any number of them.
KeyValues without_row_count(const Schema& schema);

/// Only those that have a name, and a label for each of `rows`. Quick where there is none.
std::vector<RangeIndex> named_range_indexes(const Schema& schema, std::int64_t rows);

/// `schema` as pandas would have it if it had stored `index` as a column.
Schema with_index_column(Schema schema, const RangeIndex& index);

/// The columns in which pandas stored an index.
std::vector<std::string> index_columns(const KeyValues& keys);

/// How the column of an index with no name starts.
inline constexpr std::string_view unnamed_level = "__index_level_";

/// Those of them that `target` has no place for, and that the user never had as a column: pandas
/// made them of an index with no name, as it does after a filter, or `with_index_column` did.
std::vector<std::string> leftover_index_columns(const KeyValues& keys, const Schema& target);

}  // namespace marquet
