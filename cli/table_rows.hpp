#pragma once

#include "marquet/iceberg/table.hpp"

// What `marquet table` lists, as rows that can be printed in any format.
namespace marquet::cli {

std::unique_ptr<BatchReader> file_rows(const iceberg::Table& table, const Expression& where,
                                       std::optional<std::int64_t> snapshot_id);
std::unique_ptr<BatchReader> history_rows(const iceberg::TableMetadata& table);
std::unique_ptr<BatchReader> name_rows(const std::vector<iceberg::TableName>& names);

}  // namespace marquet::cli
