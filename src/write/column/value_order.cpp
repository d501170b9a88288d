#include "write/column/value_order.hpp"

#include <algorithm>
#include <concepts>
#include <limits>
#include <vector>

#include "arrow/float16.hpp"
#include "base/bits.hpp"
#include "encoding/extremes.hpp"

namespace marquet::writing {
namespace {

struct Float16 {
  std::uint16_t bits;
};

template <typename T>
auto number_at(const std::uint8_t* bytes, std::size_t index) {
  if constexpr (std::is_same_v<T, Float16>) {
    return float16_to_float(load<std::uint16_t>(bytes + index * sizeof(T)));
  } else {
    return load<T>(bytes + index * sizeof(T));
  }
}

template <typename T, typename Number>
std::string stored(Number number) {
  if constexpr (std::is_same_v<T, Float16>) {
    return stored<std::uint16_t>(float16_from_double(number));
  } else {
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }
}

/// Calls `work` with a value of the type that numbers in this order are stored as.
template <typename Work>
auto with_number_type(SortOrder order, std::size_t width, Work work) {
  if (order == SortOrder::floating) {
    return width == 2 ? work(Float16{}) : width == 4 ? work(float{}) : work(double{});
  }
  if (order == SortOrder::signed_integer) {
    return width == 4 ? work(std::int32_t{}) : work(std::int64_t{});
  }
  if (width == 1) return work(std::uint8_t{});
  return width == 4 ? work(std::uint32_t{}) : work(std::uint64_t{});
}

bool is_of_bytes(SortOrder order) {
  return order == SortOrder::unsigned_bytes || order == SortOrder::signed_bytes;
}

template <typename T>
StoredStatistics number_bounds(const PhysicalValues& values) {
  using Number = decltype(number_at<T>(nullptr, 0));
  using Range = std::numeric_limits<Number>;
  // Several running bounds, so that a comparison need not wait for the one before.
  constexpr std::size_t lanes = 4;
  Number low[lanes];
  Number high[lanes];
  std::fill_n(low, lanes, Range::has_infinity ? Range::infinity() : Range::max());
  std::fill_n(high, lanes, Range::has_infinity ? -Range::infinity() : Range::min());
  std::int64_t nans = 0;
  const auto note = [&](std::size_t lane, std::size_t index) {
    const Number number = number_at<T>(values.bytes, index);
    low[lane] = number < low[lane] ? number : low[lane];
    high[lane] = number > high[lane] ? number : high[lane];
    if constexpr (Range::has_quiet_NaN) nans += std::isnan(number) ? 1 : 0;
  };
  std::size_t i = 0;
  for (; i + lanes <= values.count; i += lanes) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < lanes; ++lane) note(lane, i + lane);
  }
  for (; i < values.count; ++i) note(0, i);

  StoredStatistics bounds;
  if constexpr (Range::has_quiet_NaN) bounds.nan_count = nans;
  if (std::cmp_equal(nans, values.count)) return bounds;
  bounds.min = stored<T>(std::min({low[0], low[1], low[2], low[3]}));
  bounds.max = stored<T>(std::max({high[0], high[1], high[2], high[3]}));
  return bounds;
}

template <std::signed_integral T>
StoredStatistics number_bounds(const PhysicalValues& values) {
  if (values.count == 0) return {};
  const auto [least, greatest] = extremes<T>(values.bytes, values.count);
  return {.min = stored<T>(least), .max = stored<T>(greatest)};
}

/// Text in unsigned order, or decimals of one width.
class ByteOrder {
 public:
  explicit ByteOrder(SortOrder order) : flip_(order == SortOrder::signed_bytes ? 0x80 : 0) {}

  /// A number that is lower for a value only if the value is. It settles most comparisons.
  std::uint64_t rank(std::string_view value) const {
    std::uint64_t word = 0;
    if (value.size() >= sizeof word) {
      word = load<std::uint64_t>(value.data());
    } else if (value.size() >= 4) {
      const std::size_t rest = value.size() - 4;
      word = load<std::uint32_t>(value.data()) |
             std::uint64_t{load<std::uint32_t>(value.data() + rest)} << rest * 8;
    } else {
      for (std::size_t i = 0; i < value.size(); ++i) {
        word |= std::uint64_t{static_cast<std::uint8_t>(value[i])} << i * 8;
      }
    }
    return __builtin_bswap64(word ^ flip_);
  }

