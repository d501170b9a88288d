#pragma once

#include <string>
#include <vector>

#include "marquet/storage.hpp"

namespace marquet {

// What a folder holds before a job writes into it. Every function blocks.

inline constexpr std::string_view parquet_ending = ".parquet";

/// The files that a read of the folder would take, and empty ones. With `refuses_tables`, it throws
/// if some are a table's.
std::vector<ObjectInfo> visible_files(Store& store, const std::string& folder, bool refuses_tables);

/// Throws if replacing the Parquet among `files` would leave some that a read takes.
void check_replaceable(const std::vector<ObjectInfo>& files);

}  // namespace marquet
