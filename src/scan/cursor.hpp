#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "marquet/value.hpp"

namespace marquet {

// A cursor is a place in an order: the keys of the last row that was given. If the next row had the
// same keys, it also has the last row's file and its number there. So it outlives appends and
// deletes, and rewrites too unless it lies inside a tie.
//
// Its text is base64 in the URL-safe alphabet, with no padding, of a format number, the members
// below as an archive holds them, and the CRC-32 of all that.

struct Cursor {
  struct Tie {
    /// A hash of the file's location and its number of rows.
    std::uint64_t file = 0;
    /// How many files with that hash come before it, as when a list names one twice.
    std::uint64_t repeat = 0;
    std::int64_t row = 0;
  };

  /// A hash of the filter and the order.
  std::uint32_t read = 0;
  std::vector<Value> keys;
  std::optional<Tie> tie;

  std::string text() const;

  /// Throws unless `text` is a whole cursor.
  static Cursor parse(std::string_view text);
};

}  // namespace marquet
