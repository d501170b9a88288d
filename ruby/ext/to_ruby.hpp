#pragma once

#include <cstddef>
#include <vector>

#include "bridge.hpp"
#include "marquet/batch.hpp"

// Arrays as Ruby's values. None may have a dictionary.
namespace marquet::ruby {

struct Rows {
  std::size_t begin = 0;
  std::size_t end = 0;

  long size() const { return static_cast<long>(end - begin); }
};

/// An Array for each column.
VALUE columns_to_ruby(const Batch& batch, const Schema& schema, Rows rows);

/// A Hash or an Array for each row.
VALUE rows_to_ruby(const Batch& batch, const Schema& schema, Rows rows, bool as_hashes);

/// What `value` would be in a column of `type`.
VALUE to_ruby(const Value& value, const DataType& type);

/// A Hash of each column's type as text, which `schema:` takes.
VALUE to_ruby(const Schema& schema);

}  // namespace marquet::ruby
