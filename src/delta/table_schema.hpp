#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "delta/actions.hpp"
#include "marquet/dataset.hpp"

namespace marquet::delta {

/// A table's columns, and how its files and its log name them.
struct TableSchema {
  /// Throws `ErrorKind::unsupported`, by name, for a reader version, feature or type that it lacks.
  TableSchema(const Protocol& protocol, const Definition& definition);

  /// What statistics and partition values call a field of `columns`.
  const std::string& physical_name(const Field& field) const;

  /// A file's value of each of the `partitions`.
  std::vector<std::pair<FieldPath, Value>> constants_of(const FileAction& file) const;

  /// Fields have ids only under column mapping.
  Schema columns;
  DatasetOptions options;
  std::vector<std::size_t> partitions;
  std::map<std::int32_t, std::vector<std::string>> physical_names;
};

}  // namespace marquet::delta
