#pragma once

#include <vector>

#include "iceberg/change/row_search.hpp"
#include "iceberg/write/table_state.hpp"

namespace marquet::iceberg {

/// Writes position delete files for the rows of `targets`, and returns their manifests. There is a
/// file for each partition, or for each target if `write.delete.granularity` is `file`.
std::vector<ManifestFile> write_position_deletes(const TableMetadata& table,
                                                 std::vector<const Target*> targets,
                                                 std::int64_t snapshot_id, const Runtime& runtime,
                                                 WrittenFiles& written);

}  // namespace marquet::iceberg
