#pragma once

#include "filter/accepted.hpp"
#include "marquet/filter.hpp"

namespace marquet {

Predicate make_predicate(FieldPath column, DataType type, Accepted accepted);

}  // namespace marquet
