#pragma once

#include "marquet/buffer.hpp"

namespace marquet {

/// The default memory resource. Touching fresh pages costs more than decoding into them does, so it
/// keeps freed blocks for reuse: at most 256 MiB, and little more than was ever in use at once.
MemoryResource& block_pool();

}  // namespace marquet
