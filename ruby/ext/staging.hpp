#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "bridge.hpp"
#include "marquet/batch.hpp"

namespace marquet::ruby {

/// Rows as Ruby gave them: an Array of rows, or one of columns.
struct GivenRows {
  VALUE values;
  bool by_column;
  long count;
};

/// Gathers Ruby's values into batches for a writer. Each `add` takes the rows that it says, or
/// throws and takes none. `fields` is the Array of `Parquet::Field` that the schema was made from.
class Staging {
 public:
  explicit Staging(Schema schema);

  const Schema& schema() const { return schema_; }
  std::int64_t rows_taken() const { return rows_taken_; }

  /// These check the shape, and are not affected by later changes to the outer Array.
  static GivenRows given_rows(VALUE rows);
  GivenRows given_columns(VALUE columns) const;

  void add_row(VALUE fields, VALUE row);

  /// Takes rows from `first` on until a batch is full, and gives the number of the next.
  long add_some(VALUE fields, const GivenRows& rows, long first);

  /// Takes as many of the first rows as may be held, and gives how many. The rest are only checked,
  /// so that a bad one still keeps out all.
  long add_checking_all(VALUE fields, const GivenRows& rows);

  bool has_full_batch() const { return !full_.empty(); }

  /// The full batches, and if `all` the rest too.
  std::vector<Batch> take_batches(bool all);

 private:
  template <typename Add>
  void atomically(const Add& add);

  /// `cell(column)` gives each value.
  template <typename Cell>
  void append_cells(VALUE fields, const Cell& cell);

  VALUE values_of_named(VALUE fields, VALUE row) const;
  void append_row(VALUE fields, VALUE row);
  void append_given(VALUE fields, const GivenRows& rows, long row);
  void check_rest(VALUE fields, const GivenRows& rows, long first);
  void check_width(VALUE list, std::string_view what) const;
  void finish_batch();

  Schema schema_;
  std::vector<ArrayBuilder> builders_;
  std::vector<std::size_t> widths_;  ///< What each column's value takes, even if it is nil.
  std::vector<Batch> full_;
  std::size_t bytes_full_ = 0;
  std::size_t rows_built_ = 0;
  std::size_t bytes_built_ = 0;
  std::int64_t rows_taken_ = 0;
};

}  // namespace marquet::ruby
