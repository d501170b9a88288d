#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "bridge.hpp"
#include "marquet/batch.hpp"

namespace marquet::ruby {

/// Gathers Ruby's values into batches for a writer. Each `add` takes all of its rows, or throws and
/// takes none. `fields` is the Array of `Parquet::Field` that the schema was made from.
class Staging {
 public:
  explicit Staging(Schema schema);

  const Schema& schema() const { return schema_; }
  std::int64_t rows_taken() const { return rows_taken_; }

  void add_row(VALUE fields, VALUE row);
  void add_rows(VALUE fields, VALUE rows);
  void add_columns(VALUE fields, VALUE columns);

  bool has_full_batch() const { return !full_.empty(); }

  /// The full batches, and if `all` the rest too.
  std::vector<Batch> take_batches(bool all);

 private:
  template <typename Add>
  void atomically(const Add& add);

  /// `cell(column)` gives each value.
  template <typename Cell>
  void append_cells(VALUE fields, const Cell& cell);

  void append_row(VALUE fields, VALUE row);
  void check_width(VALUE list, std::string_view what) const;
  void finish_batch();

  Schema schema_;
  std::vector<ArrayBuilder> builders_;
  std::vector<Batch> full_;
  std::size_t rows_built_ = 0;
  std::size_t bytes_built_ = 0;
  std::int64_t rows_taken_ = 0;
};

}  // namespace marquet::ruby
