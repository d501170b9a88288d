#pragma once

#include <memory>

#include "scan/driver.hpp"

namespace marquet {

/// The batches of a query that has a `shuffle`. It opens every file to plan its share
/// (shuffle_plan.hpp), and then runs one pipeline through the parts of all its pools, so that the
/// next pool is fetched while this one is given out.
std::unique_ptr<Stage<Batch>> shuffled_rows(const RunContext& run);

}  // namespace marquet
