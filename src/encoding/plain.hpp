#pragma once

#include "encoding/byte_arrays.hpp"
#include "encoding/decoder.hpp"

// PLAIN: values back to back. A boolean takes one bit, and a byte array follows its 4-byte length.
namespace marquet {

std::unique_ptr<FixedDecoder> make_plain_decoder(ByteSpan bytes, std::size_t width);
std::unique_ptr<FixedDecoder> make_plain_boolean_decoder(ByteSpan bytes);
std::unique_ptr<ByteArrayDecoder> make_plain_byte_array_decoder(ByteSpan bytes,
                                                                std::size_t max_count);

void encode_plain(OffsetValues values, BufferBuilder& out);

}  // namespace marquet
