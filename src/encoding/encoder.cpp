#include "encoding/encoder.hpp"

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/byte_arrays.hpp"
#include "encoding/byte_stream_split.hpp"
#include "encoding/delta.hpp"
#include "encoding/delta_byte_array.hpp"
#include "encoding/plain.hpp"
#include "encoding/rle.hpp"

namespace marquet {
namespace {

[[noreturn]] void fail_encoding(Encoding encoding, std::string_view values) {
  fail(ErrorKind::invalid_argument, "{} cannot be encoded as {}", values, to_string(encoding));
}

}  // namespace

void encode_fixed(Encoding encoding, const std::uint8_t* values, std::size_t width,
                  std::size_t count, BufferBuilder& out) {
  switch (encoding) {
    case Encoding::plain: return out.append({values, count * width});
    case Encoding::byte_stream_split: return encode_byte_stream_split(values, width, count, out);
    case Encoding::delta_byte_array:
      return encode_delta_prefixes(FixedValues{values, width, count}, out);
    case Encoding::delta_binary_packed:
      if (width == 4) return encode_delta<std::uint32_t>(values, count, out);
      if (width == 8) return encode_delta<std::uint64_t>(values, count, out);
      [[fallthrough]];
    default: fail_encoding(encoding, "these fixed-width values");
  }
}

void encode_booleans(Encoding encoding, const std::uint8_t* bitmap, std::size_t bit_offset,
                     std::size_t count, BufferBuilder& out) {
  const std::size_t start = out.size();
  if (encoding == Encoding::plain) {
    out.append_repeated(0, bitmap_bytes(count));
    copy_bits(bitmap, bit_offset, out.data() + start, 0, count);
  } else if (encoding == Encoding::rle) {
    out.extend(4);
    encode_rle_bitmap(bitmap, bit_offset, count, out);
    store(out.data() + start, static_cast<std::uint32_t>(out.size() - start - 4));
  } else {
    fail_encoding(encoding, "booleans");
  }
}

void encode_byte_arrays(Encoding encoding, const std::int32_t* offsets, const std::uint8_t* bytes,
                        std::size_t count, BufferBuilder& out) {
  const OffsetValues values{offsets, bytes, count};
  switch (encoding) {
    case Encoding::plain: return encode_plain(values, out);
    case Encoding::delta_length_byte_array: return encode_delta_lengths(values, out);
    case Encoding::delta_byte_array: return encode_delta_prefixes(values, out);
    default: fail_encoding(encoding, "byte arrays");
  }
}

}  // namespace marquet
