#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "encoding/varint.hpp"
#include "format/thrift.hpp"
#include "marquet/buffer.hpp"

namespace marquet {

/// Reads Thrift's compact protocol from borrowed bytes, and throws `ErrorKind::corrupt` rather than
/// pass their end. A struct is read with `for (thrift::FieldHeader field; in.next(field);)`, whose
/// body reads or skips each value.
class ThriftReader {
 public:
  /// `what` names the bytes in errors, and must outlive the reader.
  ThriftReader(ByteSpan bytes, std::string_view what) noexcept
      : begin_(bytes.data()), at_(begin_), end_(begin_ + bytes.size()), what_(what) {}

  std::size_t position() const noexcept { return static_cast<std::size_t>(at_ - begin_); }
  ByteSpan rest() const noexcept { return {at_, end_}; }
  ByteSpan since(std::size_t position) const noexcept { return {begin_ + position, at_}; }

  /// Moves from `field` to the next of its struct. False at the struct's end.
  bool next(thrift::FieldHeader& field) {
    const std::uint8_t header = byte();
    field.type = static_cast<thrift::Type>(header & 15);
    if (field.type == thrift::Type::stop) return false;
    field.id = static_cast<std::int16_t>(header >= 16 ? field.id + (header >> 4) : i64());
    field.truth = field.type == thrift::Type::boolean;
    if (field.type == thrift::Type::boolean_false) field.type = thrift::Type::boolean;
    return true;
  }

  std::uint8_t byte() {
    if (at_ == end_) reject("is cut short");
    return *at_++;
  }
  bool boolean_element() { return byte() == 1; }
  std::int32_t i32();
  std::int64_t i64() { return from_zigzag(varint()); }
  std::string_view binary() { return as_text(take(varint())); }
  ByteSpan take(std::uint64_t count) {
    if (count > rest().size()) reject("is cut short");
    at_ += count;
    return {at_ - count, at_};
  }

  /// One of the format's enumerations, listed or not.
  template <typename Enum>
  Enum code() {
    const std::int32_t value = i32();
    if (value < 0 || value > 255) reject("has a code that is out of range");
    return static_cast<Enum>(value);
  }

  /// The length of a list of `element`, which is at most the number of bytes left.
  std::size_t list(thrift::Type element);

  void skip(const thrift::FieldHeader& field);
  void skip_struct() { skip({.type = thrift::Type::structure}); }

  /// Skips a struct, and clears in `mask` the bits of its bytes that have no bearing on its length.
  void skip_struct(std::uint8_t* mask);

  /// Throws that what is being read `problem`.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  template <bool Masks>
  class Skipper;

  std::uint64_t varint() { return at_ != end_ && *at_ < 0x80 ? *at_++ : long_varint(); }
  std::uint64_t long_varint();

  const std::uint8_t* begin_;
  const std::uint8_t* at_;
  const std::uint8_t* end_;
  std::string_view what_;
};

/// Skips many structs of one type. Neighbours mostly differ only in their values, and not in which
/// fields they have or how long those are. So it remembers a few such shapes, and a struct that has
/// one is passed with a masked comparison instead of being parsed.
class StructSkimmer {
 public:
  void skip(ThriftReader& in);

 private:
  static constexpr std::size_t longest = 512;

  struct Shape {
    std::size_t length = 0;
    std::array<std::uint8_t, longest> mask;
    std::array<std::uint8_t, longest> pattern;

    bool starts(ByteSpan bytes) const noexcept;
  };

  void learn(ByteSpan encoded);

  std::array<Shape, 4> shapes_;
  std::size_t latest_ = 0;
  std::size_t replaced_ = 0;
  std::size_t misses_ = 0;
};

}  // namespace marquet
