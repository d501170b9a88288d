#include "write/column/write_plan.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "compression/codec.hpp"
#include "filter/route.hpp"
#include "format/schema_writer.hpp"

namespace marquet::writing {
namespace {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

constexpr std::size_t default_page_bytes = mib;
constexpr std::size_t default_page_rows = 16 * kib;
constexpr std::size_t default_row_group_rows = mib;
constexpr std::size_t most_page_bytes = 1024 * mib;

// No byte of a row group can be sent before it is sealed, so the last one's time on the disk or the
// network is spent with nothing else to do. Wide tables need larger ones, to keep the footer small.
constexpr std::size_t usual_row_group_bytes = 32 * mib;
constexpr std::size_t least_usual_chunk_bytes = 256 * kib;

// What a column takes besides its values counts in a very wide table.
constexpr std::size_t least_bytes_for_a_long_chunk = 16 * kib;

// A lookup fetches a page of each column. Narrow columns get small pages; wide ones get enough rows
// to compress well and to keep the page index inside one tail read.
constexpr double narrow_lookup_page_bytes = 24 * kib;
constexpr double wide_lookup_page_bytes = 128 * kib;
constexpr double wide_lookup_page_rows = 512;
constexpr std::size_t lookup_dictionary_bytes = 128 * kib;

// A take fetches a page of each column for each row, and each chunk's dictionary. A page's header
// and its place in the index are about 70 bytes, which smaller pages would not repay.
constexpr std::size_t take_page_bytes = 4 * kib;
constexpr std::size_t take_dictionary_bytes = 32 * kib;
constexpr std::size_t least_take_key_rows = 16;

// A lookup by an unordered key fetches that key's whole chunk.
constexpr std::size_t lookup_row_group_rows = 64 * kib;
constexpr std::size_t row_groups_per_doubling = 256;

template <typename T>
void check_positive(std::string_view name, const std::optional<T>& value) {
  if (value && *value < 1) {
    fail(ErrorKind::invalid_argument, "{} must be at least 1, not {}", name, *value);
  }
}

void check_ranges(const WriteOptions& options) {
  check_positive("row_group_bytes", options.row_group_bytes);
  check_positive("row_group_rows", options.row_group_rows);
  check_positive("row_group_buffer_bytes", options.row_group_buffer_bytes);
  check_positive("page_bytes", options.page_bytes);
  check_positive("page_rows", options.page_rows);
  check_positive("dictionary_bytes", options.dictionary_bytes);
  if (options.memory_bytes < mib) {
    fail(ErrorKind::invalid_argument, "memory_bytes must be at least 1 MiB, not {}",
         options.memory_bytes);
  }
  check_compression(options.compression, options.compression_level);
}

bool suits(Encoding encoding, PhysicalType type) {
  using enum PhysicalType;
  switch (encoding) {
    case Encoding::plain: return true;
    case Encoding::rle: return type == boolean;
    case Encoding::rle_dictionary: return type != boolean;
    case Encoding::delta_binary_packed: return type == int32 || type == int64;
    case Encoding::delta_length_byte_array: return type == byte_array;
    case Encoding::delta_byte_array: return type == byte_array || type == fixed_len_byte_array;
    case Encoding::byte_stream_split: return type != boolean && type != byte_array;
    default: return false;
  }
}

void require_map_keys(std::vector<Field>& fields) {
  for (Field& field : fields) {
    std::vector<Field>& children = field.type.children;
    if (field.type.id == TypeId::map && !children.empty() && !children[0].type.children.empty()) {
      children[0].nullable = false;
      children[0].type.children[0].nullable = false;
    }
    require_map_keys(children);
  }
}

void list_leaf_paths(const std::vector<Field>& fields, FieldPath& path,
                     std::vector<FieldPath>& paths) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    path.push_back(i);
    if (fields[i].type.is_nested()) {
      list_leaf_paths(fields[i].type.children, path, paths);
    } else {
      paths.push_back(path);
    }
    path.pop_back();
  }
}

PageLimits page_limits(const WriteOptions& options, bool for_lookups) {
  const bool for_take = options.layout == FileLayout::take;
  const bool suit_lookups = for_lookups && !for_take && !options.page_bytes && !options.page_rows;
  const std::size_t usual_bytes = for_take       ? take_page_bytes
                                  : suit_lookups ? 256 * kib
                                                 : default_page_bytes;
  return {
      .bytes = std::min<std::uint64_t>(options.page_bytes.value_or(usual_bytes), most_page_bytes),
      .rows = static_cast<std::size_t>(
          std::min<std::int64_t>(options.page_rows.value_or(default_page_rows), 16 * mib)),
      .suit_lookups = suit_lookups,
      .least_key_rows = for_take ? least_take_key_rows : 1};
}

