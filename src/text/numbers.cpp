#include "text/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.hpp"

namespace marquet::text {
namespace {

constexpr int exact_digits = std::numeric_limits<double>::digits10;

// Each is exact where a long double has 64 bits of precision.
constexpr auto powers_of_ten = [] {
  std::array<long double, 28> powers{1};
  for (std::size_t at = 1; at < powers.size(); ++at) powers[at] = powers[at - 1] * 10;
  return powers;
}();

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

void put(Number& number, std::string_view text) {
  std::copy(text.begin(), text.end(), number.characters.begin() + number.length);
  number.length += text.size();
}

/// The mark between thousands that `text` starts with, if any.
std::string_view group_mark(std::string_view text, char decimal_mark) {
  if (text.empty() || text[0] == decimal_mark) return {};
  for (const std::string_view mark : {",", ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"}) {
    if (text.starts_with(mark)) return mark;
  }
  return {};
}

bool take_whole_part(std::string_view& text, char decimal_mark, Number& number) {
  const std::string_view first = take_digits(text);
  put(number, first);
  number.is_code = first.size() > 1 && first[0] == '0';
  const std::string_view mark = group_mark(text, decimal_mark);
  if (mark.empty()) return true;
  if (first.empty() || first.size() > 3 || first[0] == '0') return false;
  int groups = 0;
  for (; take(text, mark); ++groups) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return false;
    put(number, group);
  }
  number.grouped = true;
  number.punctuated = mark == "," || mark == ".";
  number.loosely_grouped = text.empty() && (mark == " " || (mark == "." && groups > 1));
  return true;
}

bool take_exponent(std::string_view& text, Number& number, int& exponent) {
  const std::string_view whole = text;
  if (!take(text, "e") && !take(text, "E")) return true;
  const bool negative = take(text, "-");
  if (!negative) take(text, "+");
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > 4) return false;
  for (const char digit : digits) exponent = exponent * 10 + (digit - '0');
  if (negative) exponent = -exponent;
  put(number, whole.substr(0, whole.size() - text.size()));
  number.is_integer = false;
  return true;
}

/// The digits of `text` before any exponent, from the first that is not zero to the last.
struct Significand {
  explicit Significand(std::string_view text) {
    for (const char character : text) {
      if (character == 'e' || character == 'E') break;
      if (!is_digit(character)) continue;
      if (length == 0 && character == '0') {
        ++leading_zeros;
      } else {
        characters[length++] = character;
      }
    }
    while (length != 0 && characters[length - 1] == '0') --length;
  }
  std::string_view digits() const { return {characters.data(), length}; }

  decltype(Number::characters) characters;
  std::size_t length = 0;
  int leading_zeros = 0;
};

/// Whether `value` is clearly nearer to `digits` over ten to the `scale` than to its neighbours.
bool rounds_to(double value, std::uint64_t digits, std::size_t scale) {
  if (std::numeric_limits<long double>::digits < 64 || scale >= powers_of_ten.size()) return false;
  return digits < 100'000'000'000'000'000 &&
         std::abs(std::abs(value) * powers_of_ten[scale] - digits) < 0.49L;
}

bool prints_as(double value, const Number& number) {
  const Significand written(number.text());
  decltype(Number::characters) printed;
  char* const first = printed.data();
  char* const last = first + printed.size();
  constexpr auto format = std::chars_format::scientific;
  const char* end = std::to_chars(first, last, value, format).ptr;
  if (Significand({first, end}).digits() == written.digits()) return true;
  end = std::to_chars(first, last, value, format, number.digits - 1).ptr;
  return Significand({first, end}).digits() == written.digits();
}

}  // namespace

std::optional<std::int64_t> Number::to_int64() const noexcept {
  std::int64_t value = 0;
  if (!is_integer) return std::nullopt;
  if (std::from_chars(characters.data(), characters.data() + length, value).ec != std::errc{}) {
    return std::nullopt;
  }
  return value;
}

