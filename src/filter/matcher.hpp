#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/bits.hpp"
#include "marquet/batch.hpp"

namespace marquet {

struct Accepted;

/// Tests the values of arrays of one type. Immutable.
class Matcher {
 public:
  virtual ~Matcher() = default;

  /// Writes a bit for each slot of `values`, null or not, and looks at no dictionary. The bits are
  /// written 64 at a time, so there must be room for a whole number of words.
  virtual void test(const Array& values, std::uint8_t* bits) const = 0;
};

/// The matcher may point into `accepted`.
std::unique_ptr<const Matcher> make_matcher(const Accepted& accepted, const DataType& type);

/// Writes `is_match(row)` for each row, as `Matcher::test` does.
template <typename Test>
void test_each(std::size_t rows, std::uint8_t* bits, const Test& is_match) {
  for (std::size_t first = 0; first < rows; first += 64) {
    const std::size_t count = std::min<std::size_t>(64, rows - first);
    std::uint64_t word = 0;
    for (std::size_t bit = 0; bit < count; ++bit) {
      word |= std::uint64_t{is_match(first + bit)} << bit;
    }
    store(bits + first / 8, word);
  }
}

}  // namespace marquet
