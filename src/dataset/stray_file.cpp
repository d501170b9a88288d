#include "dataset/stray_file.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/stores.hpp"

namespace marquet {

namespace {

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
  std::string pattern = shown_name(std::string(searched));
  if (stray.starts_with(searched) && !pattern.ends_with('/')) pattern += '/';
  if (pattern.ends_with('/')) pattern += "**";
  if (pattern.ends_with("**")) pattern += "/*";
  if (pattern.ends_with(".*")) pattern.resize(pattern.size() - 2);
  if (!pattern.ends_with('*')) return error;
  return {error.kind(), fmt::format("{} (to read only the Parquet files, give '{}{}')",
                                    error.what(), pattern, ending_of(*data))};
}

}  // namespace marquet
