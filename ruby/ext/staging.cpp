#include "staging.hpp"

#include <algorithm>
#include <utility>

#include "from_ruby.hpp"

namespace marquet::ruby {
namespace {

constexpr std::size_t batch_rows = std::size_t{1} << 14;
constexpr std::size_t batch_bytes = std::size_t{1} << 20;
constexpr std::size_t most_bytes_held = std::size_t{32} << 20;
constexpr std::int64_t rows_between_interrupts = 1024;

}  // namespace

Staging::Staging(Schema schema) : schema_(std::move(schema)) {
  for (const Field& field : schema_.fields) {
    builders_.emplace_back(field.type);
    widths_.push_back(field.type.value_width());
  }
}

template <typename Add>
void Staging::atomically(const Add& add) {
  const std::size_t batches = full_.size();
  const std::size_t rows = rows_built_;
  const std::size_t bytes = bytes_full_;
  const std::int64_t taken = rows_taken_;
  try {
    add();
  } catch (...) {
    rows_taken_ = taken;
    bytes_full_ = bytes;
    rows_built_ = full_.size() > batches ? 0 : rows;
    for (ArrayBuilder& builder : builders_) builder.truncate(rows_built_);
    if (full_.size() > batches) {
      full_.resize(batches + (rows == 0 ? 0 : 1));
      if (rows != 0) full_.back() = slice(full_.back(), schema_, 0, rows);
    }
    throw;
  }
}

template <typename Cell>
void Staging::append_cells(VALUE fields, const Cell& cell) {
  for (std::size_t column = 0; column < builders_.size(); ++column) {
    const Field& field = schema_.fields[column];
    ArrayBuilder& builder = builders_[column];
    const auto index = static_cast<long>(column);
    const VALUE value = cell(index);
    // Only the size of a nested or converted value is worth asking the builder for.
    const bool is_plain =
        !field.type.is_nested() &&
        (NIL_P(value) || !field.type.is_variable_length() || RB_TYPE_P(value, T_STRING));
    const std::size_t before = is_plain ? 0 : builder.byte_size();
    try {
      append(builder, field, rb_ary_entry(fields, index), value);
    } catch (...) {
      rethrow_within("row " + std::to_string(rows_taken_) + ", column " + quote(field.name));
    }
    bytes_built_ += RB_TYPE_P(value, T_STRING) ? view_of(value).size() : 0;
    bytes_built_ += std::max(widths_[column], sizeof(VALUE));
    if (!is_plain) bytes_built_ += builder.byte_size() - before;
  }
  if (++rows_built_ == batch_rows || bytes_built_ >= batch_bytes) finish_batch();
  if (++rows_taken_ % rows_between_interrupts == 0 || rows_built_ == 0) check_interrupts();
}

void Staging::check_width(VALUE list, std::string_view what) const {
  const bool is_array = RB_TYPE_P(list, T_ARRAY);
  if (is_array && std::cmp_equal(RARRAY_LEN(list), builders_.size())) return;
  const std::string place = "row " + std::to_string(rows_taken_) + ": ";
  if (!is_array) {
    throw Refusal{rb_eTypeError, place + "expected an Array of " + std::string(what) + ", not " +
                                     class_name_of(list)};
  }
  throw Error(ErrorKind::invalid_argument,
              place + "length mismatch: " + std::to_string(RARRAY_LEN(list)) + " " +
                  std::string(what) + " for a schema of " + std::to_string(builders_.size()));
}

VALUE Staging::values_of_named(VALUE fields, VALUE row) const {
  try {
    if (RB_TYPE_P(row, T_HASH)) return values_by_name(fields, row, true);
    const VALUE hash = call(rows_module(), "hash_of", row);
    if (!NIL_P(hash)) return values_by_name(fields, hash, is_strict(rb_ary_entry(fields, 0)));
    throw Refusal{rb_eTypeError,
                  "expected an Array, a Hash, a Struct or an object with attributes, not " +
                      class_name_of(row)};
  } catch (...) {
    rethrow_within("row " + std::to_string(rows_taken_));
  }
}

void Staging::append_row(VALUE fields, VALUE row) {
  if (!RB_TYPE_P(row, T_ARRAY)) row = values_of_named(fields, row);
  check_width(row, "values");
  append_cells(fields, [&](long column) { return rb_ary_entry(row, column); });
}

void Staging::add_row(VALUE fields, VALUE row) {
  atomically([&] { append_row(fields, row); });
}

void Staging::append_given(VALUE fields, const GivenRows& rows, long row) {
  if (!rows.by_column) return append_row(fields, rb_ary_entry(rows.values, row));
  append_cells(fields,
               [&](long column) { return rb_ary_entry(RARRAY_AREF(rows.values, column), row); });
}

long Staging::add_some(VALUE fields, const GivenRows& rows, long first) {
  long row = first;
  atomically([&] {
    while (row < rows.count && !has_full_batch()) append_given(fields, rows, row++);
  });
  return row;
}

long Staging::add_checking_all(VALUE fields, const GivenRows& rows) {
  long row = 0;
  atomically([&] {
    while (row < rows.count && bytes_full_ < most_bytes_held) append_given(fields, rows, row++);
    if (row < rows.count) check_rest(fields, rows, row);
  });
  return row;
}

void Staging::check_rest(VALUE fields, const GivenRows& rows, long first) {
  Staging scratch(schema_);
  scratch.rows_taken_ = rows_taken_;
  for (long row = first; row < rows.count; scratch.take_batches(false)) {
    row = scratch.add_some(fields, rows, row);
  }
}

GivenRows Staging::given_rows(VALUE rows) {
  if (!RB_TYPE_P(rows, T_ARRAY)) throw Refusal{rb_eTypeError, "expected an Array"};
  const long count = RARRAY_LEN(rows);
  return {protect([&] { return rb_ary_subseq(rows, 0, count); }), false, count};
}

GivenRows Staging::given_columns(VALUE columns) const {
  check_width(columns, "columns");
  long rows = 0;
  for (std::size_t column = 0; column < builders_.size(); ++column) {
    const VALUE values = rb_ary_entry(columns, static_cast<long>(column));
    const std::string place = "column " + quote(schema_.fields[column].name) + ": ";
    if (!RB_TYPE_P(values, T_ARRAY)) {
      throw Refusal{rb_eTypeError, place + "expected an Array, not " + class_name_of(values)};
    }
    if (column == 0) rows = RARRAY_LEN(values);
    if (RARRAY_LEN(values) == rows) continue;
    throw Error(ErrorKind::invalid_argument,
                place + "mismatched length: " + std::to_string(RARRAY_LEN(values)) +
                    " values, where the first column has " + std::to_string(rows));
  }
  return {protect([&] { return rb_ary_dup(columns); }), true, rows};
}

std::vector<Batch> Staging::take_batches(bool all) {
  if (all && rows_built_ != 0) finish_batch();
  bytes_full_ = 0;
  return std::exchange(full_, {});
}

void Staging::finish_batch() {
  Batch batch{.num_rows = std::exchange(rows_built_, 0)};
  for (ArrayBuilder& builder : builders_) batch.columns.push_back(builder.finish());
  full_.push_back(std::move(batch));
  bytes_full_ += std::exchange(bytes_built_, 0);
}

}  // namespace marquet::ruby
