#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace marquet {

/// A few of a decoder's next values.
struct Picks {
  std::span<const std::uint32_t> places;  ///< Rising, and counted from the next value.
  std::size_t among = 0;                  ///< The values to move past. Every place is below it.
};

}  // namespace marquet
