#include <bit>
#include <cmath>
#include <limits>

#include "arrow/calendar.hpp"
#include "arrow/float16.hpp"
#include "filter/edges.hpp"
#include "filter/value_set.hpp"

namespace marquet {
namespace {

/// Builds a set of signed integers by flipping ranges of them. Flips commute and undo each other,
/// so an interval is all from its start on, flipped by all past its end.
class Flips {
 public:
  explicit Flips(std::size_t width) : end_(Int128{1} << (8 * width - 1)) {}

  /// One more than the greatest integer. Its negation is the least.
  Int128 end() const { return end_; }

  void flip(Int128 begin, Int128 end) {
    add_edge(begin);
    add_edge(end);
  }

  Edges<std::int64_t> finish() {
    std::sort(edges_.begin(), edges_.end());
    Edges<std::int64_t> set{.starts_inside = starts_inside_};
    for (const std::int64_t edge : edges_) {
      if (!set.keys.empty() && set.keys.back() == edge) {
        set.keys.pop_back();
      } else {
        set.keys.push_back(edge);
      }
    }
    return set;
  }

 private:
  void add_edge(Int128 edge) {
    if (edge <= -end_) {
      starts_inside_ = !starts_inside_;
    } else if (edge < end_) {
      edges_.push_back(static_cast<std::int64_t>(edge));
    }
  }

  Int128 end_;
  std::vector<std::int64_t> edges_;
  bool starts_inside_ = false;
};

Int128 stored_integer(const Value& value, const DataType& type) {
  if (const auto* integer = value.get<std::int64_t>()) return *integer;
  if (const auto* integer = value.get<std::uint64_t>()) return *integer;
  const std::int64_t step = type.id == TypeId::date ? nanos_per_day : nanos_per_unit(type.unit);
  return to_nanoseconds(value).value_or(0) / step;
}

/// A float's bits without its sign, which rise with its size.
Int128 size_bits(double number, TypeId type) {
  const double size = std::fabs(number);
  if (type == TypeId::float16) return float16_from_double(size);
  if (type == TypeId::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(size));
  return std::bit_cast<std::uint64_t>(size);
}

constexpr double infinity = std::numeric_limits<double>::infinity();

/// As signed integers, the negative floats come first and fall from -0.0; then the rest rise.
void flip_floats_from(double number, bool inclusive, TypeId type, Flips& flips) {
  const Int128 size = size_bits(number, type);
  const Int128 first_nan = size_bits(infinity, type) + 1;
  if (number > 0 || (number == 0 && !inclusive)) {
    flips.flip(size + (inclusive ? 0 : 1), first_nan);
  } else {
    flips.flip(0, first_nan);
    flips.flip(-flips.end(), -flips.end() + size + (inclusive ? 1 : 0));
  }
}

/// Flips the values from `value` up, or all of them if it is absent.
void flip_from(const std::optional<Value>& value, bool inclusive, const DataType& type,
               Flips& flips) {
  if (type.is_floating()) {
    flip_floats_from(value ? *value->get<double>() : -infinity, inclusive || !value, type.id,
                     flips);
    return;
  }
  if (!value) return flips.flip(-flips.end(), flips.end());
  const Int128 first = stored_integer(*value, type) + (inclusive ? 0 : 1);
  flips.flip(first, flips.end());
  // The upper half of the unsigned integers reads as negative.
  if (type.is_unsigned()) flips.flip(first - 2 * flips.end(), 0);
}

}  // namespace

Edges<std::int64_t> word_edges(const ValueSet& set, const DataType& type) {
  Flips flips(type.value_width());
  for (const Interval& interval : set.intervals) {
    flip_from(interval.low, interval.includes_low, type, flips);
    if (interval.high) flip_from(interval.high, !interval.includes_high, type, flips);
  }
  if (set.has_nan) {
    const Int128 first_nan = size_bits(infinity, type.id) + 1;
    flips.flip(first_nan, flips.end());
    flips.flip(-flips.end() + first_nan, 0);
  }
  return flips.finish();
}

}  // namespace marquet
