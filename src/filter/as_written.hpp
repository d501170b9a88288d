#pragma once

#include "filter/node.hpp"

namespace marquet {

/// `test`, which is `as_written`, with its timestamps as `field` would hold them.
ColumnCondition with_times_of(const Field& field, ColumnCondition test);

}  // namespace marquet
