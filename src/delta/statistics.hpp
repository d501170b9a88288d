#pragma once

#include <span>

#include "delta/table_schema.hpp"
#include "scan/task.hpp"

namespace marquet::delta {

// The statistics in a log are text, and writers cut and round them. Each bound is widened by as
// much as any writer is known to have moved it, and what cannot be read says nothing.

/// Gives a file's task its number of rows, and the bounds of those `columns` that have none yet.
void add_statistics(std::string_view json, const TableSchema& schema,
                    std::span<const FieldPath> columns, JsonParser& parser, FileTask& task);

}  // namespace marquet::delta