RowGroupLimits row_group_limits(const WriteOptions& options, std::size_t leaves,
                                std::uint64_t memory) {
  RowGroupLimits limits{.file_bytes = options.row_group_bytes,
                        .weight = options.row_group_buffer_bytes.value_or(UINT64_MAX),
                        .held_bytes = memory / 16 * 5};
  // The rest of the memory is for slices in progress, the tail and the sink.
  if (options.row_group_bytes) limits.held_bytes = memory / 8 * 5;
  const bool sized_by_caller = options.row_group_rows || options.row_group_bytes ||
                               options.row_group_buffer_bytes || !options.row_group_by.empty();
  if (!sized_by_caller) {
    const std::uint64_t usual = std::max(usual_row_group_bytes, leaves * least_usual_chunk_bytes);
    limits.held_bytes = std::min(limits.held_bytes, usual);
  }
  limits.most_rows =
      static_cast<std::size_t>(options.row_group_rows.value_or(default_row_group_rows));
  limits.first_rows =
      options.keys.empty() || sized_by_caller ? limits.most_rows : lookup_row_group_rows;
  return limits;
}

std::size_t dictionary_limit(const WriteOptions& options, const LeafColumn& leaf,
                             std::optional<std::uint64_t> page_bytes, std::uint64_t memory) {
  if (options.dictionary_bytes) {
    return std::min<std::uint64_t>(*options.dictionary_bytes, most_page_bytes);
  }
  // The order of an ordered dictionary is kept only by a dictionary page that has every entry.
  if (leaf.type.dictionary && leaf.type.dictionary->ordered) {
    return std::min<std::uint64_t>(memory / 16, most_page_bytes);
  }
  const bool for_lookups = !options.keys.empty() || !options.sort_by.empty();
  const std::size_t usual = options.layout == FileLayout::take ? take_dictionary_bytes
                            : for_lookups                      ? lookup_dictionary_bytes
                                                               : mib;
  return std::min<std::uint64_t>({page_bytes.value_or(mib), memory / 16, usual});
}

std::vector<LeafPlan> plan_columns(const Schema& schema, const WriteOptions& options,
                                   const PageLimits& pages, std::uint64_t memory) {
  std::vector<LeafColumn> leaves = leaf_columns(schema);
  if (leaves.empty()) fail(ErrorKind::invalid_argument, "the schema has no columns");
  std::vector<FieldPath> paths;
  FieldPath path;
  list_leaf_paths(schema.fields, path, paths);

  const bool for_take = options.layout == FileLayout::take;
  std::vector<LeafPlan> columns(leaves.size());
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    columns[i] = {
        .path = std::move(paths[i]),
        .order = sort_order(leaves[i]),
        .codec = options.compression,
        .compression_level = options.compression_level,
        .codec_must_pay = for_take,
        .dictionary_must_fit = for_take && !options.dictionary_bytes,
        .has_short_chunks = memory / leaves.size() < least_bytes_for_a_long_chunk,
        .pages = pages,
        .dictionary_bytes = dictionary_limit(options, leaves[i], options.page_bytes, memory),
        .spare_table_bytes = std::min<std::uint64_t>(128 * kib, memory / 64 / leaves.size()),
        .bound_bytes = 64};
    columns[i].leaf = std::move(leaves[i]);
  }
  return columns;
}

/// Dictionaries that came near a row group's target would leave it no room for rows.
void limit_seeds(std::span<LeafPlan> columns, const WriteOptions& options) {
  const auto coded = std::ranges::count_if(
      columns, [](const LeafPlan& column) { return column.leaf.type.dictionary.has_value(); });
  const std::uint64_t share = options.row_group_bytes.value_or(UINT64_MAX) / 2 /
                              static_cast<std::uint64_t>(std::max<std::ptrdiff_t>(coded, 1));
  for (LeafPlan& column : columns) {
    column.seed_bytes = std::min<std::uint64_t>(column.dictionary_bytes, share);
  }
}

/// The leaves under the field called `name`.
std::span<LeafPlan> leaves_of(WritePlan& plan, std::string_view option, std::string_view name) {
  FieldPath path;
  try {
    path = plan.schema.resolve(name);
  } catch (const Error& error) {
    throw error.within(option);
  }
  const auto by_path = [](const LeafPlan& column, const FieldPath& other) {
    return column.path < other;
  };
  const auto first = std::lower_bound(plan.columns.begin(), plan.columns.end(), path, by_path);
  ++path.back();
  return {first, std::lower_bound(first, plan.columns.end(), path, by_path)};
}

std::size_t single_leaf(WritePlan& plan, std::string_view option, std::string_view name) {
  const std::span<LeafPlan> leaves = leaves_of(plan, option, name);
  const DataType& type = plan.schema.at(plan.schema.resolve(name)).type;
  if (type.is_nested()) {
    fail(ErrorKind::invalid_argument, "{}: column {} is a {}, not a single value", option,
         quote(name), to_string(type));
  }
  return static_cast<std::size_t>(leaves.data() - plan.columns.data());
}

LeafPlan& leaf_of_key(WritePlan& plan, std::string_view name) try {
  return *std::ranges::lower_bound(plan.columns, find_key(plan.schema, name).path, {},
                                   &LeafPlan::path);
} catch (const Error& error) {
  throw error.within("keys");
}

