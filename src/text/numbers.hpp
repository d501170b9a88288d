#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// Numbers as people and programs write them.
namespace marquet::text {

/// A number rewritten as C would write it, with what its spelling showed.
struct Number {
  std::array<char, 160> characters;
  std::size_t length = 0;

  int digits = 0;        ///< From the first that is not zero to the last that is not.
  int whole_digits = 0;  ///< Before the point, once the exponent is applied.
  int scale = 0;         ///< After it, as written.
  bool is_integer = false;

  /// Spelled like an identifier: `00501`, `+4930123456` or `(12)`.
  bool is_code = false;

  /// Has a point or a comma, so the other decimal mark would not give the same number.
  bool punctuated = false;
  bool grouped = false;

  /// An integer grouped as telephone numbers and IP addresses are too.
  bool loosely_grouped = false;

  std::string_view text() const noexcept { return {characters.data(), length}; }
  std::optional<std::int64_t> to_int64() const noexcept;

  /// Nothing if printing the double would not bring these digits back.
  std::optional<double> to_double() const noexcept;
};

/// Reads `text` with `decimal_mark`, `.` or `,`. Thousands may be grouped by the other one, by
/// spaces or by apostrophes, and a negative number may be in brackets or end with its sign.
bool scan_number(std::string_view text, char decimal_mark, Number& number) noexcept;

/// `nan`, `inf` or `infinity`, in any case and with any sign.
std::optional<double> scan_non_finite(std::string_view text) noexcept;

// The spellings that most cells have. For any other, these return false.

inline bool read_plain_integer(std::string_view text, std::int64_t& value) noexcept {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 18) return false;
  std::uint64_t magnitude = 0;
  for (const char character : text) {
    const auto digit = static_cast<unsigned>(character - '0');
    if (digit > 9) return false;
    magnitude = magnitude * 10 + digit;
  }
  value = static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
  return !(text[0] == '0' && (negative || text.size() > 1));
}

bool read_plain_double(std::string_view text, char decimal_mark, double& value) noexcept;

}  // namespace marquet::text
