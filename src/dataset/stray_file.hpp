#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "marquet/error.hpp"

namespace marquet {

/// `error` says that `stray`, one of the `paths` that listing `searched` found, is not Parquet. If
/// that is a README or the like among Parquet files, this adds the pattern that leaves it out.
Error with_pattern_to_use(const Error& error, std::string_view searched, std::string_view stray,
                          std::span<const std::string_view> paths);

/// Whether what failed so to open is worth trying as text: it is neither damaged Parquet, nor a
/// stray among Parquet files.
bool may_be_text(const Error& error);

/// Whether the name is that of a README or the like, which is never data.
bool is_note_for_people(std::string_view path);

/// The pattern for the files that end as `data` does, among those that listing `searched` finds.
/// Nothing if there is no simple one.
std::optional<std::string> pattern_for_files_like(std::string_view data, std::string_view searched);

}  // namespace marquet
