#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "write/column/dictionary_builder.hpp"
#include "write/column/write_plan.hpp"

namespace marquet::writing {

/// Counts the distinct values, in the whole file, of a leaf whose type is a dictionary with indices
/// of 8 or 16 bits. Readers merge the dictionaries of a column, and refuse a file whose stated
/// index type cannot number the result. For other leaves it does nothing.
class Categories {
 public:
  explicit Categories(const LeafPlan& column);

  void add(const PhysicalValues& values);

  /// Changes the leaf's index type in `schema`, if it has become too narrow.
  void widen_index(Schema& schema) const;

 private:
  const LeafPlan* column_;
  std::unique_ptr<DictionaryBuilder> hashes_;  ///< Null for a leaf that is not counted.
  bool is_merged_ = false;                     ///< Whether values came that the first ones lacked.
};

}  // namespace marquet::writing
