#pragma once

#include "filter/route.hpp"

namespace marquet {

// Tests inside lists, maps and documents. To all that does not ask for its `inner_test`, such a
// predicate is one of its whole column that any value may pass, so nothing can prune by it wrongly.
//
// NOT ANY(p) is not ANY(NOT p). ANY is true where some item makes p true, and false where the list
// is not null and every item makes p false. So a test says which of the two it wants.

struct InnerTest {
  Route route;
  /// What the values at the route's end must be. In documents it has no type: see
  /// `for_stored_type`.
  Predicate values;
  bool is_any = false;
  /// Whether every item must pass, and not just one.
  bool needs_all = false;
  /// Whether an array or object passes, as for IS NOT NULL.
  bool passes_nested = false;

  /// Whether a row passes only if a leaf of it has a value that passes `values`.
  bool needs_value() const { return !needs_all && !passes_nested && !values.matches_null(); }

  /// As `Predicate::evaluate`, on a column of `type`, which has at least what the route needs.
  Buffer evaluate(const Array& column, const DataType& type) const;
};

/// Where `condition` gives `outcome`. Throws if the test does not suit the route's end.
Predicate inner_predicate(bool outcome, const ColumnCondition& condition, Route route,
                          const Schema& schema);

/// Null for a test of the column's own values.
const InnerTest* inner_test(const Predicate& predicate);

/// What some value of a field must be for a row to match, where the field is one that may be a key:
/// the predicate itself, or that of a list's items. Null if there is none.
const Predicate* test_of_key(const Predicate& predicate);

}  // namespace marquet
