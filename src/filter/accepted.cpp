#include "filter/accepted.hpp"

#include <algorithm>
#include <cmath>

#include "arrow/calendar.hpp"
#include "arrow/rounding.hpp"
#include "arrow/value_kinds.hpp"
#include "arrow/value_text.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

/// Text is read as the column's type. Against floats a number in decimal means the nearest one,
/// since that is how floats are shown.
Value read_literal(const Value& given, const DataType& type) {
  const Value literal = plain_literal(given, type);
  std::optional<Value> value = literal;
  if (const auto* text = literal.get<std::string>()) {
    value = parse_like(*text, type);
    if (!value) {
      fail(ErrorKind::invalid_argument, "{} is not a valid {}", quote(*text), to_string(type));
    }
  } else if (type.is_floating() && literal.get<double>() == nullptr) {
    const auto nearest = nearest_float(literal, type.id);
    if (nearest && std::isfinite(*nearest)) value = *nearest;
  }
  if (!is_comparable(is_nan(*value) ? Value(0) : *value, type)) {
    fail(ErrorKind::invalid_argument, "{} cannot be compared with {}{}", to_string(type),
         quote(to_string(literal)), type.is_text() ? " (text goes in single quotes)" : "");
  }
  return std::move(*value);
}

ValueSet values_in(const Interval& interval, const DataType& type) {
  ValueSet set;
  if (auto held = narrowed(interval, type)) set.intervals.push_back(std::move(*held));
  return set;
}

/// All that starts with `prefix`.
Interval starting_with(std::string prefix) {
  Interval interval;
  if (!prefix.empty()) interval.low = Bytes{prefix};
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (!prefix.empty()) {
    prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
    interval.high = Bytes{std::move(prefix)};
    interval.includes_high = false;
  }
  return interval;
}

/// Visits a test.
struct Solver {
  bool outcome;
  const DataType& type;

  Accepted operator()(const ComparedWith& test) const {
    if (test.literal.is_null()) return {};
    const Comparison comparison = test.comparison;
    const bool is_equality = comparison == Comparison::equal || comparison == Comparison::not_equal;
    if (!is_equality && type.id == TypeId::interval) refuse("has no order");

    const Value value = read_literal(test.literal, type);
    Interval interval{.includes_low = comparison != Comparison::greater,
                      .includes_high = comparison != Comparison::less};
    if (comparison != Comparison::less && comparison != Comparison::less_or_equal) {
      interval.low = value;
    }
    if (comparison != Comparison::greater && comparison != Comparison::greater_or_equal) {
      interval.high = value;
    }
    ValueSet set = is_nan(value) ? ValueSet{} : values_in(interval, type);
    return chosen(std::move(set), outcome == (comparison != Comparison::not_equal));
  }

  Accepted operator()(const InList& test) const {
    if (test.literals.empty()) return {outcome ? ValueSet{} : complement({})};
    std::vector<Value> values;
    values.reserve(test.literals.size());
    bool has_null = false;
    for (const Value& literal : test.literals) {
      has_null = has_null || literal.is_null();
      if (literal.is_null()) continue;
      const Value value = read_literal(literal, type);
      if (auto point = narrowed({value, value}, type)) values.push_back(std::move(*point->low));
    }
    if (has_null && !outcome) return {};
    return chosen(ValueSet::of(std::move(values)), outcome);
  }

  Accepted operator()(const Like& test) const {
    if (!type.is_variable_length() && type.id != TypeId::fixed_binary) refuse("has no LIKE");
    Pattern pattern(test, type.is_text());
    const Bytes prefix{pattern.prefix()};
    if (pattern.is_literal()) return chosen(values_in({prefix, prefix}, type), outcome);
    ValueSet with_prefix = values_in(starting_with(prefix.data), type);
    if (pattern.is_prefix_test()) return chosen(std::move(with_prefix), outcome);
    return {outcome ? std::move(with_prefix) : ValueSet{{Interval{}}}, std::move(pattern), outcome};
  }

