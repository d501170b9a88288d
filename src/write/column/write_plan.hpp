#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "format/bounds.hpp"
#include "marquet/writer.hpp"

// The options of one file, checked against its schema and with every default filled in.
namespace marquet::writing {

struct PageLimits {
  std::size_t bytes = 0;
  std::size_t rows = 0;

  /// Whether pages are cut well inside these limits, to what one lookup should fetch.
  bool suit_lookups = false;

  /// A key's pages are as fine as the widest column's, down to this many rows.
  std::size_t least_key_rows = 1;

  /// The rows in a page of a column that takes `row_bytes` a row.
  std::size_t rows_for(double row_bytes) const;
};

struct LeafPlan {
  LeafColumn leaf;
  FieldPath path;  ///< Through the children of lists and maps as well as structs.
  SortOrder order = SortOrder::none;

  Codec codec = Codec::none;
  std::optional<int> compression_level;
  bool codec_must_pay = false;       ///< Whether a chunk that it would hardly shrink does without.
  bool dictionary_must_fit = false;  ///< Whether a chunk whose first slice fills it does without.
  bool has_short_chunks = false;     ///< Whether memory leaves a chunk little more than one slice.
  std::optional<Encoding> encoding;  ///< Absent to choose by the data.

  PageLimits pages;
  std::size_t dictionary_bytes = 0;
  std::size_t seed_bytes = 0;         ///< The largest input dictionary that a chunk may start from.
  std::size_t spare_table_bytes = 0;  ///< What the dictionary's hash table may spend on speed.
  std::size_t bound_bytes = 0;        ///< Longer bounds are cut.

  bool is_key = false;
  bool is_sort_key = false;
};

struct RowGroupLimits {
  std::optional<std::uint64_t> file_bytes;
  std::uint64_t weight = 0;
  std::uint64_t held_bytes = 0;
  std::size_t first_rows = 0;
  std::size_t most_rows = 0;

  /// Row groups that start small grow with the file, so that its footer stays small.
  std::size_t rows(std::size_t ordinal) const;
};

struct WritePlan {
  /// Throws for an option that is out of range or does not suit the schema.
  WritePlan(Schema file_schema, const WriteOptions& options);

  Schema schema;                  ///< As given, except that the keys of maps are required.
  std::vector<LeafPlan> columns;  ///< One for each leaf.
  std::vector<SortingColumn> sorting_columns;
  std::optional<std::size_t> row_group_by;  ///< A leaf's index.
  PageLimits pages;
  RowGroupLimits row_groups;

  std::size_t slice_rows = 0;
  std::uint64_t slice_weight = 0;

  /// How many slices may be unfinished when the next one is cut. It sets what each decision knows,
  /// so it must not depend on the number of threads.
  std::size_t lag = 0;

  std::uint64_t tail_memory_bytes = 0;
  std::uint64_t sort_memory_bytes = 0;  ///< 0 if the writer does not sort.
};

}  // namespace marquet::writing
