#pragma once

#include <cstdint>

// The vocabulary of Thrift's compact protocol.
namespace marquet::thrift {

enum class Type : std::uint8_t {
  stop = 0,
  boolean = 1,        ///< In a field's header, also the value true.
  boolean_false = 2,  ///< Only on the wire.
  i8 = 3,
  i16 = 4,
  i32 = 5,
  i64 = 6,
  float64 = 7,
  binary = 8,
  list = 9,
  set = 10,
  map = 11,
  structure = 12,
  uuid = 13,
};

// A field is known by its id and its type together: forks of Parquet have given the same ids to
// fields of other types, and those must be skipped like any unknown field.
constexpr int key(int id, Type type) { return id * 16 + static_cast<int>(type); }
constexpr int boolean(int id) { return key(id, Type::boolean); }
constexpr int i8(int id) { return key(id, Type::i8); }
constexpr int i32(int id) { return key(id, Type::i32); }
constexpr int i64(int id) { return key(id, Type::i64); }
constexpr int binary(int id) { return key(id, Type::binary); }
constexpr int list(int id) { return key(id, Type::list); }
constexpr int structure(int id) { return key(id, Type::structure); }

struct FieldHeader {
  std::int16_t id = 0;
  Type type = Type::stop;
  bool truth = false;  ///< The value of a boolean field.

  int key() const noexcept { return thrift::key(id, type); }
};

}  // namespace marquet::thrift
