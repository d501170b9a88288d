#pragma once

#include "filter/accepted.hpp"
#include "marquet/filter.hpp"

namespace marquet {

Predicate make_predicate(FieldPath column, DataType type, Accepted accepted);

struct InnerTest;
Predicate make_predicate(FieldPath column, DataType type, std::shared_ptr<const InnerTest> inner);

// Filters from predicates.
Filter filter_of(Predicate predicate);
Filter both_filters(Filter left, Filter right);

/// Keeps at least the rows that `filter` keeps, with no test inside a list, map or document.
Filter without_inner_tests(const Filter& filter);

}  // namespace marquet
