#pragma once

#include <span>
#include <vector>

#include "marquet/file.hpp"
#include "scan/query.hpp"

namespace marquet {

/// A file, and the columns that it gives to a dataset.
struct Member {
  Member(const File* file, const Schema* columns)
      : Member(file->object()->source.get(), &file->metadata(), columns) {}
  Member(const Source* from, const Metadata* footer, const Schema* columns)
      : source(from), metadata(footer), schema(columns) {}

  const Source* source;
  const Metadata* metadata;  ///< Its footer, or the outline of that.
  const Schema* schema;
};

/// Every column of `members`, each of a type that holds all its values. One that has no such type
/// keeps its first, and gets a fatal doubt that names two files that disagree.
std::vector<Field> unite_columns(std::span<const Member> members, std::vector<ColumnDoubt>& doubts);

/// Adds a doubt for each column whose name differs from another's in letter case alone, unless a
/// member has both.
void doubt_spellings(std::span<const Field> columns, std::span<const Member> members,
                     std::vector<ColumnDoubt>& doubts);

}  // namespace marquet
