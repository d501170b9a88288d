#pragma once

#include "encoding/decoder.hpp"

// DELTA_LENGTH_BYTE_ARRAY: all the lengths as deltas, then all the bytes. DELTA_BYTE_ARRAY: the
// length of the prefix that each value shares with the one before, then the rest in that form.
namespace marquet {

std::unique_ptr<ByteArrayDecoder> make_delta_length_decoder(ByteSpan bytes, std::size_t max_count);
std::unique_ptr<ByteArrayDecoder> make_delta_prefix_decoder(ByteSpan bytes, std::size_t max_count);
std::unique_ptr<FixedDecoder> make_fixed_delta_prefix_decoder(ByteSpan bytes, std::size_t width,
                                                              std::size_t max_count);

/// `Values` is a type from byte_arrays.hpp.
template <typename Values>
void encode_delta_lengths(const Values& values, BufferBuilder& out);
template <typename Values>
void encode_delta_prefixes(const Values& values, BufferBuilder& out);

}  // namespace marquet
