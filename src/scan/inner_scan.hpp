#pragma once

#include "base/async/join.hpp"
#include "marquet/scan.hpp"

namespace marquet {

/// Reads `scan` as a step of `call`, as when a table keeps its log or its deletes in Parquet. `use`
/// gets the batches in order, on the executor, and may throw. The scan has no order and no limit.
void scan_within(const Scan& scan, const Call& call, std::function<void(const Batch&)> use,
                 const Done& done);

}  // namespace marquet
