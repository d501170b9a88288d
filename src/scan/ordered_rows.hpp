#pragma once

#include "scan/driver.hpp"

namespace marquet {

// A read with `order_by`.
//
//   tasks -> TopSearch -> Pipeline of the winners' other columns -> Sorter -> rows, and a cursor
//   tasks -------------> Pipeline of the keys and other columns --^
//
// The first way is for a limit whose keys fit the budget. Either way the sorter gets *wide rows*:
// the order's columns, and then those of the read's columns that are not among them.

/// The rows of a run whose query has an `ordering`.
std::unique_ptr<Stage<Batch>> ordered_rows(const RunContext& run);

}  // namespace marquet
