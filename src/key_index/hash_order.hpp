#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "key_index/hashes.hpp"
#include "sort/sorter.hpp"

namespace marquet::key_index {

// Puts entries in the order of their hashes, ties as they came. Hashes are spread evenly, so the
// sorter need not see each one: entries are dealt into bins by their first bits, and what a bin has
// of some thousands of them goes through the sorter as one row. Bins come back whole and are small
// enough to sort in the CPU's cache. One that is not, as with a heavy key, is dealt by its next
// bits.

/// One thread at a time.
class HashOrder {
 public:
  using Receiver = std::function<void(std::span<const Entry>)>;

  /// All the hashes must share their first `known_bits`.
  HashOrder(std::uint64_t memory_bytes, Runtime runtime, unsigned known_bits = 0);

  void add(std::span<const Entry> entries);

  /// Call it once.
  void finish(const Receiver& receive);

 private:
  class Bins;

  void deal();

  const std::uint64_t memory_bytes_;
  const Runtime runtime_;
  const unsigned known_bits_;
  const std::size_t most_held_;
  std::vector<Entry> undealt_;
  std::optional<Sorter> sorter_;
};

}  // namespace marquet::key_index
