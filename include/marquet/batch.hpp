#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "marquet/buffer.hpp"
#include "marquet/schema.hpp"
#include "marquet/value.hpp"

namespace marquet {

/// One column's values in Arrow's memory layout, with the type kept beside it in a `Field`. Bitmaps
/// start at bit 0, buffers are aligned for their values, and offsets are always 32 bits. Copies
/// share their buffers, and any number of threads may read them.
///
/// A function that takes an array with a type, or a batch with a schema, trusts them to agree.
/// `Writer::write` checks.
struct Array {
  std::size_t length = 0;
  std::size_t null_count = 0;

  /// A set bit for each value that is not null. May be empty when none is, or the type is null.
  Buffer validity;

  /// `length + 1` positions in `values` or in the child. The first need not be 0.
  Buffer offsets;

  /// What a null's slot holds is unspecified. A null list or string may have a length.
  Buffer values;
  std::vector<Array> children;

  /// If set, `values` holds 32-bit indices into it, in range wherever they are not null. It has no
  /// nulls itself. Only an array of a dictionary type may have one, and it need not.
  std::shared_ptr<const Array> dictionary;

  /// `row` is not checked, here or in `bytes_at`.
  bool is_null(std::size_t row) const noexcept {
    return null_count != 0 && (validity.empty() || (validity.data()[row / 8] >> row % 8 & 1) == 0);
  }

  /// A string or binary value of an array with no dictionary. It points into `values`.
  std::string_view bytes_at(std::size_t row) const noexcept {
    const auto* at = offsets.as<std::int32_t>() + row;
    return {values.as<char>() + at[0], static_cast<std::size_t>(at[1] - at[0])};
  }

  /// The bytes of the values in reach, children and dictionary included.
  std::size_t byte_size() const noexcept;
};

/// Rows, as an array for each field of a schema.
struct Batch {
  std::size_t num_rows = 0;
  std::vector<Array> columns;
};

/// A stream of batches. One thread at a time.
class BatchReader {
 public:
  virtual ~BatchReader() = default;
  virtual const Schema& schema() const = 0;

  /// The next batch, or nothing at the end. Blocks. A batch may outlive its reader.
  virtual std::optional<Batch> next() = 0;
};

/// A reader of batches that are already in memory.
std::unique_ptr<BatchReader> read_batches(Schema schema, std::vector<Batch> batches);

/// One value of a type that is not nested. Throws for a row past the end.
Value value_at(const Array& array, const DataType& type, std::size_t row);

// What follows throws `ErrorKind::limit_exceeded` if an offset would pass 32 bits, and
// `ErrorKind::invalid_argument` for a row past the end.

/// `length` copies of `value`. Null suits every type, nested ones too.
Array repeat(const Value& value, const DataType& type, std::size_t length);

/// Shares the buffers, except bitmaps that would not start at a byte.
Array slice(const Array& array, const DataType& type, std::size_t offset, std::size_t length);
Batch slice(const Batch& batch, const Schema& schema, std::size_t offset, std::size_t length);

/// The given rows in the order given.
Array take(const Array& array, const DataType& type, std::span<const std::uint32_t> rows);
Batch take(const Batch& batch, const Schema& schema, std::span<const std::uint32_t> rows);

Array concatenate(std::span<const Array> arrays, const DataType& type);
Batch concatenate(std::span<const Batch> batches, const Schema& schema);

/// The same values with no dictionary at any depth. Free when there was none.
Array without_dictionaries(const Array& array, const DataType& type);
Batch without_dictionaries(const Batch& batch, const Schema& schema);

/// The same values as another type. Throws, naming the row, if one would change. Struct fields are
/// matched by name, and those that `from` lacks are null.
Array cast(const Array& array, const DataType& from, const DataType& to);

/// Builds an array a value at a time, for front ends that hold rows. One thread at a time.
class ArrayBuilder {
 public:
  explicit ArrayBuilder(const DataType& type);
  ArrayBuilder(ArrayBuilder&&) noexcept;
  ArrayBuilder& operator=(ArrayBuilder&&) noexcept;
  ~ArrayBuilder();

  const DataType& type() const;
  std::size_t length() const;
  std::size_t byte_size() const;

  void append_null();

  /// Throws, and appends nothing, unless the type holds `value` exactly. Floats are rounded, and
  /// text is parsed for a type that is not text or binary.
  void append(const Value& value);

  /// For text, binary and UUIDs, without the copy into a `Value`. Text must be valid UTF-8.
  void append_bytes(std::string_view bytes);

  /// A nested value is made by appending to the children, then calling `end_nested`. A child
  /// belongs to this builder.
  ArrayBuilder& child(std::size_t index);
  void end_nested();

  /// Drops all after the first `length` values, and the parts of any unfinished one.
  void truncate(std::size_t length);

  /// Hands the values over, and leaves the builder empty.
  Array finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace marquet
