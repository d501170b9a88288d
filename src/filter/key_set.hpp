#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace marquet {

/// A fixed set of keys, for long `IN` lists. Most buckets are empty, so most misses end at one
/// well-predicted branch. Each bucket is sorted, so keys chosen to collide cost only a logarithm.
/// `hash` must spread its high bits.
template <typename Key, std::uint64_t (*hash)(Key)>
class KeySet {
 public:
  /// `sorted` is not empty.
  explicit KeySet(const std::vector<Key>& sorted)
      : shift_(std::countl_zero(std::uint64_t{sorted.size()} * 8)),
        starts_((std::size_t{1} << (64 - shift_)) + 1),
        keys_(sorted.size()) {
    for (const Key& key : sorted) ++starts_[hash(key) >> shift_];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (auto key = sorted.rbegin(); key != sorted.rend(); ++key) {
      keys_[--starts_[hash(*key) >> shift_]] = *key;
    }
  }

  bool contains(Key key) const {
    const std::size_t bucket = hash(key) >> shift_;
    const Key* first = keys_.data() + starts_[bucket];
    const Key* last = keys_.data() + starts_[bucket + 1];
    return first != last && (*first == key || std::binary_search(first + 1, last, key));
  }

 private:
  int shift_;
  std::vector<std::uint32_t> starts_;
  std::vector<Key> keys_;
};

}  // namespace marquet
