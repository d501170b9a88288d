#include "format/thrift_writer.hpp"

#include "base/fail.hpp"

namespace marquet {

using thrift::Type;

void ThriftWriter::varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) byte(static_cast<unsigned>(value & 0x7F) | 0x80);
  byte(static_cast<unsigned>(value));
}

void ThriftWriter::header(int id, Type type) {
  const int delta = id - std::exchange(last_id_, id);
  const bool fits = delta > 0 && delta < 16;
  byte((fits ? static_cast<unsigned>(delta) << 4 : 0) | static_cast<unsigned>(type));
  if (!fits) integer(id);
}

void ThriftWriter::boolean(bool value) {
  byte(static_cast<unsigned>(value ? Type::boolean : Type::boolean_false));
}

void ThriftWriter::integer(std::int64_t value) {
  varint(static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
}

void ThriftWriter::binary(std::string_view value) {
  varint(value.size());
  out_.append(value);
}

void ThriftWriter::list(Type element, std::size_t count) {
  byte((count < 15 ? static_cast<unsigned>(count) << 4 : 0xF0) | static_cast<unsigned>(element));
  if (count >= 15) varint(count);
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
