#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "marquet/batch.hpp"
#include "marquet/expression.hpp"

namespace marquet {

/// Values from `low` to `high`. An absent end is unbounded.
struct Interval {
  std::optional<Value> low;
  std::optional<Value> high;
  bool includes_low = true;
  bool includes_high = true;
};

/// The values of one column that make a condition true. Immutable and cheap to copy.
class Predicate {
 public:
  /// The column's place in the schema that the filter was made for. It is never inside a list or
  /// map, and is a struct, list or map only in a test for null, or one that looks inside it.
  ///
  /// A `FileFinder` is never given a test that looks inside a list, map, JSON or variant.
  /// Elsewhere, `matches` and `evaluate` answer for it, and the other methods say that any value
  /// may match.
  const FieldPath& column() const;
  const DataType& type() const;

  bool matches_null() const;
  bool matches_nan() const;

  /// Sorted, disjoint intervals of values of `type()` that hold every other match. They hold more
  /// than the matches only for `LIKE`.
  std::span<const Interval> intervals() const;

  /// All the values that match, if they are a list without null or NaN: what to ask a Bloom filter.
  const std::optional<std::vector<Value>>& points() const;

  bool matches(const Value& value) const;

  /// False only if no value that `statistics` describes can match.
  bool may_match(const Statistics& statistics) const;

  /// True only if every value that `statistics` describes matches.
  bool must_match(const Statistics& statistics) const;

  /// A bit for each value, set where it matches. With a dictionary, each entry is tested once.
  Buffer evaluate(const Array& values) const;

  /// The predicate that picks the same values from a column kept as `stored`, a type that `cast`
  /// widens to `type()`.
  Predicate for_stored_type(const DataType& stored) const;

  // Internal: not part of the interface.
  struct State;
  explicit Predicate(std::shared_ptr<const State> state);
  const State& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// An expression resolved against a schema: predicates under AND and OR, with every NOT folded into
/// them. A row is kept where the tree is true. Immutable.
class Filter {
 public:
  enum class Kind : std::uint8_t { always, never, predicate, all_of, any_of };

  /// Keeps every row.
  Filter() = default;

  /// Throws for an unknown column, or a literal that does not suit its column.
  Filter(const Expression& expression, const Schema& schema);

  Kind kind() const noexcept { return kind_; }
  const Predicate& predicate() const;                             ///< Of `Kind::predicate`.
  std::span<const Filter> children() const { return children_; }  ///< Of `all_of` and `any_of`.

  /// False only if no row can match, given whether each predicate may.
  bool may_match(const std::function<bool(const Predicate&)>& predicate_may_match) const;

 private:
  friend struct FilterBuilder;

  Kind kind_ = Kind::always;
  std::optional<Predicate> predicate_;
  std::vector<Filter> children_;
};

}  // namespace marquet
