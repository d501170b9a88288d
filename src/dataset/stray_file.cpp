#include "dataset/stray_file.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/stores.hpp"

namespace marquet {

namespace {

constexpr std::string_view advice_for_strays = "to read only the Parquet files, give";

/// From the name's last dot. Empty if it has none.
std::string_view ending_of(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  return dot == path.npos || path[dot] == '/' ? std::string_view() : path.substr(dot);
}

bool is_ending_of_parquet(std::string_view ending) {
  return std::ranges::any_of(std::array{".parquet", ".parq", ".pq"},
                             [&](const char* known) { return equal_ignoring_case(ending, known); });
}

}  // namespace

Error with_pattern_to_use(const Error& error, std::string_view searched, std::string_view stray,
                          std::span<const std::string_view> paths) {
  if (stray == searched || is_ending_of_parquet(ending_of(stray))) return error;
  const auto data = std::ranges::find_if(paths, is_ending_of_parquet, ending_of);
  if (data == paths.end()) return error;
  const std::optional<std::string> pattern = pattern_for_files_like(*data, searched);
  if (!pattern) return error;
  return {error.kind(), fmt::format("{} ({} '{}')", error.what(), advice_for_strays, *pattern)};
}

bool may_be_text(const Error& error) {
  const std::string_view message = error.what();
  return error.kind() == ErrorKind::corrupt && message.find("not a Parquet file") != message.npos &&
         message.find(advice_for_strays) == message.npos;
}

bool is_note_for_people(std::string_view path) {
  const std::string name = to_lower(path.substr(path.rfind('/') + 1));
  return name.ends_with(".md") ||
         std::ranges::any_of(std::array{"readme", "license"}, [&](const std::string& stem) {
           return name == stem || name == stem + ".txt" || name == stem + ".rst";
         });
}

std::optional<std::string> pattern_for_files_like(std::string_view data,
                                                  std::string_view searched) {
  std::string pattern = shown_name(std::string(searched));
  if (data.starts_with(searched) && !pattern.ends_with('/')) pattern += '/';
  if (pattern.ends_with('/')) pattern += "**";
  if (pattern.ends_with("**")) pattern += "/*";
  if (pattern.ends_with(".*")) pattern.resize(pattern.size() - 2);
  if (!pattern.ends_with('*') || ending_of(data).empty()) return std::nullopt;
  return pattern + printable(ending_of(data));
}

}  // namespace marquet
