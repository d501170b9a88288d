#include "encoding/decoder.hpp"

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/alp.hpp"
#include "encoding/byte_stream_split.hpp"
#include "encoding/delta.hpp"
#include "encoding/delta_byte_array.hpp"
#include "encoding/plain.hpp"
#include "encoding/rle.hpp"

namespace marquet {
namespace {

class RleBooleanDecoder final : public FixedDecoder {
 public:
  explicit RleBooleanDecoder(ByteSpan bytes) : runs_(after_length(bytes), 1) {}

  void read(std::uint8_t* out, std::size_t count) override { runs_.read(out, count); }
  void skip(std::size_t count) override { runs_.skip(count); }

 private:
  static ByteSpan after_length(ByteSpan bytes) {
    if (bytes.empty()) return bytes;  // A page of nulls may have no length.
    if (bytes.size() < 4 || load<std::uint32_t>(bytes.data()) > bytes.size() - 4) {
      fail(ErrorKind::corrupt, "RLE booleans do not fit in their page");
    }
    return bytes.subspan(4, load<std::uint32_t>(bytes.data()));
  }

  RleDecoder runs_;
};

[[noreturn]] void fail_encoding(Encoding encoding, PhysicalType type) {
  if (encoding > Encoding::alp) {
    fail(ErrorKind::unsupported, "encoding {} is not supported", static_cast<int>(encoding));
  }
  fail(ErrorKind::corrupt, "{} values cannot be encoded as {}", to_string(type),
       to_string(encoding));
}

}  // namespace

std::unique_ptr<FixedDecoder> make_fixed_decoder(Encoding encoding, PhysicalType type,
                                                 std::size_t width, ByteSpan bytes,
                                                 std::size_t max_count) {
  if (type == PhysicalType::boolean) {
    if (encoding == Encoding::plain) return make_plain_boolean_decoder(bytes);
    if (encoding == Encoding::rle) return std::make_unique<RleBooleanDecoder>(bytes);
    fail_encoding(encoding, type);
  }
  if (encoding == Encoding::plain) return make_plain_decoder(bytes, width);
  if (encoding == Encoding::byte_stream_split && type != PhysicalType::int96) {
    return make_byte_stream_split_decoder(bytes, width);
  }
  if (encoding == Encoding::alp &&
      (type == PhysicalType::float32 || type == PhysicalType::float64)) {
    return make_alp_decoder(bytes, type, max_count);
  }
  if (encoding == Encoding::delta_binary_packed && type == PhysicalType::int32) {
    return std::make_unique<DeltaDecoder<std::uint32_t>>(bytes, max_count);
  }
  if (encoding == Encoding::delta_binary_packed && type == PhysicalType::int64) {
    return std::make_unique<DeltaDecoder<std::uint64_t>>(bytes, max_count);
  }
  if (encoding == Encoding::delta_byte_array && type == PhysicalType::fixed_len_byte_array) {
    return make_fixed_delta_prefix_decoder(bytes, width, max_count);
  }
  fail_encoding(encoding, type);
}

std::unique_ptr<ByteArrayDecoder> make_byte_array_decoder(Encoding encoding, ByteSpan bytes,
                                                          std::size_t max_count) {
  switch (encoding) {
    case Encoding::plain: return make_plain_byte_array_decoder(bytes, max_count);
    case Encoding::delta_length_byte_array: return make_delta_length_decoder(bytes, max_count);
    case Encoding::delta_byte_array: return make_delta_prefix_decoder(bytes, max_count);
    default: fail_encoding(encoding, PhysicalType::byte_array);
  }
}

}  // namespace marquet
