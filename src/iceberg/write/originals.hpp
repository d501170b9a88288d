#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "marquet/iceberg/catalog.hpp"

namespace marquet::iceberg {

// The files that a table has registered and not written. They are the user's, even in its data
// folder, and stay so once no snapshot names them. So they are listed in files of the metadata
// folder that are never removed. One that another engine registered is told by its name.

/// Whether no writer of Iceberg tables would give a file this name.
bool has_foreign_name(std::string_view location);

/// Whether it is one of the lists.
bool lists_originals(std::string_view location);

/// Blocks, unless there are none.
void record_originals(const TableVersion& table, std::span<const std::string> locations);

/// Records those that lie where upkeep removes files. Call it before a commit registers them.
void protect_originals(const TableVersion& table, std::vector<std::string> locations);

/// As `canonical_location` spells them. Blocks.
std::set<std::string> recorded_originals(const TableVersion& table);

}  // namespace marquet::iceberg
