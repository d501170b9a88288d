#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "format/thrift.hpp"
#include "marquet/buffer.hpp"

namespace marquet {

/// Appends Thrift's compact protocol. A method with an `id` writes a field of the current struct,
/// and one without writes a bare value: a list's element, or the outermost struct.
class ThriftWriter {
 public:
  explicit ThriftWriter(BufferBuilder& out) noexcept : out_(out) {}

  void boolean(int id, bool value);
  void i8(int id, std::int8_t value);
  void i16(int id, std::int16_t value);
  void i64(int id, std::int64_t value);
  void float64(int id, double value);
  void binary(int id, std::string_view value);

  /// Throws `ErrorKind::limit_exceeded` if `value` needs more than 32 bits.
  void i32(int id, std::int64_t value);

  template <typename Enum>
  void code(int id, Enum value) {
    i32(id, static_cast<std::int64_t>(value));
  }

  /// To be followed by `count` bare values.
  void list(int id, thrift::Type element, std::size_t count);

  /// `fields` writes the struct's fields.
  template <typename Fields>
  void structure(int id, const Fields& fields) {
    header(id, thrift::Type::structure);
    structure(fields);
  }
  void empty_structure(int id);

  /// To be followed by the bare value.
  void header(int id, thrift::Type type);

  void boolean(bool value);
  void integer(std::int64_t value);
  void binary(std::string_view value);
  void list(thrift::Type element, std::size_t count);

  template <typename Fields>
  void structure(const Fields& fields) {
    const int outer = std::exchange(last_id_, 0);
    fields();
    byte(0);
    last_id_ = outer;
  }

  /// A bare value that is already encoded.
  void encoded(ByteSpan value) { out_.append(value); }

 private:
  void byte(unsigned value) { out_.append_value(static_cast<std::uint8_t>(value)); }

  BufferBuilder& out_;
  int last_id_ = 0;
};

}  // namespace marquet
