#pragma once

#include <cstddef>

#include "base/bits.hpp"
#include "marquet/batch.hpp"

namespace marquet::writing {

/// Calls `visit(first, end)` for each run of values in `[begin, end)` that are not null.
template <typename Visit>
void for_each_valid_run(const Array& array, std::size_t begin, std::size_t end, Visit&& visit) {
  if (array.null_count == 0) {
    if (begin < end) visit(begin, end);
    return;
  }
  if (array.validity.empty()) return;
  while ((begin = find_bit(array.validity.data(), begin, end, true)) < end) {
    const std::size_t stop = find_bit(array.validity.data(), begin, end, false);
    visit(begin, stop);
    begin = stop;
  }
}

/// Where the bytes or items of the value in `slot` start.
inline std::size_t offset_at(const Array& array, std::size_t slot) noexcept {
  return static_cast<std::size_t>(array.offsets.as<std::int32_t>()[slot]);
}

}  // namespace marquet::writing