std::optional<double> Number::to_double() const noexcept {
  double value = 0;
  if (digits <= exact_digits + 2 && read_plain_double(text(), '.', value)) return value;
  fast_float::from_chars(characters.data(), characters.data() + length, value);
  if (digits == 0 || (digits <= exact_digits && std::isnormal(value))) return value;
  if (!std::isfinite(value) || !prints_as(value, *this)) return std::nullopt;
  return value;
}

bool scan_number(std::string_view text, char decimal_mark, Number& number) noexcept {
  if (text.empty() || text.size() > number.characters.size() - 16) return false;
  number.length = 0;
  number.punctuated = number.grouped = number.loosely_grouped = false;

  const bool in_brackets = text.starts_with('(') && text.ends_with(')');
  const bool accounting = in_brackets || (text.ends_with('-') && is_digit(text[0]));
  if (accounting) text = text.substr(in_brackets ? 1 : 0, text.size() - (in_brackets ? 2 : 1));
  const bool negative = accounting || take(text, "-") || take(text, "\u2212");
  const bool plus = !negative && take(text, "+");
  if (negative) put(number, "-");

  if (!take_whole_part(text, decimal_mark, number)) return false;
  const int whole = static_cast<int>(number.length) - (negative ? 1 : 0);
  number.is_integer = !take(text, {&decimal_mark, 1});
  const std::string_view fraction = take_digits(text);
  if (whole == 0 && fraction.empty()) return false;
  if (!number.is_integer) number.punctuated = true;
  if (!fraction.empty()) put(number, whole == 0 ? "0." : ".");
  put(number, fraction);
  int exponent = 0;
  if (!take_exponent(text, number, exponent) || !text.empty()) return false;

  const Significand significand(number.text());
  number.digits = static_cast<int>(significand.length);
  number.whole_digits = std::max(whole, 1) - significand.leading_zeros + exponent;
  number.scale = static_cast<int>(fraction.size()) - exponent;
  constexpr int shortest_telephone_number = 7;
  if (number.is_integer && !number.grouped) {
    number.is_code |= accounting || (plus && whole >= shortest_telephone_number);
  }
  if (negative && number.digits == 0) number.is_integer = false;
  return true;
}

std::optional<double> scan_non_finite(std::string_view text) noexcept {
  const bool negative = take(text, "-");
  if (!negative) take(text, "+");
  if (equal_ignoring_case(text, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (!equal_ignoring_case(text, "inf") && !equal_ignoring_case(text, "infinity")) {
    return std::nullopt;
  }
  return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
}

bool read_plain_double(std::string_view text, char decimal_mark, double& value) noexcept {
  const char* const end = text.data() + text.size();
  const bool negative = text.starts_with('-');
  const char* const first = text.data() + (negative ? 1 : 0);
  const char* at = first;
  std::uint64_t digits = 0;
  const auto add_digits = [&] {
    const char* const start = at;
    for (; at != end && is_digit(*at); ++at)
      digits = digits * 10 + static_cast<unsigned>(*at - '0');
    return static_cast<std::size_t>(at - start);
  };
  const std::size_t whole = add_digits();
  std::size_t scale = 0;
  if (at != end && *at == decimal_mark && decimal_mark != 0) {
    ++at;
    scale = add_digits();
  }
  const bool starts_with_zero = whole != 0 && *first == '0';
  const std::size_t count = whole + scale;
  if (at != end || count == 0 || (starts_with_zero && whole > 1)) return false;
  if (count - (starts_with_zero ? 1 : 0) > std::numeric_limits<std::uint64_t>::digits10) {
    return false;
  }

  if (digits < 1'000'000'000'000'000) {
    // Both are exact, so their quotient is correctly rounded.
    value = static_cast<double>(digits) / static_cast<double>(powers_of_ten[scale]);
    if (negative) value = -value;
    return true;
  }
  const fast_float::parse_options options(fast_float::chars_format::fixed, decimal_mark);
  fast_float::from_chars_advanced(text.data(), end, value, options);
  return rounds_to(value, digits, scale);
}

}  // namespace marquet::text
