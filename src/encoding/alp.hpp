#pragma once

#include "encoding/decoder.hpp"

namespace marquet {

/// ALP, for a `type` of FLOAT or DOUBLE.
std::unique_ptr<FixedDecoder> make_alp_decoder(ByteSpan bytes, PhysicalType type,
                                               std::size_t max_count);

}  // namespace marquet
