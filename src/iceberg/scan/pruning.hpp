#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "marquet/filter.hpp"
#include "marquet/iceberg/manifest.hpp"

namespace marquet::iceberg {

/// What one predicate says of one partition field that is made from its column.
class Projection {
 public:
  Projection(Predicate predicate, const Transform& transform);

  /// False only if no row can match whose partition value is among those that `values` describes.
  bool may_match(const Statistics& values) const;

 private:
  void add_bucket(const Interval& interval, const Transform& transform);
  void add_ordered(const Interval& interval, const Transform& transform);

  Predicate predicate_;
  Transform::Kind kind_;
  std::vector<Interval> intervals_;  // Sorted by both ends, which are included.
  std::vector<Value> wrapped_;
};

/// Rules out the manifests and files of one partition spec. Immutable.
class Pruner {
 public:
  /// The bounds of files that marquet wrote in `data_folder` are trusted further than others'.
  Pruner(const Filter& filter, const Schema& schema, const PartitionSpec& spec,
         std::vector<Field> partition_type, std::string data_folder = {});

  const std::vector<Field>& partition_type() const noexcept { return partition_type_; }

  /// Has `statistics_of` give those of this column too, and returns their place there. Nothing for
  /// a struct, list or map.
  std::optional<std::size_t> add_column(const Schema& schema, const FieldPath& path);

  /// The ids of the columns whose metrics matter.
  std::vector<std::int32_t> column_ids() const;

  /// What can be trusted of those columns. Nothing, for a delete file.
  std::vector<Statistics> statistics_of(const DataFile& file) const;

  bool may_match(const ManifestFile& manifest) const;

  /// `columns` is from `statistics_of` of any pruner with the same schema and `column_ids`.
  bool may_match(std::span<const Value> partition, std::span<const Statistics> columns) const;

 private:
  struct Node {
    Filter::Kind kind = Filter::Kind::always;
    std::optional<Predicate> predicate;
    std::vector<Node> children;
    std::optional<std::size_t> column;
    std::vector<std::pair<std::size_t, Projection>> projections;  ///< By partition field.
  };

  struct MetricsColumn {
    std::int32_t id = 0;
    DataType type;
    bool in_struct = false;
  };

  Node compile(const Filter& filter, const Schema& schema, const PartitionSpec& spec);
  static bool evaluate(const Node& node, std::span<const Statistics> partition,
                       std::span<const Statistics> columns);

  std::vector<Field> partition_type_;
  std::string data_folder_;
  std::vector<MetricsColumn> columns_;
  Node root_;
};

}  // namespace marquet::iceberg
