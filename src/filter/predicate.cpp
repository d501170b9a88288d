#include "filter/predicate.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "arrow/value_kinds.hpp"
#include "base/async/stop_scope.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/process.hpp"
#include "filter/dictionary_matchers.hpp"
#include "filter/inner_test.hpp"
#include "filter/matcher.hpp"

namespace marquet {

struct Predicate::State {
  FieldPath column;
  DataType type;
  Accepted accepted;
  std::optional<std::vector<Value>> points;
  std::unique_ptr<const Matcher> matcher;  ///< It points into `accepted`.
  std::shared_ptr<const InnerTest> inner;  ///< If set, `accepted` is everything.
  mutable DictionaryMatchers dictionaries;

  /// Its forms for other types, which all the files of a type share.
  struct StoredForms {
    std::mutex mutex;
    std::vector<Predicate> known;
  };
  mutable PerProcess<StoredForms> stored_forms;
};

namespace {

std::optional<std::vector<Value>> points_of(const Accepted& accepted, const DataType& type) {
  const ValueSet& set = accepted.values;
  if (set.has_null || set.has_nan || accepted.pattern || accepted.far || accepted.untyped ||
      !std::all_of(set.intervals.begin(), set.intervals.end(), is_point)) {
    return std::nullopt;
  }
  std::vector<Value> points;
  points.reserve(set.intervals.size());
  for (const Interval& interval : set.intervals) {
    if (type.is_floating() && *interval.low == Value(0.0)) {
      // The zeros are equal, but a Bloom filter holds their bits.
      points.insert(points.end(), {-0.0, 0.0});
    } else {
      points.push_back(*interval.low);
    }
  }
  return points;
}

/// What some statistics leave possible.
struct Possible {
  bool null = true;
  bool nan = true;
  bool ordinary = true;  ///< Values that are neither.
  const Value* min = nullptr;
  const Value* max = nullptr;
};

/// A bound that has no order with the set's values, such as NaN, tells nothing.
const Value* usable(const Value& bound, const ValueSet& set) {
  if (set.intervals.empty()) return nullptr;
  const Interval& first = set.intervals.front();
  const std::optional<Value>& sample = first.low ? first.low : first.high;
  return sample && compare(bound, *sample) != std::partial_ordering::unordered ? &bound : nullptr;
}

Possible possible_under(const Statistics& statistics, const DataType& type, const ValueSet& set) {
  if (statistics.value_count == 0) return {false, false, false};
  if (type.id == TypeId::null) return {true, false, false};

  Possible possible{.null = statistics.null_count != 0,
                    .nan = type.is_floating() && statistics.nan_count != 0};
  if (const auto count = statistics.value_count; count > 0) {
    const std::int64_t nulls = std::max<std::int64_t>(statistics.null_count.value_or(0), 0);
    const std::int64_t nans = type.is_floating() ? statistics.nan_count.value_or(0) : 0;
    possible.nan = possible.nan && nulls != *count;
    possible.ordinary = nulls != *count && nans != *count - nulls;
  }
  if (type.id == TypeId::interval || !type.annotation.empty()) return possible;
  if (statistics.min) possible.min = usable(*statistics.min, set);
  if (statistics.max) possible.max = usable(*statistics.max, set);
  if (possible.min != nullptr && possible.max != nullptr &&
      compare(*possible.min, *possible.max) > 0) {
    possible.min = possible.max = nullptr;
  }
  return possible;
}

/// Whether values may lie beyond what the type holds, where the test would look for them.
bool leaves_far_values(const Accepted& accepted, const Statistics& statistics) {
  return accepted.far && !(statistics.min && statistics.max);
}

void apply_validity(const Array& values, bool matches_null, std::uint8_t* bits) {
  const std::size_t size = bitmap_bytes(values.length);
  const std::uint8_t* validity = values.validity.data();
  if (matches_null) {
    for (std::size_t at = 0; at < size; ++at) bits[at] |= static_cast<std::uint8_t>(~validity[at]);
  } else {
    for (std::size_t at = 0; at < size; ++at) bits[at] &= validity[at];
  }
}

Predicate narrowed_to(const Predicate::State& state, const DataType& stored) {
  if (state.inner) return make_predicate(state.column, stored, state.inner);
  if (const auto& untyped = state.accepted.untyped)
    return make_predicate(state.column, stored, values_of_type(*untyped, stored));
  if (const auto& far = state.accepted.far; far && stored.id == TypeId::timestamp) {
    return make_predicate(state.column, stored, values_giving(far->outcome, far->test, stored));
  }
  Accepted accepted = state.accepted;
  ValueSet& set = accepted.values;
  const std::vector<Interval> wide = std::exchange(set.intervals, {});
  if (stored.id == TypeId::null) return make_predicate(state.column, stored, {set});

  for (const Interval& interval : wide) {
    const std::optional<Value>& sample = interval.low ? interval.low : interval.high;
    if (sample && !is_comparable(*sample, stored)) {
      fail(ErrorKind::unsupported, "a filter on {} cannot be applied to a column stored as {}",
           to_string(state.type), to_string(stored));
    }
    if (auto held = narrowed(interval, stored)) set.intervals.push_back(std::move(*held));
  }
  return make_predicate(state.column, stored, std::move(accepted));
}

}  // namespace

Predicate make_predicate(FieldPath column, DataType type, Accepted accepted) {
  auto state = std::make_shared<Predicate::State>();
  state->column = std::move(column);
  state->type = std::move(type);
  state->accepted = std::move(accepted);
  if (!state->type.is_floating()) state->accepted.values.has_nan = false;
  state->points = points_of(state->accepted, state->type);
  state->matcher = make_matcher(state->accepted, state->type);
  return Predicate(std::move(state));
}

Predicate make_predicate(FieldPath column, DataType type, std::shared_ptr<const InnerTest> inner) {
  auto state = std::make_shared<Predicate::State>();
  state->column = std::move(column);
  state->type = std::move(type);
  state->accepted.values = {.intervals = {Interval()}, .has_null = true};
  state->inner = std::move(inner);
  return Predicate(std::move(state));
}

const InnerTest* inner_test(const Predicate& predicate) { return predicate.state().inner.get(); }

Predicate::Predicate(std::shared_ptr<const State> state) : state_(std::move(state)) {}

const FieldPath& Predicate::column() const { return state_->column; }
const DataType& Predicate::type() const { return state_->type; }
bool Predicate::matches_null() const { return state_->accepted.values.has_null; }
bool Predicate::matches_nan() const { return state_->accepted.values.has_nan; }
std::span<const Interval> Predicate::intervals() const { return state_->accepted.values.intervals; }
const std::optional<std::vector<Value>>& Predicate::points() const { return state_->points; }

bool Predicate::matches(const Value& value) const {
  StopScope::check_now_and_then();
  if (state_->inner) return get_bit(evaluate(repeat(value, type(), 1)).data(), 0);
  const Accepted& accepted = state_->accepted;
  if (value.is_null()) return matches_null();
  if (is_nan(value)) return matches_nan();
  if (accepted.pattern) {
    const std::string* bytes = bytes_of(value);
    return bytes != nullptr && accepted.pattern->matches(*bytes) == accepted.wants_match;
  }
  const Value* known = usable(value, accepted.values);
  return accepted.values.covers(known, known);
}

bool Predicate::may_match(const Statistics& statistics) const {
  StopScope::check_now_and_then();
  const ValueSet& set = state_->accepted.values;
  const Possible possible = possible_under(statistics, type(), set);
  if (possible.ordinary && leaves_far_values(state_->accepted, statistics)) return true;
  return (possible.null && set.has_null) || (possible.nan && set.has_nan) ||
         (possible.ordinary && set.overlaps(possible.min, possible.max));
}

bool Predicate::must_match(const Statistics& statistics) const {
  if (state_->inner) return false;
  const ValueSet& set = state_->accepted.values;
  const Possible possible = possible_under(statistics, type(), set);
  if ((possible.null && !set.has_null) || (possible.nan && !set.has_nan)) return false;
  if (!possible.ordinary) return true;
  if (leaves_far_values(state_->accepted, statistics)) return false;
  if (!state_->accepted.pattern) return set.covers(possible.min, possible.max);
  return statistics.min && statistics.min == statistics.max && matches(*statistics.min);
}

Buffer Predicate::evaluate(const Array& values) const {
  StopScope::check();
  if (values.length == 0) return {};
  if (state_->inner) return state_->inner->evaluate(values, type());
  BufferBuilder bits(bitmap_bytes(values.length));
  if (values.null_count == values.length) {
    std::memset(bits.data(), matches_null() ? 0xFF : 0, bits.size());
  } else {
    if (values.dictionary) {
      state_->dictionaries.get(values.dictionary, *state_->matcher)->test(values, bits.data());
    } else {
      state_->matcher->test(values, bits.data());
    }
    if (values.null_count != 0) apply_validity(values, matches_null(), bits.data());
  }
  fill_bits(bits.data(), values.length, 8 * bits.size() - values.length, false);
  return bits.finish();
}

Predicate Predicate::for_stored_type(const DataType& stored) const {
  if (stored == type()) return *this;
  StopScope::check_now_and_then();
  State::StoredForms& forms = state_->stored_forms.get();
  const std::lock_guard lock(forms.mutex);
  const auto known = std::ranges::find(forms.known, stored, &Predicate::type);
  if (known != forms.known.end()) return *known;
  return forms.known.emplace_back(narrowed_to(*state_, stored));
}

}  // namespace marquet
