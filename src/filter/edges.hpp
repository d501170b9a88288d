#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "filter/matcher.hpp"

namespace marquet {

struct ValueSet;

/// A set of ordered keys, as the keys at which belonging changes from the key before.
template <typename Key>
struct Edges {
  std::vector<Key> keys;  ///< Ascending.
  bool starts_inside = false;

  template <typename Probe>
  bool contains(const Probe& probe) const {
    std::size_t passed = 0;
    // The step does not branch, so unpredictable values cost no more.
    for (std::size_t left = keys.size(); left > 0; left /= 2) {
      const std::size_t step = (left + 1) / 2;
      passed += probe < keys[passed + step - 1] ? 0 : step;
    }
    return (passed % 2 == 1) != starts_inside;
  }
};

/// Up to this many edges, comparing whole vectors with each is faster than any search.
inline constexpr std::size_t few_edges = 32;

/// As `Matcher::test`, for signed integers of `width` bytes, which hold each of the edges.
void test_edges(const Edges<std::int64_t>& edges, const std::uint8_t* values, std::size_t width,
                std::size_t count, std::uint8_t* bits);

/// For arrays of any type of `width` bytes, whose bits are read as a signed integer.
std::unique_ptr<const Matcher> make_word_matcher(Edges<std::int64_t> edges, std::size_t width);

/// The bit patterns of the values in `set`, read as signed integers of the type's width. For
/// numbers and times of up to 8 bytes.
Edges<std::int64_t> word_edges(const ValueSet& set, const DataType& type);

}  // namespace marquet
