#pragma once

#include <vector>

#include "scan/query.hpp"

namespace marquet {

/// The files of a dataset, for an operation that goes through them by itself.
struct ScanTasks {
  std::vector<FileTask> tasks;
  Stats cost;  ///< Of finding them.
};

/// Those that may hold a match of `query.filter`. Blocks.
ScanTasks tasks_of(const Dataset::State& dataset, const TaskQuery& query,
                   std::optional<std::chrono::milliseconds> timeout);

}  // namespace marquet