void apply_column_options(LeafPlan& column, const ColumnOptions& options) {
  check_positive("page_bytes", options.page_bytes);
  if (options.page_bytes) {
    column.pages.bytes = std::min<std::uint64_t>(*options.page_bytes, most_page_bytes);
    column.pages.suit_lookups = false;
  }
  if (options.compression || options.compression_level) column.codec_must_pay = false;
  if (options.compression && *options.compression != column.codec) {
    column.codec = *options.compression;
    column.compression_level.reset();
  }
  if (options.compression_level) column.compression_level = options.compression_level;
  check_compression(column.codec, column.compression_level);
  if (!options.encoding) return;
  column.encoding = *options.encoding == Encoding::plain_dictionary ? Encoding::rle_dictionary
                                                                    : *options.encoding;
  if (!suits(*column.encoding, column.leaf.physical_type)) {
    fail(ErrorKind::invalid_argument, "{} values cannot be encoded as {}",
         to_string(column.leaf.physical_type), to_string(*column.encoding));
  }
}

void apply_named_options(WritePlan& plan, const WriteOptions& options, std::uint64_t memory) {
  // The map has a struct before its fields, so the more exact name wins.
  for (const auto& [name, column_options] : options.columns) {
    for (LeafPlan& column : leaves_of(plan, "column options", name)) {
      try {
        apply_column_options(column, column_options);
        if (!column_options.page_bytes) continue;
        column.dictionary_bytes =
            dictionary_limit(options, column.leaf, column_options.page_bytes, memory);
      } catch (const Error& error) {
        throw error.within(fmt::format("column {}", quote(column.leaf.name)));
      }
    }
  }
  for (const std::string& key : options.keys) leaf_of_key(plan, key).is_key = true;
  for (const SortKey& key : options.sort_by) {
    const std::size_t leaf = single_leaf(plan, "sort_by", key.column);
    plan.columns[leaf].is_sort_key = true;
    plan.sorting_columns.push_back({leaf, key.descending, key.nulls_first});
  }
  for (LeafPlan& column : plan.columns) {
    // Paths and URLs may differ only after a long common start.
    if (column.is_key || column.is_sort_key) column.bound_bytes = 256;
  }
  if (!options.row_group_by.empty()) {
    plan.row_group_by = single_leaf(plan, "row_group_by", options.row_group_by);
  }
}

}  // namespace

std::size_t PageLimits::rows_for(double row_bytes) const {
  row_bytes = std::max(row_bytes, 0.125);
  const double fitting =
      suit_lookups ? std::max(narrow_lookup_page_bytes / row_bytes,
                              std::min(wide_lookup_page_bytes / row_bytes, wide_lookup_page_rows))
                   : static_cast<double>(bytes) / row_bytes;
  if (fitting >= static_cast<double>(rows)) return rows;
  // With powers of two, a page of one column lies inside one page of each coarser column.
  return std::bit_floor(std::max<std::size_t>(1, static_cast<std::size_t>(fitting)));
}

std::size_t RowGroupLimits::rows(std::size_t ordinal) const {
  if (first_rows == most_rows) return most_rows;
  const std::size_t doublings = std::min<std::size_t>(ordinal / row_groups_per_doubling, 16);
  return std::min(first_rows << doublings, most_rows);
}

WritePlan::WritePlan(Schema file_schema, const WriteOptions& options)
    : schema(std::move(file_schema)) {
  check_ranges(options);
  require_map_keys(schema.fields);
  sort_memory_bytes = options.sort_by.empty() || options.presorted ? 0 : options.memory_bytes / 2;
  const std::uint64_t memory = options.memory_bytes - sort_memory_bytes;

  pages = page_limits(options, !options.keys.empty() || !options.sort_by.empty());
  columns = plan_columns(schema, options, pages, memory);
  row_groups = row_group_limits(options, columns.size(), memory);
  apply_named_options(*this, options, memory);
  limit_seeds(columns, options);

  // No page spans slices, so a slice holds a fair page of every column if memory allows.
  slice_rows = std::max<std::size_t>(1, 128 * kib / pages.rows) * pages.rows;
  std::size_t fair = 8 * mib;
  for (const LeafPlan& column : columns) fair = std::max(fair, column.pages.bytes);
  const std::uint64_t usual = std::min<std::uint64_t>(fair, memory / 32);
  const std::uint64_t wide = std::min<std::uint64_t>(columns.size() * 16 * kib, memory / 12);
  slice_weight = std::min<std::uint64_t>(std::max(usual, wide), most_page_bytes);
  // Where the columns alone fill the memory, one slice has work enough for every thread.
  lag = columns.front().has_short_chunks
            ? 0
            : std::clamp<std::size_t>(memory / 8 / slice_weight, 1, 16);
  tail_memory_bytes = memory / 32;
}

}  // namespace marquet::writing
