#pragma once

#include "marquet/buffer.hpp"

namespace marquet {

/// The default memory resource. Touching fresh pages costs more than decoding into them does, so it
/// keeps freed blocks for reuse, up to 2 GiB and little more than was ever in use at once. All but
/// 256 MiB of that is the system's to take back when it is short of memory.
MemoryResource& block_pool();

}  // namespace marquet
