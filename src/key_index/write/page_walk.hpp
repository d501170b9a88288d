#pragma once

#include <string>
#include <vector>

#include "marquet/file.hpp"

namespace marquet::key_index {

// Finds where a file's pages lie. A sound offset index says so. Without one, a flat chunk of
// several pages is walked from header to header, all chunks side by side. Any other chunk is mapped
// whole: the pages of a list may split a record, and damage is for a read to report.

/// Gives the page map of each leaf. Never blocks.
void map_pages(const File& file, const Call& call, Callback<std::vector<std::string>> done);

}  // namespace marquet::key_index
