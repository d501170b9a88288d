#pragma once

#include <cstdint>
#include <span>

#include "marquet/buffer.hpp"

namespace marquet {

/// Decodes the elements that follow a Snappy block's length. Returns whether they are well formed
/// and fill `out` exactly. Touches nothing outside either span.
bool decode_snappy_elements(ByteSpan elements, std::span<std::uint8_t> out);

}  // namespace marquet
