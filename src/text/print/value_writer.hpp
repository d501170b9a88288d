#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "document/json.hpp"
#include "marquet/batch.hpp"

namespace marquet::text {

// Rows as text. Batches are formatted side by side and written in order. CSV and JSON must read
// back to the same values, and a table for people shows control characters as escapes.

/// Writes the values of arrays that have no dictionaries. One thread at a time.
class ValueWriter {
 public:
  /// A value that is not null, as plain text, or as JSON if it is nested. It lasts until the next
  /// call.
  std::string_view text(const Array& array, const DataType& type, std::size_t row);

  /// What JSON has no form for, such as a date or NaN, becomes a string.
  void append_json(const Array& array, const DataType& type, std::size_t row, BufferBuilder& out);

 private:
  std::string_view scalar_text(const Array& array, const DataType& type, std::size_t row);
  void append_items(const Array& array, const DataType& type, std::size_t row, BufferBuilder& out);
  void append_embedded_json(std::string_view text, BufferBuilder& out);

  BufferBuilder scalar_;
  BufferBuilder nested_;
  std::optional<JsonParser> parser_;
};

}  // namespace marquet::text
