#include "filter/matcher.hpp"

#include <xxhash.h>

#include <cstring>

#include "arrow/int256.hpp"
#include "arrow/value_kinds.hpp"
#include "filter/accepted.hpp"
#include "filter/edges.hpp"
#include "filter/key_set.hpp"

namespace marquet {
namespace {

using MatcherPointer = std::unique_ptr<const Matcher>;

template <typename Test>
class LambdaMatcher final : public Matcher {
 public:
  explicit LambdaMatcher(Test test) : test_(std::move(test)) {}
  void test(const Array& values, std::uint8_t* bits) const override { test_(values, bits); }

 private:
  Test test_;
};

template <typename Test>
MatcherPointer matcher_of(Test test) {
  return std::make_unique<LambdaMatcher<Test>>(std::move(test));
}

MatcherPointer constant_matcher(bool is_match) {
  return matcher_of([is_match](const Array& values, std::uint8_t* bits) {
    std::memset(bits, is_match ? 0xFF : 0, bitmap_bytes(values.length));
  });
}

MatcherPointer boolean_matcher(const ValueSet& set) {
  const auto mask_for = [&](const Value& value) { return set.covers(&value, &value) ? 0xFF : 0; };
  return matcher_of([if_set = mask_for(true), if_clear = mask_for(false)](const Array& values,
                                                                          std::uint8_t* bits) {
    const std::uint8_t* truths = values.values.data();
    for (std::size_t at = 0, size = bitmap_bytes(values.length); at < size; ++at) {
      bits[at] = static_cast<std::uint8_t>((truths[at] & if_set) | (~truths[at] & if_clear));
    }
  });
}

/// Applies `is_match` to each slot, read as a `T`.
template <typename T, typename Test>
void test_slots(const Array& values, std::uint8_t* bits, const Test& is_match) {
  const std::uint8_t* slots = values.values.data();
  test_each(values.length, bits,
            [&](std::size_t row) { return is_match(load<T>(slots + row * sizeof(T))); });
}

template <typename Test>
MatcherPointer each_word(std::size_t width, Test is_match) {
  return matcher_of([width, test = std::move(is_match)](const Array& values, std::uint8_t* bits) {
    switch (width) {
      case 1: return test_slots<std::int8_t>(values, bits, test);
      case 2: return test_slots<std::int16_t>(values, bits, test);
      case 4: return test_slots<std::int32_t>(values, bits, test);
      default: return test_slots<std::int64_t>(values, bits, test);
    }
  });
}

template <typename Test>
MatcherPointer each_string(const DataType& type, Test is_match) {
  return matcher_of([is_variable = type.is_variable_length(), width = type.value_width(),
                     test = std::move(is_match)](const Array& values, std::uint8_t* bits) {
    const char* bytes = values.values.as<char>();
    if (is_variable) {
      test_each(values.length, bits, [&](std::size_t row) { return test(values.bytes_at(row)); });
    } else {
      test_each(values.length, bits, [&](std::size_t row) {
        return test(std::string_view(bytes + row * width, width));
      });
    }
  });
}

std::uint64_t hash_word(std::int64_t word) {
  const UInt128 product = UInt128{static_cast<std::uint64_t>(word)} * 0x9E37'79B9'7F4A'7C15U;
  return static_cast<std::uint64_t>(product ^ product >> 64) * 0x9E37'79B9'7F4A'7C15U;
}

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

/// The integers between each pair of edges, if they are not many more than the edges.
std::optional<std::vector<std::int64_t>> listed_words(const std::vector<std::int64_t>& edges) {
  if (edges.size() % 2 != 0) return std::nullopt;
  std::vector<std::int64_t> words;
  for (std::size_t index = 0; index < edges.size(); index += 2) {
    for (std::int64_t word = edges[index]; word < edges[index + 1]; ++word) {
      if (words.size() == 4 * edges.size()) return std::nullopt;
      words.push_back(word);
    }
  }
  return words;
}

/// `key_at(value, after)` gives the key of `value`, or the least that is greater.
template <typename Key, typename KeyAt>
Edges<Key> edges_of(const ValueSet& set, const KeyAt& key_at) {
  Edges<Key> edges{.starts_inside = !set.intervals.front().low};
  for (const Interval& interval : set.intervals) {
    if (interval.low) edges.keys.push_back(key_at(*interval.low, !interval.includes_low));
    if (interval.high) edges.keys.push_back(key_at(*interval.high, interval.includes_high));
  }
  return edges;
}

struct WideDecimal {
  Int256 words;
  bool operator<(const WideDecimal& other) const { return compare_signed(words, other.words) < 0; }
};

template <typename Key>
MatcherPointer decimal_matcher(const ValueSet& set) {
  const auto key_at = [](const Value& value, bool after) {
    return load<Key>(add(value.get<Decimal>()->words, to_int256(after ? 1 : 0)).data());
  };
  return matcher_of([edges = edges_of<Key>(set, key_at)](const Array& values, std::uint8_t* bits) {
    test_slots<Key>(values, bits, [&](const Key& key) { return edges.contains(key); });
  });
}

/// The strings that a set holds if it is a list, or lacks if it is all but a list.
std::optional<std::vector<std::string_view>> listed_strings(
    const std::vector<Interval>& intervals) {
  const bool is_inverted = !intervals.front().low;
  if (is_inverted && intervals.back().high) return std::nullopt;
  std::vector<std::string_view> strings;
  for (std::size_t index = is_inverted ? 1 : 0; index < intervals.size(); ++index) {
    const std::optional<Value>& end = intervals[is_inverted ? index - 1 : index].high;
    if (intervals[index].low != end) return std::nullopt;
    strings.emplace_back(*bytes_of(*end));
  }
  return strings;
}

MatcherPointer string_matcher(const ValueSet& set, const DataType& type) {
  const auto listed = listed_strings(set.intervals);
  const bool is_inverted = !set.intervals.front().low;
  if (listed && listed->size() == 1 && !listed->front().empty()) {
    return each_string(type, [wanted = listed->front(), is_inverted](std::string_view value) {
      // Strings of one length tend to share their start, so the last byte goes first.
      return (value.size() == wanted.size() && value.back() == wanted.back() && value == wanted) !=
             is_inverted;
    });
  }
  if (listed) {
    return each_string(type,
                       [keys = KeySet<std::string_view, hash_bytes>(*listed), is_inverted](
                           std::string_view value) { return keys.contains(value) != is_inverted; });
  }
  const auto key_at = [](const Value& value, bool after) {
    return *bytes_of(value) + std::string(after ? 1 : 0, '\0');
  };
  return each_string(type, [edges = edges_of<std::string>(set, key_at)](std::string_view value) {
    return edges.contains(value);
  });
}

}  // namespace

MatcherPointer make_word_matcher(Edges<std::int64_t> edges, std::size_t width) {
  if (edges.keys.empty()) return constant_matcher(edges.starts_inside);
  if (edges.keys.size() <= few_edges) {
    return matcher_of([set = std::move(edges), width](const Array& values, std::uint8_t* bits) {
      test_edges(set, values.values.data(), width, values.length, bits);
    });
  }
  if (const auto words = listed_words(edges.keys)) {
    return each_word(
        width, [keys = KeySet<std::int64_t, hash_word>(*words), is_inverted = edges.starts_inside](
                   std::int64_t word) { return keys.contains(word) != is_inverted; });
  }
  return each_word(width,
                   [set = std::move(edges)](std::int64_t word) { return set.contains(word); });
}

MatcherPointer make_matcher(const Accepted& accepted, const DataType& type) {
  const ValueSet& set = accepted.values;
  if (accepted.pattern) {
    return each_string(type,
                       [&pattern = *accepted.pattern, wanted = accepted.wants_match](
                           std::string_view value) { return pattern.matches(value) == wanted; });
  }
  if (!type.is_floating() && (set.intervals.empty() || set.is_unbounded())) {
    return constant_matcher(set.is_unbounded());
  }
  if (type.id == TypeId::boolean) return boolean_matcher(set);
  if (holds_bytes(type)) return string_matcher(set, type);
  if (type.id != TypeId::decimal)
    return make_word_matcher(word_edges(set, type), type.value_width());
  return type.value_width() == sizeof(Int128) ? decimal_matcher<Int128>(set)
                                              : decimal_matcher<WideDecimal>(set);
}

}  // namespace marquet
