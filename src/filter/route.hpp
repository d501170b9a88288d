#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arrow/names.hpp"
#include "document/document.hpp"
#include "filter/node.hpp"
#include "marquet/filter.hpp"

namespace marquet {

// Routes: how a filter, a chosen column or a key gets from a row to the values that it names,
// through structs, each item of a list, one value of a map, and at last into JSON or a variant.
// Only the leaves on the route are read. The column is decoded in its own shape with the null type
// in place of the rest, so that one walk serves for a whole column and for what a file was asked
// for.

struct Route {
  /// To the last field, with a list's item as its child 0, and a map's value as child 1 of that.
  FieldPath path;
  /// How much of `path` goes through structs alone.
  std::size_t column_depth = 0;
  std::size_t lists = 0;
  /// What the key must be, for each map on the way.
  std::vector<Predicate> keys;
  /// Set if the last field is read as documents.
  std::optional<DocumentPath> inside;

  FieldPath column() const {
    return {path.begin(), path.begin() + static_cast<std::ptrdiff_t>(column_depth)};
  }
  std::span<const std::size_t> below_column() const {
    return std::span(path).subspan(column_depth);
  }
  bool is_plain() const { return column_depth == path.size() && !inside; }

  /// What must be read of the column, which has this type, for the last field to be `end`.
  DataType needed(DataType column_type, DataType end) const;
  /// What `follow` gives, if `at_end` gives `end`: that, inside each list on the way.
  DataType followed(const DataType& column_type, DataType end) const;

  /// `at_end` gets the last field's values, null where anything between them and a list is.
  using AtEnd = std::function<Array(const Array&, const DataType&)>;
  Array follow(const Array& values, const DataType& column_type, const AtEnd& at_end) const;
};

/// What `condition` tests. A stored field's name wins over a path. Throws if there is no such
/// route.
Route find_route(const Schema& schema, FieldFinder& fields, const ColumnCondition& condition);

/// Likewise for a name in `columns`.
Route find_route(const Schema& schema, FieldFinder& fields, std::string_view name);

/// The route to the values of a key: a field, or each item of the lists that it is or lies in.
/// Throws unless they are single values.
Route find_key(const Schema& schema, std::string_view name);

/// The route to the leaf at `path`, and the name by which `find_key` finds it. Nothing if it lies
/// in a map.
std::optional<Route> route_to_key(const Schema& schema, const FieldPath& path);
std::string name_of_key(const Schema& schema, const FieldPath& path);

}  // namespace marquet
