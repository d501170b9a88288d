#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace marquet {

/// Lowers ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right) noexcept;

/// Without ASCII white space at either end.
std::string_view trim(std::string_view text) noexcept;

bool is_ascii(std::string_view text) noexcept;

/// The length of the longest start of `text` that is valid UTF-8.
std::size_t valid_utf8_length(std::string_view text) noexcept;
bool is_utf8(std::string_view text) noexcept;

/// The bytes in a character of UTF-8 that starts with `lead`.
std::size_t character_length(char lead) noexcept;

/// ` (did you mean "x"?)` if one of `candidates` is close to `name`, otherwise empty.
std::string suggestion(std::string_view name, std::span<const std::string> candidates);

/// The names, joined by dots.
std::string dotted(std::span<const std::string> path);

/// Such as `1 page` or `2 pages`.
std::string counted(std::uint64_t count, std::string_view noun, std::string_view suffix = "s");

/// Such as `512 B`, `40.2 kB` or `1.3 MB`.
std::string format_bytes(std::uint64_t bytes);

/// Every piece, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

/// What is before and after the first `separator`; all is before if there is none.
std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator);

/// Nothing unless all of `text` is decimal digits.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

/// The first of the environment's variables `names` that is not empty.
std::string environment(std::initializer_list<const char*> names);

/// Whether it is in double quotes, with each of those inside doubled.
bool is_one_quoted_name(std::string_view text);

}  // namespace marquet
