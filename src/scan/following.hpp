#pragma once

#include <memory>

#include "scan/driver.hpp"

namespace marquet {

/// The stages that `make` gives, for a query that has a `Follower`. If they meet a replaced object
/// before their first row, the handle is checked, and they are made again on what it has then.
std::unique_ptr<Stage<Batch>> following(const RunContext& run, Driver<Batch>::MakeStages* make);

}  // namespace marquet
