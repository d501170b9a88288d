#include "format/thrift_reader.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/bits.hpp"
#include "base/fail.hpp"

namespace marquet {

using thrift::Type;

/// Passes over values. The position is an argument and a result so that it stays in a register.
template <bool Masks>
class ThriftReader::Skipper {
 public:
  using Position = const std::uint8_t*;

  Skipper(const ThriftReader& in, std::uint8_t* mask) : in_(in), end_(in.end_), mask_(mask) {}

  [[gnu::always_inline]] Position field_value(Position at, Type type, int depth) const {
    if (type >= Type::i16 && type <= Type::i64) return integer(at);
    if (type == Type::binary) return binary(at);
    if (type == Type::structure) return structure(at, depth + 1);
    if (type == Type::boolean || type == Type::boolean_false) return at;
    return element(at, type, depth);
  }

 private:
  static constexpr int deepest = 32;

  void need(Position at, std::uint64_t count) const {
    if (count > static_cast<std::size_t>(end_ - at)) in_.reject("is cut short");
  }

  Position payload(Position at, std::uint64_t count) const {
    need(at, count);
    if constexpr (Masks) std::fill_n(mask_ + (at - in_.at_), count, 0);
    return at + count;
  }

  Position integer(Position at) const {
    do {
      need(at, 1);
      if constexpr (Masks) mask_[at - in_.at_] = 0x80;
    } while (*at++ >= 0x80);
    return at;
  }

  std::pair<Position, std::uint64_t> length(Position at) const {
    if (at != end_ && *at < 0x80) return {at + 1, *at};
    ThriftReader reader({at, end_}, in_.what_);
    const std::uint64_t value = reader.long_varint();
    return {reader.at_, value};
  }

  Position binary(Position at) const {
    const auto [start, count] = length(at);
    return payload(start, count);
  }

  Position structure(Position at, int depth) const {
    if (depth > deepest) in_.reject("is nested too deeply");
    for (;;) {
      need(at, 1);
      const std::uint8_t header = *at++;
      const auto type = static_cast<Type>(header & 15);
      if (type == Type::stop) return at;
      if (header < 16) at = integer(at);
      at = field_value(at, type, depth);
    }
  }

  Position list(Position at, int depth) const {
    need(at, 1);
    const std::uint8_t header = *at++;
    std::uint64_t count = header >> 4;
    if (count == 15) std::tie(at, count) = length(at);
    for (; count > 0; --count) at = element(at, static_cast<Type>(header & 15), depth);
    return at;
  }

  Position map(Position at, int depth) const {
    std::uint64_t count = 0;
    std::tie(at, count) = length(at);
    if (count == 0) return at;
    need(at, 1);
    const std::uint8_t types = *at++;
    for (; count > 0; --count) {
      at = element(at, static_cast<Type>(types >> 4), depth);
      at = element(at, static_cast<Type>(types & 15), depth);
    }
    return at;
  }

  /// Every element takes a byte or more, so a count that is too high soon meets the end.
  Position element(Position at, Type type, int depth) const {
    if (depth > deepest) in_.reject("is nested too deeply");
    switch (type) {
      case Type::boolean:
      case Type::boolean_false:
      case Type::i8: return payload(at, 1);
      case Type::i16:
      case Type::i32:
      case Type::i64: return integer(at);
      case Type::float64: return payload(at, 8);
      case Type::uuid: return payload(at, 16);
      case Type::binary: return binary(at);
      case Type::list:
      case Type::set: return list(at, depth + 1);
      case Type::map: return map(at, depth + 1);
      case Type::structure: return structure(at, depth + 1);
      default: in_.reject("has a value of an unknown type");
    }
  }

  const ThriftReader& in_;
  Position end_;
  std::uint8_t* mask_;
};

void ThriftReader::reject(std::string_view problem) const {
  fail(ErrorKind::corrupt, "{} {}", what_, problem);
}

std::uint64_t ThriftReader::long_varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t next = byte();
    value |= (next & 0x7F) << shift;
    if (next < 0x80) return value;
  }
  reject("has a number that is too long");
}

std::int32_t ThriftReader::i32() {
  const std::int64_t value = i64();
  if (!std::in_range<std::int32_t>(value)) reject("has a number that is out of range");
  return static_cast<std::int32_t>(value);
}

std::size_t ThriftReader::list(Type element) {
  const std::uint8_t header = byte();
  const std::uint64_t count = header >> 4 == 15 ? varint() : header >> 4;
  if (count > rest().size()) reject("is cut short");
  const auto kind = [](Type type) {
    if (type >= Type::i16 && type <= Type::i64) return Type::i64;
    return type == Type::boolean_false ? Type::boolean : type;
  };
  // Some writers give an empty list no type.
  if (count > 0 && kind(static_cast<Type>(header & 15)) != kind(element)) {
    reject("has a list of the wrong type");
  }
  return count;
}

void ThriftReader::skip(const thrift::FieldHeader& field) {
  at_ = Skipper<false>(*this, nullptr).field_value(at_, field.type, 0);
}

void ThriftReader::skip_struct(std::uint8_t* mask) {
  at_ = Skipper<true>(*this, mask).field_value(at_, Type::structure, 0);
}

namespace {

constexpr std::size_t stride = 32;

constexpr std::size_t padded(std::size_t length) { return (length + stride - 1) / stride * stride; }

}  // namespace

bool StructSkimmer::Shape::starts(ByteSpan bytes) const noexcept {
  if (length == 0 || padded(length) > bytes.size()) return false;
  for (std::size_t block = 0; block < length; block += stride) {
    std::uint64_t difference = 0;
    for (std::size_t word = 0; word < stride; word += 8) {
      const std::size_t at = block + word;
      difference |= (load<std::uint64_t>(&bytes[at]) & load<std::uint64_t>(&mask[at])) ^
                    load<std::uint64_t>(&pattern[at]);
    }
    if (difference != 0) return false;
  }
  return true;
}

void StructSkimmer::skip(ThriftReader& in) {
  for (std::size_t tried = 0; tried < shapes_.size(); ++tried) {
    const std::size_t index = (latest_ + tried) % shapes_.size();
    if (shapes_[index].starts(in.rest())) {
      latest_ = index;
      in.take(shapes_[index].length);
      return;
    }
  }
  const std::size_t start = in.position();
  in.skip_struct();
  // Learning costs more than parsing, and is wasted where no two structs are alike.
  constexpr std::size_t misses_per_lesson = 16;
  if (++misses_ % misses_per_lesson == 0) learn(in.since(start));
}

void StructSkimmer::learn(ByteSpan encoded) {
  if (encoded.size() > longest) return;
  latest_ = replaced_++ % shapes_.size();
  Shape& shape = shapes_[latest_];
  shape.length = encoded.size();
  shape.mask.fill(0);
  shape.pattern.fill(0);
  std::fill_n(shape.mask.begin(), shape.length, 0xFF);
  ThriftReader(encoded, "a struct").skip_struct(shape.mask.data());
  for (std::size_t at = 0; at < shape.length; ++at)
    shape.pattern[at] = encoded[at] & shape.mask[at];
}

}  // namespace marquet
