#include "filter/tokens.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool starts_word(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return byte >= 0x80 || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

bool continues_word(char character) {
  return starts_word(character) || is_digit(character) || character == '$';
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::size_t symbol_length(std::string_view rest) {
  for (const std::string_view pair : {"<=", ">=", "<>", "!=", "=="}) {
    if (rest.starts_with(pair)) return 2;
  }
  return 1;
}

}  // namespace

bool is_word(std::string_view text) {
  return !text.empty() && starts_word(text[0]) &&
         std::all_of(text.begin(), text.end(), continues_word);
}

bool is_reserved(std::string_view word) {
  constexpr std::array<std::string_view, 6> reserved{"and", "or", "not", "null", "true", "false"};
  return std::any_of(reserved.begin(), reserved.end(),
                     [&](std::string_view keyword) { return equal_ignoring_case(word, keyword); });
}

bool Token::is(std::string_view spelling) const { return equal_ignoring_case(text, spelling); }

std::string Token::unquoted() const {
  std::string contents;
  for (std::size_t at = 1; at + 1 < text.size(); at += text[at] == text[0] ? 2 : 1) {
    contents += text[at];
  }
  return contents;
}

Tokens::Tokens(std::string_view text) : text_(text), next_(read(0)) {}

Token Tokens::take() { return std::exchange(next_, read(next_.offset + next_.text.size())); }

bool Tokens::accept(std::string_view spelling) {
  if (!next_.is(spelling)) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view spelling) {
  if (!accept(spelling))
    fail_expecting(is_word(spelling) ? std::string(spelling) : quote(spelling));
}

void Tokens::fail_at(std::size_t offset, std::string_view problem) const {
  if (offset == text_.size()) fail(ErrorKind::invalid_argument, "filter, at its end: {}", problem);
  constexpr std::size_t shown_bytes = 30;
  std::size_t end = std::min(offset + shown_bytes, text_.size());
  while (end < text_.size() && !starts_character(text_[end])) ++end;
  const std::string shown =
      std::string(text_.substr(offset, end - offset)) + (end < text_.size() ? "..." : "");
  const std::string_view before = text_.substr(0, offset);
  fail(ErrorKind::invalid_argument, "filter, character {}, at {}: {}",
       std::count_if(before.begin(), before.end(), starts_character) + 1, quote(shown), problem);
}

void Tokens::fail_expecting(std::string_view wanted) const {
  fail_at(next_.offset, "expected " + std::string(wanted));
}

Token Tokens::read(std::size_t offset) const {
  offset = std::min(text_.find_first_not_of(" \t\n\v\f\r", offset), text_.size());
  const std::string_view rest = text_.substr(offset);
  const auto token = [&](Token::Kind kind, std::size_t end) {
    return Token{kind, text_.substr(offset, end - offset), offset};
  };
  if (rest.empty()) return token(Token::Kind::end, offset);
  if (rest[0] == '\'') return token(Token::Kind::string, quoted_end(offset));
  if (rest[0] == '"' || rest[0] == '`') return token(Token::Kind::quoted_name, quoted_end(offset));
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return token(Token::Kind::number, number_end(offset));
  }
  if (!starts_word(rest[0])) return token(Token::Kind::symbol, offset + symbol_length(rest));
  const auto length = std::find_if_not(rest.begin(), rest.end(), continues_word) - rest.begin();
  return token(Token::Kind::word, offset + static_cast<std::size_t>(length));
}

std::size_t Tokens::quoted_end(std::size_t offset) const {
  const char mark = text_[offset];
  std::size_t end = offset;
  // A doubled mark reads as one quoted part that ends and another that starts.
  while (end < text_.size() && text_[end] == mark) {
    end = text_.find(mark, end + 1);
    if (end == std::string_view::npos) fail_at(offset, "this quote is never closed");
    ++end;
  }
  return end;
}

/// Letters are taken too, so that `12abc` is refused whole.
std::size_t Tokens::number_end(std::size_t offset) const {
  std::size_t end = offset + 1;
  for (; end < text_.size(); ++end) {
    const char character = text_[end];
    const bool signs_exponent =
        (character == '+' || character == '-') && (text_[end - 1] | 0x20) == 'e';
    if (!continues_word(character) && character != '.' && !signs_exponent) break;
  }
  return end;
}

}  // namespace marquet