  bool less(std::string_view left, std::string_view right) const {
    if (flip_ != 0 && left[0] != right[0]) {
      return static_cast<std::int8_t>(left[0]) < static_cast<std::int8_t>(right[0]);
    }
    return left < right;
  }

 private:
  std::uint64_t flip_;
};

/// Of `value_at(0)` to `value_at(count - 1)`.
template <typename ValueAt>
StoredStatistics byte_bounds(std::size_t count, SortOrder sort_order, ValueAt value_at) {
  if (count == 0) return {};
  const ByteOrder order(sort_order);
  std::string_view min = value_at(0);
  std::string_view max = min;
  std::uint64_t min_rank = order.rank(min);
  std::uint64_t max_rank = min_rank;
  for (std::size_t i = 1; i < count; ++i) {
    const std::string_view value = value_at(i);
    const std::uint64_t rank = order.rank(value);
    if (rank <= min_rank && order.less(value, min)) {
      min = value;
      min_rank = rank;
    }
    if (rank >= max_rank && order.less(max, value)) {
      max = value;
      max_rank = rank;
    }
  }
  return {.min = std::string(min), .max = std::string(max)};
}

/// `is_at_most(i, j)` compares two of `count` values.
template <typename IsAtMost>
Direction find_direction(std::size_t count, IsAtMost is_at_most) {
  const auto holds = [&](std::size_t first, std::size_t second) {
    for (std::size_t i = 0; i + 1 < count; ++i) {
      if (!is_at_most(i + first, i + second)) return false;
    }
    return true;
  };
  if (count == 0) return {};
  // The ends tell which direction is possible, so one pass is enough.
  const Direction ends{is_at_most(0, count - 1), is_at_most(count - 1, 0)};
  const bool is_sorted = ends.ascending ? holds(0, 1) : ends.descending && holds(1, 0);
  return is_sorted ? ends : Direction{false, false};
}

}  // namespace

StoredStatistics bounds_of(const PhysicalValues& values, SortOrder order) {
  if (order == SortOrder::none) return {};
  if (is_of_bytes(order)) {
    return byte_bounds(values.count, order, [values](std::size_t i) { return values[i]; });
  }
  return with_number_type(order, values.width,
                          [&]<typename T>(T) { return number_bounds<T>(values); });
}

StoredStatistics bounds_of(const PhysicalValues& values, SortOrder order,
                           const std::uint32_t* indices, std::size_t dictionary_size) {
  if (!is_of_bytes(order) || dictionary_size > 4 * values.count) return bounds_of(values, order);
  // One place of each distinct value, found with no branch to mispredict.
  constexpr std::uint32_t nowhere = UINT32_MAX;
  std::vector<std::uint32_t> places(dictionary_size, nowhere);
  for (std::size_t i = 0; i < values.count; ++i) places[indices[i]] = static_cast<std::uint32_t>(i);
  std::size_t distinct = 0;
  for (const std::uint32_t place : places) {
    places[distinct] = place;
    distinct += place != nowhere ? 1 : 0;
  }
  return byte_bounds(distinct, order, [&](std::size_t i) { return values[places[i]]; });
}

Direction direction_of(const PhysicalValues& values, SortOrder order) {
  if (order == SortOrder::none) return {false, false};
  if (is_of_bytes(order)) {
    return find_direction(values.count,
                          [&, bytes = ByteOrder(order)](std::size_t i, std::size_t j) {
                            return !bytes.less(values[j], values[i]);
                          });
  }
  return with_number_type(order, values.width, [&]<typename T>(T) {
    return find_direction(values.count, [bytes = values.bytes](std::size_t i, std::size_t j) {
      return number_at<T>(bytes, i) <= number_at<T>(bytes, j);
    });
  });
}

}  // namespace marquet::writing
