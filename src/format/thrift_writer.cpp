#include "format/thrift_writer.hpp"

#include "base/fail.hpp"
#include "encoding/varint.hpp"

namespace marquet {

using thrift::Type;

void ThriftWriter::header(int id, Type type) {
  const int delta = id - std::exchange(last_id_, id);
  const bool fits = delta > 0 && delta < 16;
  byte((fits ? static_cast<unsigned>(delta) << 4 : 0) | static_cast<unsigned>(type));
  if (!fits) integer(id);
}

void ThriftWriter::boolean(bool value) {
  byte(static_cast<unsigned>(value ? Type::boolean : Type::boolean_false));
}

void ThriftWriter::integer(std::int64_t value) { append_varint(to_zigzag(value), out_); }

void ThriftWriter::binary(std::string_view value) {
  append_varint(value.size(), out_);
  out_.append(value);
}

void ThriftWriter::list(Type element, std::size_t count) {
  byte((count < 15 ? static_cast<unsigned>(count) << 4 : 0xF0) | static_cast<unsigned>(element));
  if (count >= 15) append_varint(count, out_);
}

void ThriftWriter::boolean(int id, bool value) {
  header(id, value ? Type::boolean : Type::boolean_false);
}

void ThriftWriter::i8(int id, std::int8_t value) {
  header(id, Type::i8);
  out_.append_value(value);
}

void ThriftWriter::i16(int id, std::int16_t value) {
  header(id, Type::i16);
  integer(value);
}

void ThriftWriter::i32(int id, std::int64_t value) {
  if (!std::in_range<std::int32_t>(value)) {
    fail(ErrorKind::limit_exceeded, "a size of {} is more than Parquet can record", value);
  }
  header(id, Type::i32);
  integer(value);
}

void ThriftWriter::i64(int id, std::int64_t value) {
  header(id, Type::i64);
  integer(value);
}

void ThriftWriter::float64(int id, double value) {
  header(id, thrift::Type::float64);
  out_.append_value(value);
}

void ThriftWriter::binary(int id, std::string_view value) {
  header(id, Type::binary);
  binary(value);
}

void ThriftWriter::list(int id, Type element, std::size_t count) {
  header(id, Type::list);
  list(element, count);
}

void ThriftWriter::empty_structure(int id) {
  structure(id, [] {});
}

}  // namespace marquet
