#include "key_index/columns.hpp"

#include <algorithm>

#include "read/plan/mapping.hpp"

namespace marquet::key_index {
namespace {

std::optional<FieldPath> path_of(const Schema& schema, const Key& key) {
  Result<Route> route = attempt([&] { return find_key(schema, key.name); });
  return route.ok() ? std::optional(route.value().path) : std::nullopt;
}

HashedKey hashed_at(const Metadata& file, std::size_t leaf, std::uint64_t seed) {
  const std::optional<FieldPath> path = field_of_leaf(file, leaf);
  if (!path) return {{seed}};
  // Any filter can trust a column with no values, whatever type it was given.
  if (holds_only_nulls(file, leaf)) return {{seed}, leaf};
  return {{seed, hashed_type(file.schema().at(*path).type)}, leaf};
}

}  // namespace

bool Columns::is_key(const FieldPath& path, const Key& key) const {
  if (std::ranges::count(overruled, path.front()) != 0) return false;
  return key.field_id ? schema->at(path).field_id == key.field_id : path_of(*schema, key) == path;
}

HashedKey Columns::find(const Metadata& file, const Key& key) const {
  const std::optional<FieldPath> path = path_of(schema ? *schema : file.schema(), key);
  if (!path || (schema && !is_key(*path, key))) return {{key.seed()}};
  if (schema) return find(file, *path, key.seed());

  return hashed_at(file, file.leaves(*path).first, key.seed());
}

HashedKey Columns::find(const Metadata& file, const FieldPath& path, std::uint64_t seed) const {
  // A file that cannot be read this way is left to the ordinary read, which says why.
  Result<std::optional<std::size_t>> leaf =
      attempt([&] { return Mapping(file, *schema, options, {}).leaf_of(path); });
  if (!leaf.ok() || !leaf.value()) return {{seed}};
  return hashed_at(file, *leaf.value(), seed);
}

std::optional<FieldPath> field_of_leaf(const Metadata& file, std::size_t leaf) {
  FieldPath path;
  for (;;) {
    path.push_back(0);
    while (file.leaves(path).second <= leaf) ++path.back();
    const DataType& type = file.schema().at(path).type;
    if (!type.is_nested()) return path;
    if (type.id == TypeId::map) return std::nullopt;
  }
}

}  // namespace marquet::key_index
