#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "filter/route.hpp"
#include "format/keys/footer_keys.hpp"
#include "marquet/dataset.hpp"
#include "read/decode/column_decoder.hpp"

namespace marquet {

/// Finds the fields of a wanted schema in one file: by name or field id, with a cast, or as a
/// constant. It borrows its arguments.
///
/// A struct that the file lacks is present if it has the constant `true` or a constant below it,
/// unless its own is null. A constant never shows where a struct above it is null.
class Mapping {
 public:
  /// For a file read in its own schema.
  explicit Mapping(const Metadata& file);

  /// `constants` serve for what the file lacks, and with `constants_win` for what it has too.
  Mapping(const Metadata& file, const Schema& wanted, const DatasetOptions& options,
          std::span<const std::pair<FieldPath, Value>> constants, bool constants_win = false);

  /// The field at `path` of the wanted schema, as `type`. That differs from the field's own at most
  /// in how Arrow lays it out, in variants that are decoded, and in the null type for what is not
  /// read.
  FieldPlan column(const FieldPath& path, const DataType& type) const;

  /// The same field for a filter: a leaf as the file stores it, or a nested field's nulls.
  FieldPlan filter_column(const FieldPath& path) const;

  /// The values at the end of `route`, as `type`, which is what `Route::followed` gives.
  FieldPlan picked(const std::shared_ptr<const Route>& route, const DataType& type) const;

  /// What a test on those values needs of their column. A variant is as this file shreds it.
  FieldPlan filter_column(const Route& route, bool through_arrays) const;

  /// The leaf that holds the values of the field at `path`, which may lie in lists.
  std::optional<std::size_t> leaf_of(const FieldPath& path) const;

  const Metadata& file() const noexcept { return file_; }

 private:
  /// A field of the file.
  struct Place {
    const Field* field = nullptr;
    FieldPath path;
    FieldLevels levels;
    std::size_t first_leaf = 0;
    bool is_map_entry = false;
  };

  /// What is wanted of the variant at the end of a route.
  struct Inside {
    const DocumentPath& path;
    bool through_arrays = false;
  };

  /// The positions of a struct's fields, by their names in lower case and by their ids.
  struct Directory {
    std::unordered_multimap<std::string, std::size_t> by_name;
    std::unordered_multimap<std::int32_t, std::size_t> by_id;
  };

  FieldPlan column(const FieldPath& path, const DataType& type, const Inside* inside) const;
  FieldPlan along(const Route& route, const DataType& end, bool through_arrays) const;
  FieldPlan stored_variant(const Place& place, const Inside& inside) const;
  bool is_as_good_as_null(const Place& place, const DataType& wanted) const;
  std::optional<Place> locate(const FieldPath& path) const;
  std::optional<Place> child_of(const std::optional<Place>& parent, const Field& wanted,
                                std::size_t position) const;
  std::optional<std::size_t> match(const std::vector<Field>& stored, const Field& wanted,
                                   std::size_t position) const;
  std::vector<std::size_t> candidates(const std::vector<Field>& stored, const Field& wanted) const;
  FieldPlan plan(const std::optional<Place>& place, const Field& wanted, const DataType& type,
                 FieldPath& path, const Inside* inside = nullptr) const;
  FieldPlan missing(const DataType& type, FieldPath& path) const;
  FieldPlan missing_member(const DataType& type, FieldPath path) const;
  bool is_said_to_be_null(const FieldPath& path) const;

  const Metadata& file_;
  const Schema& wanted_;
  const DatasetOptions* options_ = nullptr;
  std::span<const std::pair<FieldPath, Value>> constants_;
  bool constants_win_ = false;

  // Made at first need, so a mapping is for one thread at a time.
  mutable std::map<const std::vector<Field>*, Directory> directories_;
  mutable std::optional<std::vector<RangeIndex>> range_indexes_;
};

}  // namespace marquet
