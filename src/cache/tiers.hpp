#pragma once

#include <memory>

#include "cache/disk.hpp"
#include "cache/store.hpp"

namespace marquet {

/// Where a `Cache` keeps things.
struct CacheTiers {
  std::shared_ptr<CacheStore> memory;
  std::shared_ptr<DiskCache> disk;  ///< May be null.
};

}  // namespace marquet
