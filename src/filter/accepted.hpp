#pragma once

#include <memory>
#include <optional>

#include "filter/node.hpp"
#include "filter/pattern.hpp"
#include "filter/value_set.hpp"

namespace marquet {

/// A test that is solved again for the type that values turn out to have.
struct Unsolved {
  bool outcome;
  ColumnCondition test;
};

/// The values of a column that a condition accepts.
struct Accepted {
  ValueSet values;

  /// If set, `values` only encloses what is accepted: that for which `pattern` gives `wants_match`.
  std::optional<Pattern> pattern;
  bool wants_match = true;

  /// Set if the test names a time that nanoseconds cannot hold. Stored values may lie out there
  /// too, as INT96 or in a coarser unit, so `values` decides nothing until they have been seen.
  std::shared_ptr<const Unsolved> far;

  /// Set if the values may be of any type, as in a document. Only `values.has_null` then counts.
  std::shared_ptr<const Unsolved> untyped;
};

/// What a literal that can mean two things means beside a column of `type`: a UUID is its text or
/// its bytes, and a time with `own_day` is that day or its instant.
Value plain_literal(const Value& literal, const DataType& type);

/// The values of `type` for which `test` gives `outcome`. Those for which it is unknown are in
/// neither outcome. Throws if the test does not suit the type.
Accepted values_giving(bool outcome, const ColumnCondition& test, const DataType& type);

/// Where `test` gives `outcome`, among values whose types are not known yet.
Accepted values_of_any_type(bool outcome, const ColumnCondition& test);

/// Those of them that are of `type`. Against a literal of another kind, the test is unknown.
Accepted values_of_type(const Unsolved& untyped, const DataType& type);

}  // namespace marquet
