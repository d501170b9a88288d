#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "marquet/value.hpp"

namespace marquet {

// A cursor is a place in an order: the keys of the last row that was given, its file, and its
// number there. Rows that tie lie in the order of their files, so that place holds only while the
// files that gave such rows stay as they are. Otherwise the keys alone do, unless the tie went on.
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

  // A cursor may end before these.
  /// Whether the next row had the same keys.
  bool is_inside_tie = true;

  /// Marks of the last few files that gave a row with these keys.
  std::vector<std::uint32_t> tied_files;

  std::string text() const;

  /// Throws unless `text` is a whole cursor.
  static Cursor parse(std::string_view text);
};

}  // namespace marquet
