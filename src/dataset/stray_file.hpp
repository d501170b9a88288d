#pragma once

#include <span>
#include <string_view>

#include "marquet/error.hpp"

namespace marquet {

/// `error` says that `stray`, one of the `paths` that listing `searched` found, is not Parquet. If
/// that is a README or the like among Parquet files, this adds the pattern that leaves it out.
Error with_pattern_to_use(const Error& error, std::string_view searched, std::string_view stray,
                          std::span<const std::string_view> paths);

}  // namespace marquet
