#pragma once

#include <optional>
#include <span>
#include <vector>

#include "marquet/filter.hpp"

namespace marquet {

/// Some of the values of one type.
struct ValueSet {
  /// Sorted, none empty, and no two overlapping or touching.
  std::vector<Interval> intervals;
  bool has_null = false;
  bool has_nan = false;

  /// From values in any order, perhaps repeated. None is null or NaN.
  static ValueSet of(std::vector<Value> values);

  /// Whether the intervals reach over all values.
  bool is_unbounded() const;

  /// Whether some of the intervals, or one alone, meet or hold `[low, high]`. Null is no bound.
  bool overlaps(const Value* low, const Value* high) const;
  bool covers(const Value* low, const Value* high) const;
};

bool is_point(const Interval& interval);

ValueSet complement(const ValueSet& set);
ValueSet union_of(std::vector<ValueSet> sets);
ValueSet intersection_of(std::vector<ValueSet> sets);

/// Whether `compare` orders `value` with the values of `type`.
bool is_comparable(const Value& value, const DataType& type);

/// The interval with ends of `type` that holds the same values of `type`. Nothing if there are
/// none. Its ends must be comparable with the type.
std::optional<Interval> narrowed(const Interval& interval, const DataType& type);

}  // namespace marquet
