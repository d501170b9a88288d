#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "marquet/batch.hpp"
#include "marquet/filter.hpp"

namespace marquet::key_index {

// From values to hashes of 48 bits. Building and probing both go through `hash_values`, and stored
// runs rest on it, so it never changes.

inline constexpr unsigned hash_bits = 48;

struct Key {
  std::string name;                      ///< As `find_key` takes it.
  std::optional<std::int32_t> field_id;  ///< Of a table's key, which is known by this alone.

  /// What its values are hashed with, and what runs know it by.
  std::uint64_t seed() const;
};

/// A column's type without what only says how Arrow lays it out.
DataType hashed_type(DataType type);

struct Entry {
  std::uint64_t hash = 0;
  std::uint64_t value = 0;
};

/// The hash of each value that is not null, with its row counted from `first_row`.
std::vector<Entry> hash_values(const Array& values, const DataType& type, std::uint64_t seed,
                               std::uint64_t first_row);

/// The hashes of all that `predicate` matches in a column stored as `type`. Nothing if they are not
/// a list.
std::optional<std::vector<std::uint64_t>> hashes_to_probe(const Predicate& predicate,
                                                          const DataType& type, std::uint64_t seed);

}  // namespace marquet::key_index
