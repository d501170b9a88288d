#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "marquet/text.hpp"

namespace marquet::text {

/// The names that `TextOptions::set` takes.
std::vector<std::string> option_names();

/// Throws for options that contradict each other or are out of range.
void check_options(const TextOptions& options);

}  // namespace marquet::text
