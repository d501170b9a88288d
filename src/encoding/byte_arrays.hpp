#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/padded_copy.hpp"
#include "encoding/decoder.hpp"

// What the encodings of byte arrays share.
namespace marquet {

inline constexpr std::size_t greatest_offset = INT32_MAX;

/// Makes room for `size` more bytes, or throws `OffsetOverflow`.
inline void reserve_bytes(ByteArrays& out, std::size_t size) {
  if (size > greatest_offset || out.bytes.size() + size > greatest_offset) throw OffsetOverflow();
  out.bytes.reserve(out.bytes.size() + size);
}

/// Adds `count` end offsets for the caller to fill.
inline std::int32_t* extend_offsets(ByteArrays& out, std::size_t count) {
  return reinterpret_cast<std::int32_t*>(out.offsets.extend(count * sizeof(std::int32_t)));
}

inline void append_byte_array(ByteArrays& out, ByteSpan value) {
  if (out.bytes.size() + value.size() > greatest_offset) throw OffsetOverflow();
  out.bytes.append(value);
  out.offsets.append_value(static_cast<std::int32_t>(out.bytes.size()));
}

/// Byte arrays in Arrow's layout, to be encoded. Indexes like a span of `std::string_view`.
struct OffsetValues {
  const std::int32_t* offsets;
  const std::uint8_t* bytes;
  std::size_t count;

  std::size_t size() const noexcept { return count; }
  std::string_view operator[](std::size_t i) const noexcept {
    return as_text({bytes + offsets[i], bytes + offsets[i + 1]});
  }
};

/// Values of one width, to be encoded as byte arrays.
struct FixedValues {
  const std::uint8_t* bytes;
  std::size_t width;
  std::size_t count;

  std::size_t size() const noexcept { return count; }
  std::string_view operator[](std::size_t i) const noexcept {
    return as_text({bytes + i * width, width});
  }
};

}  // namespace marquet
