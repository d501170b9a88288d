#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace marquet {

struct Token {
  enum class Kind : std::uint8_t { end, word, quoted_name, string, number, symbol };

  Kind kind = Kind::end;
  std::string_view text;  ///< As written, quotes included.
  std::size_t offset = 0;

  /// Whether this is that keyword, in any letter case, or that symbol.
  bool is(std::string_view spelling) const;

  /// Of a string or quoted name.
  std::string unquoted() const;
};

/// The tokens of a filter, read one at a time. The text must outlive it.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  const Token& peek() const { return next_; }
  Token take();

  /// Takes the next token if it is `spelling`.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);

  /// Throws an error that shows the filter from `offset` on.
  [[noreturn]] void fail_at(std::size_t offset, std::string_view problem) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  Token read(std::size_t offset) const;
  std::size_t quoted_end(std::size_t offset) const;
  std::size_t number_end(std::size_t offset) const;

  std::string_view text_;
  Token next_;
};

bool is_word(std::string_view text);

/// Whether a column of this name must be quoted although it is a word.
bool is_reserved(std::string_view word);

}  // namespace marquet
