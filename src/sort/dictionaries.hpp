#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "marquet/batch.hpp"

namespace marquet {

/// The sorter drops dictionaries, but the order of a column's categories is that of its dictionary.
/// This keeps each column's last, and gives it back to the sorted rows. One thread at a time.
class KeptDictionaries {
 public:
  /// `schema` must outlive it.
  explicit KeptDictionaries(const Schema& schema)
      : schema_(schema), kept_(schema.fields.size()), places_(schema.fields.size()) {}

  void note(const Batch& unsorted);
  /// Only after the last `note`.
  void restore(Batch& sorted);

 private:
  const Schema& schema_;
  std::vector<std::shared_ptr<const Array>> kept_;
  std::vector<std::unordered_map<std::string_view, std::uint32_t>> places_;  // Of their entries.
};

}  // namespace marquet
