#pragma once

#include <cstddef>
#include <vector>

#include "marquet/batch.hpp"

namespace marquet::writing {

/// Gathers runs of values into one array that shares no memory with them, and has no dictionaries
/// and nothing under its nulls. A short run costs no allocation.
class ArrayCopier {
 public:
  /// `type` must outlive the copier.
  explicit ArrayCopier(const DataType& type);

  /// Makes room for this many strings or binary values.
  void reserve(std::size_t count, std::size_t bytes);

  void append(const Array& array, std::size_t begin, std::size_t end);

  /// Hands the values over, and leaves the copier empty.
  Array finish();

 private:
  void append_valid(const Array& array, std::size_t begin, std::size_t end);
  void append_contents(const Array& array, std::size_t begin, std::size_t end);
  void append_offsets(const Array& array, std::size_t begin, std::size_t end);
  void append_nulls(std::size_t count);
  std::int32_t* extend_offsets(std::size_t count);

  const DataType* type_;
  std::size_t length_ = 0;
  std::size_t null_count_ = 0;
  BufferBuilder validity_;  ///< Kept up only from the first null.
  BufferBuilder offsets_;
  BufferBuilder values_;
  std::vector<ArrayCopier> children_;
};

}  // namespace marquet::writing
