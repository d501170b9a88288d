#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace marquet {

/// Lowers ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right) noexcept;

/// Without ASCII white space at either end.
std::string_view trim(std::string_view text) noexcept;

bool is_ascii(std::string_view text) noexcept;

/// The length of the longest start of `text` that is valid UTF-8.
std::size_t valid_utf8_length(std::string_view text) noexcept;
inline bool is_utf8(std::string_view text) noexcept {
  return valid_utf8_length(text) == text.size();
}

/// ` (did you mean "x"?)` if one of `candidates` is close to `name`, otherwise empty.
std::string suggestion(std::string_view name, std::span<const std::string> candidates);

/// The names, joined by dots.
std::string dotted(std::span<const std::string> path);

/// Such as `1 page` or `2 pages`.
std::string counted(std::uint64_t count, std::string_view noun, std::string_view suffix = "s");

/// Such as `512 B`, `40.2 kB` or `1.3 MB`.
std::string format_bytes(std::uint64_t bytes);

}  // namespace marquet
