#include "arrow/layout.hpp"

#include "base/bits.hpp"
#include "base/fail.hpp"

namespace marquet {

Shape shape_of(const DataType& type) noexcept {
  switch (type.id) {
    case TypeId::null: return Shape::null;
    case TypeId::boolean: return Shape::bits;
    case TypeId::list:
    case TypeId::map: return Shape::list;
    case TypeId::structure: return Shape::structure;
    default: return type.is_variable_length() ? Shape::bytes : Shape::fixed;
  }
}

std::int32_t checked_offset(std::uint64_t offset) {
  if (offset > INT32_MAX) {
    fail(ErrorKind::limit_exceeded, "{} bytes or items do not fit in one array (the limit is {})",
         offset, INT32_MAX);
  }
  return static_cast<std::int32_t>(offset);
}

Reach reach_of(const Array& array) noexcept {
  if (array.length == 0) return {};
  const auto* offsets = array.offsets.as<std::int32_t>();
  return {static_cast<std::size_t>(offsets[0]),
          static_cast<std::size_t>(offsets[array.length] - offsets[0])};
}

Array trimmed_list(const Array& list, const DataType& type) {
  if (list.length == 0) return blanks(type, 0);
  const Reach reach = reach_of(list);
  Array result = list;
  result.children[0] = slice(list.children[0], type.children[0].type, reach.begin, reach.length);
  if (reach.begin == 0) return result;
  BufferBuilder offsets((list.length + 1) * sizeof(std::int32_t));
  const auto* from = list.offsets.as<std::int32_t>();
  auto* to = offsets.as<std::int32_t>();
  for (std::size_t i = 0; i <= list.length; ++i) to[i] = from[i] - from[0];
  result.offsets = offsets.finish();
  return result;
}

Array blanks(const DataType& type, std::size_t length) {
  Array array{.length = length};
  switch (shape_of(type)) {
    case Shape::null: array.null_count = length; break;
    case Shape::bits: array.values = filled_buffer(0, bitmap_bytes(length)); break;
    case Shape::fixed: array.values = filled_buffer(0, length * type.value_width()); break;
    case Shape::list: array.children.push_back(blanks(type.children[0].type, 0)); [[fallthrough]];
    case Shape::bytes: array.offsets = filled_buffer(0, (length + 1) * sizeof(std::int32_t)); break;
    case Shape::structure:
      for (const Field& field : type.children)
        array.children.push_back(placeholders(field, length));
      break;
  }
  return array;
}

Array placeholders(const Field& field, std::size_t length) {
  Array array = blanks(field.type, length);
  // An empty list would break the promise of a fixed size.
  const bool must_be_null = field.type.layout == Layout::fixed_size;
  if ((field.nullable || must_be_null) && field.type.id != TypeId::null) {
    set_validity(array, filled_buffer(0, bitmap_bytes(length)));
  }
  return array;
}

Buffer filled_buffer(std::uint8_t byte, std::size_t size) {
  BufferBuilder buffer;
  buffer.append_repeated(byte, size);
  return buffer.finish();
}

Buffer slice_bits(const Buffer& bitmap, std::size_t offset, std::size_t count) {
  if (count == 0) return {};
  if (offset % 8 == 0) return bitmap.slice(offset / 8, bitmap_bytes(count));
  BufferBuilder copy(bitmap_bytes(count));
  copy.data()[copy.size() - 1] = 0;
  copy_bits(bitmap.data(), offset, copy.data(), 0, count);
  return copy.finish();
}

Buffer pack_flags(const std::uint8_t* flags, std::size_t count) {
  BufferBuilder bitmap(bitmap_bytes(count));
  pack_flags(flags, count, bitmap.data());
  return bitmap.finish();
}

void set_validity(Array& array, Buffer validity) {
  array.null_count = array.length - count_bits(validity.data(), 0, array.length);
  array.validity = array.null_count == 0 ? Buffer{} : std::move(validity);
}

}  // namespace marquet
