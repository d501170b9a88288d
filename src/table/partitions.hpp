#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "filter/node.hpp"
#include "marquet/expression.hpp"

namespace marquet {

inline constexpr std::size_t most_partition_columns = 256;

/// The folder `key=value` for one value of a column. Throws if other readers would take it for
/// another value, or if it is too long for a file system.
std::string partition_folder(const Field& column, const Value& value);

/// Folders' names have no types, so each file that marquet puts in such folders has their columns
/// under this key of its footer.
inline constexpr std::string_view partition_columns_key = "marquet.partition_columns";
std::string partition_record(const Schema& columns);
/// What `keys` have under that key. No columns if they lack it, or if it is damaged.
Schema recorded_partitions(const KeyValues& keys);
void forget_partition_record(KeyValues& keys);

/// The columns that Hive-style `key=value` folders give to some files.
class Partitions {
 public:
  explicit Partitions(const std::vector<std::string_view>& paths);

  /// Each is an integer, a date or a boolean if every value is written exactly as one would be.
  const Schema& schema() const noexcept { return schema_; }

  /// The same columns with the types that a file's footer records for them in `keys`, wherever all
  /// the values are of those. Nothing if it records none.
  std::optional<Partitions> with_recorded_types(const KeyValues& keys) const;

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
