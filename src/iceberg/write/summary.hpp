#pragma once

#include <vector>

#include "iceberg/write/commit.hpp"

namespace marquet::iceberg {

constexpr const char* idempotency_key = "marquet.idempotency-key";

/// Whoever knows that all the delete files that it adds are of positions gives their number here.
constexpr const char* added_positions_key = "added-position-deletes";

/// What a snapshot took out of the table.
struct Removed {
  std::int64_t data_files = 0;
  std::int64_t delete_files = 0;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
};

/// The summary of a snapshot whose manifests are `all`. A total that is not known is left out.
Properties summarize(const PendingSnapshot& pending, const Removed& removed,
                     const std::vector<ManifestFile>& all, const Snapshot* parent);

}  // namespace marquet::iceberg
