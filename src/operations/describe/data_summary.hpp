#pragma once

#include <optional>
#include <string>
#include <vector>

#include "marquet/key_index.hpp"

namespace marquet {

// What `summarize` shows of many files, before it is put as text or JSON.

/// One way in which some of the files have a column.
struct ColumnForm {
  std::string type;  ///< Empty where they lack it.
  std::uint64_t files = 0;
  std::string first_file;
};

/// A column or a struct's field, over all the files. A list or map is one column.
struct ColumnTotals {
  std::string name;
  DataType type;
  std::uint64_t bytes = 0;
  Statistics statistics;
  std::vector<ColumnForm> forms;
  // How many files store it, and how many of those have each in every row group.
  std::uint64_t stored = 0;
  std::uint64_t page_indexes = 0;
  std::uint64_t bloom_filters = 0;

  bool drifts() const;
};

struct DataSummary {
  std::string name;
  bool is_text = false;  ///< Sizes and indexes then say nothing.
  std::string table_version;
  std::uint64_t files = 0;
  std::uint64_t row_groups = 0;
  std::uint64_t bytes = 0;
  std::uint64_t smallest_file = 0;
  std::uint64_t largest_file = 0;
  std::int64_t rows = 0;
  std::int64_t deleted_rows = 0;  ///< Beside `rows`. The columns' figures include them.
  std::vector<ColumnTotals> columns;
  std::optional<IndexStatus> key_index;
  std::string key_index_doubt;  ///< Why there is no `key_index`.
};

std::string summary_as_text(const DataSummary& summary);
std::string summary_as_json(const DataSummary& summary);

/// Of the temporary copy of some inputs, which were `parts` files or streams.
std::string summarize_copy(const File& copy, std::size_t parts, bool as_json);

}  // namespace marquet
