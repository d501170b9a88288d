#pragma once

#include <cstdint>

namespace marquet::iceberg {

struct UpkeepOptions {
  bool dry_run = false;
};

struct UpkeepReport {
  std::uint64_t files_removed = 0;
};

}  // namespace marquet::iceberg
