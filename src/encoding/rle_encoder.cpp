#include <algorithm>

#include "base/bits.hpp"
#include "encoding/bit_packing.hpp"
#include "encoding/rle.hpp"
#include "encoding/varint.hpp"

// Bit-packed runs hold whole groups of eight values, so a repeated run can start only where a group
// would. The encoders look for one there, a group at a time.
namespace marquet {
namespace {

void append_packed_header(std::size_t count, BufferBuilder& out) {
  append_varint((count + 7) / 8 << 1 | 1, out);
}

// Without a branch for each value, which few distinct values would often mispredict.
template <typename T>
bool group_equals(const T* group, T value) {
  const std::uint64_t pattern = value * (UINT64_MAX / static_cast<T>(-1));
  std::uint64_t difference = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 8; i += 8 / sizeof(T)) {
    difference |= load<std::uint64_t>(group + i) ^ pattern;
  }
  return difference == 0;
}

template <typename T>
std::size_t end_of_run(std::span<const T> values, std::size_t start) {
  const T value = values[start];
  std::size_t end = start;
  while (end + 8 <= values.size() && group_equals(&values[end], value)) end += 8;
  while (end < values.size() && values[end] == value) ++end;
  return end;
}

template <typename T>
void append_packed_run(std::span<const T> values, unsigned bit_width, BufferBuilder& out) {
  if (values.empty()) return;
  append_packed_header(values.size(), out);
  pack_bits(values, bit_width, out);
}

template <typename T>
void encode(std::span<const T> values, unsigned bit_width, BufferBuilder& out) {
  if (bit_width == 0) return encode_rle_run(0, values.size(), 0, out);
  // A shorter run saves less than its own header and the next one's, and slows readers down.
  const std::size_t shortest_run = 8 * (3 + bitmap_bytes(bit_width)) / bit_width;
  std::size_t written = 0;
  for (std::size_t at = 0; at + 8 <= values.size();) {
    if (!group_equals(&values[at], values[at])) {
      at += 8;
      continue;
    }
    const std::size_t length = end_of_run(values, at) - at;
    if (length < shortest_run) {
      at += length / 8 * 8;
      continue;
    }
    append_packed_run(values.subspan(written, at - written), bit_width, out);
    encode_rle_run(values[at], length, bit_width, out);
    written = at += length;
  }
  const std::span<const T> rest = values.subspan(written);
  if (!rest.empty() && end_of_run(rest, 0) == rest.size()) {
    return encode_rle_run(rest[0], rest.size(), bit_width, out);
  }
  append_packed_run(rest, bit_width, out);
}

void append_packed_bitmap(const std::uint8_t* bitmap, std::size_t begin, std::size_t end,
                          BufferBuilder& out) {
  if (begin == end) return;
  append_packed_header(end - begin, out);
  const std::size_t size = bitmap_bytes(end - begin);
  std::uint8_t* bits = out.extend(size);
  bits[size - 1] = 0;
  copy_bits(bitmap, begin, bits, 0, end - begin);
}

}  // namespace

void encode_rle(std::span<const std::uint32_t> values, unsigned bit_width, BufferBuilder& out) {
  encode(values, bit_width, out);
}

void encode_rle(std::span<const std::uint8_t> values, unsigned bit_width, BufferBuilder& out) {
  encode(values, bit_width, out);
}

void encode_rle_bitmap(const std::uint8_t* bitmap, std::size_t bit_offset, std::size_t count,
                       BufferBuilder& out) {
  // Where runs start is counted from `bit_offset`, so the output is the same at any alignment.
  constexpr std::size_t shortest_run = 64;
  const std::size_t end = bit_offset + count;
  std::size_t written = bit_offset;
  for (std::size_t at = bit_offset; at < end;) {
    const bool value = get_bit(bitmap, at);
    const std::size_t length = find_bit(bitmap, at, end, !value) - at;
    if (length < shortest_run && length != end - written) {
      at += shortest_run;
      continue;
    }
    append_packed_bitmap(bitmap, written, at, out);
    encode_rle_run(value ? 1 : 0, length, 1, out);
    written = at += length;
  }
  append_packed_bitmap(bitmap, written, end, out);
}

void encode_rle_run(std::uint32_t value, std::size_t count, unsigned bit_width,
                    BufferBuilder& out) {
  if (count == 0) return;
  append_varint(count << 1, out);
  store(out.extend(bitmap_bytes(bit_width)), value);
}

}  // namespace marquet
