#pragma once

#include <functional>
#include <span>
#include <vector>

#include "read/decode/levels.hpp"
#include "read/decode/pages.hpp"
#include "read/decode/row_selection.hpp"

namespace marquet {

// From pages to arrays. Decoding is given descriptions of leaves and their pages, and knows of no
// footer and no I/O. A leaf's decoder turns the selected rows into values and levels, and this puts
// leaves together into structs and lists. A page is decompressed when it is decoded. Nothing that a
// page says is trusted: counts and lengths are checked before they are used.

/// How to make one wanted field from one file.
struct FieldPlan {
  enum class Kind : std::uint8_t {
    leaf,
    structure,
    list,
    constant,
    row_number,
    constant_member,  ///< A constant taken out of a struct, and null where `leaf` shows that to be.
    derived,          ///< What `derive` makes of its one child, a value for each of its values.
  };

  Kind kind = Kind::constant;
  DataType type;
  FieldLevels levels;

  /// Of a leaf. For a struct none of whose `children` is read, the leaf that tells its nulls.
  std::optional<std::size_t> leaf;

  /// Whether a leaf's slots count as valid under a null parent, as Arrow wants of a required field.
  bool required = false;

  /// Whether `type` alone says if a timestamp has a zone, as for Iceberg's readers.
  bool takes_wanted_zone = false;

  /// Unless it has `children`, which make it a struct of constants.
  Value constant;
  std::vector<FieldPlan> children;
  std::function<Array(const Array&, const DataType&)> derive;
  /// Of row numbers: that of the file's first row, and what each row adds.
  std::int64_t start = 0;
  std::int64_t step = 1;

  bool reads_file() const { return kind != Kind::constant && kind != Kind::row_number; }
  void add_leaves(std::vector<std::size_t>& leaves) const;
};

/// Whether arrays of one type that is not nested are arrays of the other, as they are.
bool same_storage(const DataType& left, const DataType& right);

/// What decoding some rows of a row group works from.
struct DecodeInput {
  std::span<const LeafPages> leaves;  ///< Sorted by leaf.
  std::int64_t first_row = 0;         ///< Of the row group, in its file.
  bool validate_utf8 = true;
  bool keep_pages = false;

  /// Whether the values are for a predicate, which tests a dictionary's entries once if it gets it.
  bool for_filter = false;

  const LeafPages& pages_of(std::size_t leaf) const;
};

/// The selected rows of one field: one array, or several where one would overflow its offsets.
std::vector<Array> decode_column(const FieldPlan& column, const DecodeInput& input,
                                 const RowSelection& rows);

}  // namespace marquet
