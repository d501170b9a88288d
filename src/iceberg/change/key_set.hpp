#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "marquet/expression.hpp"
#include "sort/sorter.hpp"
#include "storage/temporary_file.hpp"
#include "table/passing_rows.hpp"

namespace marquet::iceberg {

// The keys of an upsert's rows, any number of them within a fixed amount of memory.
//
// They are sorted, which brings a repeated key next to its twin, and cut into parts that each fit
// in memory. A part has a filter that all its keys pass: lists of values while there are few, which
// an index or a Bloom filter can serve, and ranges beyond that. The filter only narrows a scan, and
// the keys' bytes decide. Null equals null, and NaN equals NaN.
class KeySet {
 public:
  /// Gives a batch's rows that have a key of the part. The batch starts with the key's columns.
  using Match = std::function<std::vector<std::uint32_t>(const Batch&)>;

  /// Throws unless each of `columns` is a column of `table` that is not nested.
  KeySet(const Schema& table, std::vector<std::string> columns, std::uint64_t memory_bytes,
         const Runtime& runtime);

  const std::vector<std::string>& columns() const noexcept { return columns_; }

  /// Takes the keys of rows in the table's schema.
  void add(const Batch& rows);

  /// Call it after the last `add`. Throws if a key came twice.
  void close();

  /// Every row with one of the keys passes it.
  Expression filter() const;

  /// Calls `search` for each part, and returns the number of keys that any row matched.
  std::int64_t for_each_part(
      const std::function<void(const Expression& filter, const Match& match)>& search) const;

 private:
  struct Part {
    Expression filter;
    std::uint64_t offset = 0;  ///< In the file, unless it is the last.
    std::size_t length = 0;
  };

  [[noreturn]] void refuse_twin(const Batch& keys, std::size_t row) const;

  std::vector<std::string> columns_;
  std::vector<FieldPath> paths_;
  Schema schema_;  // Of the keys alone.
  std::vector<SortKey> order_;
  std::uint64_t memory_bytes_;
  std::optional<Sorter> sorter_;
  std::vector<Part> parts_;
  std::string last_part_;  // Each key after its length.
  std::optional<TemporaryFile> file_;
};

}  // namespace marquet::iceberg
