#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "filter/node.hpp"
#include "marquet/expression.hpp"

namespace marquet {

/// The columns that Hive-style `key=value` folders give to some files.
class Partitions {
 public:
  explicit Partitions(const std::vector<std::string_view>& paths);

  /// Each is an integer, a date or a boolean if every value is written exactly as one would be.
  const Schema& schema() const noexcept { return schema_; }

  bool has_folder(std::size_t file, std::size_t column) const {
    return columns_[column].texts[file].has_value();
  }

  /// One file's value in one column, as `type`. Null if its path has no such folder.
  Value value(std::size_t file, std::size_t column, const DataType& type) const;

  /// Text such as `09`, `1.5` or `2024-05-01 10:00` stays text, but compares as what it spells.
  /// This gives `where` with each such test on one of `columns` as the list of the texts that pass.
  Expression interpret(const Expression& where, std::span<const std::size_t> columns) const;

  /// For each file, whether its folders allow a row for which `where` is true. `where` may name
  /// other columns too.
  std::vector<bool> may_match(const Expression& where) const;

 private:
  struct Column {
    std::vector<std::optional<std::string>> texts;  ///< By file.
    /// Whether some spelling of null other than Hive's counts as that.
    bool has_other_nulls = false;
    /// Of a column of text, the type that all its values spell, and each text with its value.
    std::optional<DataType> meaning;
    std::vector<std::pair<std::string, Value>> meant;
    /// Whether text equals only the same text: `1.10` is not version `1.1`, nor `007` agent `7`.
    bool may_be_names = false;
  };

  static DataType find_type(Column& column);
  static std::optional<Expression> texts_that_pass(const Column& column,
                                                   const ColumnCondition& condition);

  Schema schema_;
  std::size_t files_;
  std::vector<Column> columns_;
};

}  // namespace marquet