  Accepted operator()(IsNull /*test*/) const {
    const ValueSet null{.has_null = true};
    return {outcome ? null : complement(null)};
  }

  Accepted operator()(IsNan /*test*/) const {
    if (!is_comparable(0, type)) refuse("has no NaN");
    return chosen({.has_nan = true}, outcome);
  }

  /// `set` if `inside`, and otherwise the rest but null.
  static Accepted chosen(ValueSet set, bool inside) {
    if (inside) return {std::move(set)};
    set.has_null = true;
    return {complement(set)};
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    fail(ErrorKind::invalid_argument, "{} {}", to_string(type), problem);
  }
};

bool is_far(const Value& literal, const DataType& type) {
  if (literal.is_null()) return false;
  const std::optional<Int128> nanos = to_nanoseconds(read_literal(literal, type));
  return nanos && *nanos != static_cast<std::int64_t>(*nanos);
}

bool names_far_time(const ColumnCondition& condition, const DataType& type) {
  if (type.id != TypeId::timestamp || type.unit != TimeUnit::nano) return false;
  if (const auto* test = std::get_if<ComparedWith>(&condition.test))
    return is_far(test->literal, type);
  const auto* list = std::get_if<InList>(&condition.test);
  return list != nullptr && std::ranges::any_of(list->literals, [&](const Value& literal) {
           return is_far(literal, type);
         });
}

/// Text is not taken for a number or a boolean, which a document spells otherwise.
Value if_of_kind(const Value& given, const DataType& type) {
  const Value literal = plain_literal(given, {TypeId::string});
  const auto* text = literal.get<std::string>();
  const bool suits =
      text != nullptr
          ? type.id > TypeId::decimal && parse_like(*text, type).has_value()
          : !literal.is_null() && is_comparable(is_nan(literal) ? Value(0) : literal, type);
  return suits ? literal : Value();
}

}  // namespace

Value plain_literal(const Value& literal, const DataType& type) {
  if (const auto* bytes = literal.get<Bytes>(); bytes != nullptr && bytes->is_uuid) {
    return type.is_text() ? Value(to_string(literal, {.id = TypeId::uuid}))
                          : Value(Bytes{bytes->data});
  }
  const auto* at = literal.get<Timestamp>();
  return at != nullptr && at->own_day && type.id == TypeId::date ? Value(*at->own_day) : literal;
}

Accepted values_giving(bool outcome, const ColumnCondition& test, const DataType& type) {
  const Solver solver{outcome, type};
  if (!std::holds_alternative<IsNull>(test.test)) {
    if (type.id == TypeId::null) return {};
    if (type.is_nested()) solver.refuse("can be tested only with IS NULL");
  }
  Accepted accepted = std::visit(solver, test.test);
  if (names_far_time(test, type)) {
    accepted.far = std::make_shared<const Unsolved>(Unsolved{outcome, test});
  }
  return accepted;
}

Accepted values_of_any_type(bool outcome, const ColumnCondition& test) {
  return {.values = {.has_null = values_giving(outcome, test, {TypeId::null}).values.has_null},
          .untyped = std::make_shared<const Unsolved>(Unsolved{outcome, test})};
}

Accepted values_of_type(const Unsolved& untyped, const DataType& type) {
  ColumnCondition condition = untyped.test;
  if (auto* test = std::get_if<ComparedWith>(&condition.test)) {
    test->literal = if_of_kind(test->literal, type);
  } else if (auto* list = std::get_if<InList>(&condition.test)) {
    for (Value& literal : list->literals) literal = if_of_kind(literal, type);
  } else if (std::holds_alternative<Like>(condition.test)
                 ? !type.is_variable_length()
                 : std::holds_alternative<IsNan>(condition.test) && !is_comparable(0, type)) {
    return {};
  }
  return values_giving(untyped.outcome, condition, type);
}

}  // namespace marquet
