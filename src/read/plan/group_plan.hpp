#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "read/plan/file_filter.hpp"
#include "read/plan/index_store.hpp"

// What planning is given, and what it gives.
namespace marquet {

/// A read, in the terms of one file.
struct FileQuery {
  std::shared_ptr<const File::Handle> file;
  /// All that decoding needs to know of the footer. They belong to `file`.
  std::span<const LeafColumn> leaves;
  std::vector<FieldPlan> columns;
  std::vector<std::size_t> output_leaves;  ///< Sorted.
  FileFilter filter;
  std::optional<std::vector<std::size_t>> row_groups;  ///< Sorted.
  std::optional<RowSelection> rows;                    ///< Counted from the start of the file.
  std::shared_ptr<const std::vector<std::int64_t>> deleted_rows;
  std::optional<std::int64_t> limit;
  std::uint64_t memory_bytes = 0;
  bool validate_utf8 = true;
  /// Whether only the number of rows is wanted, so that they may come in any order.
  bool only_counts = false;

  /// Those rows of a row group that are asked for by number and not deleted, counted from its
  /// start.
  RowSelection rows_within(RowRange extent) const;

  /// The leaves that a row group needs, in order, given what is left to test there.
  std::vector<std::size_t> leaves_for(const FileFilter& left_to_test) const;
};

/// Whether its writer said so. Its page index is then of no use.
bool has_one_data_page(const ChunkMetadata& chunk);

struct ChunkPlan {
  ChunkPlan() = default;
  ChunkPlan(std::size_t leaf_index, const ChunkMetadata& chunk,
            std::shared_ptr<const OffsetIndexArtifact> offset_index);

  /// The ordinals of the pages that hold any of `rows`. There must be an index.
  std::vector<std::size_t> pages_for(const RowSelection& rows) const;

  /// The bytes of the data pages that `rows` needs.
  std::uint64_t bytes_for(const RowSelection& rows) const;

  std::size_t leaf = 0;
  Codec codec = Codec::none;
  std::int64_t value_count = 0;

  /// How many times larger its pages are once decompressed.
  double expansion = 1;
  /// The mean size of its byte arrays, or 0 if the writer did not say.
  std::size_t mean_value_bytes = 0;

  /// Null where the pages' places are not known, so that all are fetched.
  std::shared_ptr<const OffsetIndexArtifact> index;

  /// The dictionary page, where it is known to be apart from `data`; otherwise empty.
  ByteRange dictionary;
  ByteRange data;

  /// How many data pages use the dictionary, if the writer said. They come first.
  std::optional<std::size_t> dictionary_pages;
  bool only_dictionary_pages = false;

  bool for_filter = false;
  bool for_output = false;
};

struct GroupPlan {
  std::size_t row_group = 0;
  RowRange extent;  ///< All its rows, counted from the start of the file.
  RowSelection rows;

  /// What is left to test once statistics and indexes have had their say.
  FileFilter filter;
  std::vector<ChunkPlan> chunks;  ///< Sorted by leaf.

  /// Whether the filter's dictionaries get a round of their own, in the hope that they end the
  /// read.
  bool dictionaries_first = false;

  /// Whether the other columns wait until the filter has said which of their pages are needed.
  bool filter_first = false;
  /// Whether the filter's dictionaries are tested before any request, where the handle has kept
  /// them.
  bool known_dictionaries_first = false;
  /// Of a lookup by a column in no order: the rounds' worth of bytes that `filter_first` would
  /// save.
  double saved_by_keys = 0;

  std::size_t position_of(std::size_t leaf) const;

  /// Says of each chunk what it is read for.
  void assign_roles(const FileQuery& query);
};

/// Rows whose pages are known without the footer or the page index, as an index may know them.
struct ReadyGroup {
  std::size_t row_group = 0;
  RowRange extent;    ///< As in `GroupPlan`.
  RowSelection rows;  ///< Those that may match, counted from its start.
  std::function<ChunkPlan(std::size_t leaf)> chunk;
};

/// What a `Planner` would give, for one round of requests. The whole filter is still tested.
std::vector<GroupPlan> plan_ready_groups(const FileQuery& query,
                                         std::span<const ReadyGroup> groups);

}  // namespace marquet
