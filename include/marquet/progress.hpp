#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace marquet {

struct Progress {
  std::int64_t rows = 0;

  /// How much of the input has been read, from 0 to 1. Nothing if its size is unknown. It starts
  /// again if the input has to be read again.
  std::optional<double> fraction;
};

/// Called on the caller's thread. It may throw, to stop the work.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace marquet
