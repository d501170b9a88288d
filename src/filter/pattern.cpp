#include "filter/pattern.hpp"

#include <algorithm>
#include <cstring>

namespace marquet {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

/// Drops the escape character if `rest` starts with it.
bool take_escape(std::string_view& rest, std::string_view escape) {
  if (escape.empty() || !rest.starts_with(escape)) return false;
  rest.remove_prefix(escape.size());
  return true;
}

}  // namespace

std::optional<std::string_view> Pattern::problem_with(const Like& like) {
  const std::string_view escape = like.escape;
  if (escape.empty()) return std::nullopt;
  if (!std::all_of(escape.begin() + 1, escape.end(), continues_character)) {
    return "ESCAPE takes one character";
  }
  for (std::string_view rest = like.pattern; !rest.empty(); rest.remove_prefix(1)) {
    if (take_escape(rest, escape) && rest.empty()) {
      return "the pattern ends with its escape character";
    }
  }
  return std::nullopt;
}

Pattern::Pattern(const Like& like, bool is_text) : segments_{Segment(1)}, is_text_(is_text) {
  for (std::string_view rest = like.pattern; !rest.empty(); rest.remove_prefix(1)) {
    const bool is_escaped = take_escape(rest, like.escape);
    Segment& segment = segments_.back();
    if (rest[0] == '%' && !is_escaped) {
      const bool follows_percent =
          segments_.size() > 1 && is_literal(segment) && segment[0].literal.empty();
      if (!follows_percent) segments_.emplace_back(1);
    } else if (rest[0] == '_' && !is_escaped) {
      ++segment.back().wildcards;
    } else {
      if (segment.back().wildcards != 0) segment.emplace_back();
      segment.back().literal += rest[0];
    }
  }
}

bool Pattern::matches(std::string_view value) const {
  if (!take_front(segments_.front(), value)) return false;
  if (segments_.size() == 1) return value.empty();
  if (!take_back(segments_.back(), value)) return false;
  return std::all_of(segments_.begin() + 1, segments_.end() - 1,
                     [&](const Segment& segment) { return take_next(segment, value); });
}

bool Pattern::is_literal() const { return segments_.size() == 1 && is_literal(segments_[0]); }

bool Pattern::is_prefix_test() const {
  return segments_.size() == 2 && is_literal(segments_[0]) && is_literal(segments_[1]) &&
         segments_[1][0].literal.empty();
}

bool Pattern::is_literal(const Segment& segment) { return segment[0].wildcards == 0; }

std::size_t Pattern::first_character_length(std::string_view value) const {
  std::size_t length = 1;
  while (is_text_ && length < value.size() && continues_character(value[length])) ++length;
  return length;
}

bool Pattern::take_front(const Segment& segment, std::string_view& value) const {
  for (const Piece& piece : segment) {
    if (!value.starts_with(piece.literal)) return false;
    value.remove_prefix(piece.literal.size());
    for (std::size_t left = piece.wildcards; left > 0; --left) {
      if (value.empty()) return false;
      value.remove_prefix(first_character_length(value));
    }
  }
  return true;
}

bool Pattern::take_back(const Segment& segment, std::string_view& value) const {
  for (auto piece = segment.rbegin(); piece != segment.rend(); ++piece) {
    for (std::size_t left = piece->wildcards; left > 0; --left) {
      if (value.empty()) return false;
      while (is_text_ && value.size() > 1 && continues_character(value.back())) {
        value.remove_suffix(1);
      }
      value.remove_suffix(1);
    }
    if (!value.ends_with(piece->literal)) return false;
    value.remove_suffix(piece->literal.size());
  }
  return true;
}

bool Pattern::take_next(const Segment& segment, std::string_view& value) const {
  const std::string& start = segment[0].literal;
  while (!value.empty()) {
    // Unlike std::string_view::find, this is linear whatever the bytes.
    const void* found = memmem(value.data(), value.size(), start.data(), start.size());
    if (found == nullptr) return false;
    value.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(found) - value.data()));
    if (std::string_view rest = value; take_front(segment, rest)) {
      value = rest;
      return true;
    }
    value.remove_prefix(first_character_length(value));
  }
  return false;
}

}  // namespace marquet
