#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "key_index/contents.hpp"
#include "marquet/dataset.hpp"

namespace marquet::key_index {

/// How a dataset finds its columns in its files. A run records which leaf it hashed for a key, and
/// covers a file only while the key still leads to that leaf, with that type.
struct Columns {
  /// Null for a folder that is being indexed, whose files each have the keys by name.
  std::shared_ptr<const Schema> schema;
  DatasetOptions options;

  /// Top-level columns whose values may come from a folder's name in place of the file.
  std::vector<std::size_t> overruled;

  /// Whether the column of the schema at `path` is `key`.
  bool is_key(const FieldPath& path, const Key& key) const;

  /// What an index of `file` would record for the key, or for that column.
  HashedKey find(const Metadata& file, const Key& key) const;
  HashedKey find(const Metadata& file, const FieldPath& path, std::uint64_t seed) const;
};

/// The field of a file's schema that is this leaf. Nothing if it lies in a map.
std::optional<FieldPath> field_of_leaf(const Metadata& file, std::size_t leaf);

}  // namespace marquet::key_index
