#pragma once

#include <functional>
#include <optional>

#include "iceberg/metadata/properties.hpp"
#include "iceberg/write/table_state.hpp"

namespace marquet::iceberg {

/// Commits a change that adds no snapshot, trying again after conflicts and faults, and returns the
/// version that has it. Each try loads the newest version and calls `make` on it, which gives
/// nothing if nothing is left to do. A try whose reply was lost may have landed, so `make` must
/// know its own work when it sees it. That the table is still the same one is required here.
TableVersion commit_update(
    TableState& table, const std::function<std::optional<TableUpdate>(const TableMetadata&)>& make);

/// Waits for about the policy's wait, and doubles that.
void pause_before_retry(RetryPolicy& left);

}  // namespace marquet::iceberg
