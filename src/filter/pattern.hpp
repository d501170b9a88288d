#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "filter/node.hpp"

namespace marquet {

/// A `LIKE` pattern. Matching never backtracks over a `%`.
class Pattern {
 public:
  /// What is wrong with the escape character or its use, if anything.
  static std::optional<std::string_view> problem_with(const Like& like);

  /// `_` stands for one UTF-8 character if `is_text`, and otherwise for one byte.
  Pattern(const Like& like, bool is_text);

  bool matches(std::string_view value) const;

  /// What every match starts with.
  const std::string& prefix() const { return segments_.front().front().literal; }

  /// Whether only the prefix matches.
  bool is_literal() const;

  /// Whether all that starts with the prefix matches.
  bool is_prefix_test() const;

 private:
  /// Some bytes, then so many `_`.
  struct Piece {
    std::string literal;
    std::size_t wildcards = 0;
  };

  /// What lies between two `%`. Never empty.
  using Segment = std::vector<Piece>;

  static bool is_literal(const Segment& segment);
  std::size_t first_character_length(std::string_view value) const;

  // Each drops what it matched from `value`, and `take_next` what came before that.
  bool take_front(const Segment& segment, std::string_view& value) const;
  bool take_back(const Segment& segment, std::string_view& value) const;
  bool take_next(const Segment& segment, std::string_view& value) const;

  std::vector<Segment> segments_;
  bool is_text_;
};

}  // namespace marquet
