#include "format/base64.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace marquet {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The value of each character, or -1.
constexpr auto digits = [] {
  std::array<std::int8_t, 256> table{};
  table.fill(-1);
  for (std::size_t value = 0; value < alphabet.size(); ++value) {
    table[static_cast<std::uint8_t>(alphabet[value])] = static_cast<std::int8_t>(value);
  }
  return table;
}();

/// Turns four characters into three bytes. Negative if one is not in the alphabet.
std::int32_t decode_group(const char* in, char* out) {
  const auto digit = [&](int at) -> std::int32_t {
    return digits[static_cast<std::uint8_t>(in[at])];
  };
  const std::int32_t bits = digit(0) << 18 | digit(1) << 12 | digit(2) << 6 | digit(3);
  out[0] = static_cast<char>(bits >> 16);
  out[1] = static_cast<char>(bits >> 8);
  out[2] = static_cast<char>(bits);
  return bits;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t group = 0; group * 3 < bytes.size(); ++group) {
    const std::string_view part = bytes.substr(group * 3, 3);
    std::uint32_t bits = 0;
    for (std::size_t at = 0; at < part.size(); ++at) {
      bits |= std::uint32_t{static_cast<std::uint8_t>(part[at])} << (16 - 8 * at);
    }
    for (std::size_t at = 0; at <= part.size(); ++at) {
      text[group * 4 + at] = alphabet[bits >> (18 - 6 * at) & 63];
    }
  }
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  const std::size_t groups = text.size() / 4;
  std::string bytes((groups + 1) * 3, '\0');
  char* const out = bytes.data();
  std::int32_t seen = 0;
  for (std::size_t group = 0; group < groups; ++group)
    seen |= decode_group(&text[group * 4], out + group * 3);
  std::array<char, 4> last{'A', 'A', 'A', 'A'};
  text.copy(last.data(), last.size(), groups * 4);
  seen |= decode_group(last.data(), out + groups * 3);
  if (seen < 0 || text.size() % 4 == 1) return std::nullopt;
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace marquet
