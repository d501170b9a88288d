#pragma once

#include "encoding/decoder.hpp"

// BYTE_STREAM_SPLIT: the first bytes of all values, then their second bytes, and so on.
namespace marquet {

std::unique_ptr<FixedDecoder> make_byte_stream_split_decoder(ByteSpan bytes, std::size_t width);

void encode_byte_stream_split(const std::uint8_t* values, std::size_t width, std::size_t count,
                              BufferBuilder& out);

}  // namespace marquet
