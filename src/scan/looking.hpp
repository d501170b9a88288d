#pragma once

#include <memory>

#include "scan/driver.hpp"

namespace marquet {

// A single file may have a shortcut, which takes a request to look for. That is worth it only to a
// lookup that would otherwise search, and must not cost a file without one a round. So the ordinary
// read starts as ever, and the look goes out beside its first requests once its planner has to
// search. Rows are held back until the look has answered. If there is a shortcut, the ordinary read
// is cancelled and another takes its place. Where the answer is near at hand or expected, the
// search waits for it.

/// The pipeline of a run, with that look if it may need one.
std::unique_ptr<Stage<Batch>> pipeline_for(const RunContext& run);

}  // namespace marquet
