#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "marquet/batch.hpp"
#include "write/row_queue.hpp"

namespace marquet::writing {

/// Checks batches before any of their rows is encoded.
class BatchValidator {
 public:
  /// `schema` must outlive the validator.
  explicit BatchValidator(const Schema& schema) : schema_(schema) {}

  /// Throws, naming the column and the row, unless `batch` can be written. Rows are numbered from
  /// `first_row`. The result has all its rows, and borrows their memory.
  Piece admit(std::shared_ptr<const Batch> batch, std::int64_t first_row);

 private:
  const Schema& schema_;

  /// Of the last batch admitted. Batches that share a dictionary pay for one check of it.
  std::shared_ptr<const InputDictionaries> dictionaries_;
  InputDictionaries found_;
};

}  // namespace marquet::writing
