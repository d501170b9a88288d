#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "marquet/limits.hpp"
#include "marquet/metadata.hpp"

namespace marquet {

// An outline is what many files have in common: a footer without its row groups, and the little
// that uniting schemas asks of those. With the places of some pages, it stands in for the footer.

/// Whether no row group that `file` describes may have a value in the leaf.
bool holds_only_nulls(const Metadata& file, std::size_t leaf);

/// Whether a leaf of integers is known to have one that a double cannot hold.
bool has_long_integers(const Metadata& file, std::size_t leaf);

struct Outline {
  std::string thrift;  ///< With no rows and no row groups.
  std::string marks;   ///< A byte for each leaf: 1 if it holds only nulls, 2 for long integers.
  bool has_rows = false;
};

Outline outline_of(const Metadata& file);

/// Its Thrift without the key-value metadata either.
std::string bare_outline_of(const Metadata& file);

/// As a file of one row, or of none, that describes no row group.
Metadata parse_outline(const Outline& outline, const Limits& limits,
                       std::optional<TimeUnit> int96_unit);

/// A parsed outline as one of its files, whose row groups have these numbers of rows.
Metadata outlined_file(const Metadata& outline, std::span<const std::int64_t> group_rows,
                       std::uint64_t file_bytes, std::string object_version);

}  // namespace marquet
