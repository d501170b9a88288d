#include "marquet/iceberg/changes.hpp"

#include <algorithm>

#include "arrow/layout.hpp"
#include "base/fail.hpp"
#include "iceberg/change/alter.hpp"
#include "iceberg/change/row_change.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/types.hpp"
#include "table/json.hpp"
#include "table/passing_rows.hpp"

namespace marquet::iceberg {
namespace {

/// Moves to the newest version, since a change that finds no row commits nothing to be checked.
std::optional<Snapshot> catch_up(TableState& table, const CommitOptions& options) {
  if (options.idempotency_key.empty()) table.refresh();
  return find_repeat(table, options);
}

std::vector<std::string> identifier_columns(const TableMetadata& table) {
  const Schema& schema = table.current_schema().columns;
  std::vector<std::string> names;
  for (const std::int32_t id : identifier_ids(parse_json(table.json))) {
    const std::optional<FieldPath> path = find_field(schema, id);
    if (!path) fail(ErrorKind::corrupt, "the table's identifier field {} is not a column", id);
    names.push_back(dotted_name(schema, *path));
  }
  if (names.empty())
    fail(ErrorKind::invalid_argument, "an upsert needs the columns to match rows on");
  return names;
}

}  // namespace

ChangeReport Table::delete_rows(const Expression& where, const DataOptions& data,
                                const CommitOptions& options) {
  if (auto repeat = catch_up(*state_, options)) return {std::move(repeat)};
  ChangeOfRows change(*state_, state_->writable_version(), data, options);
  return change.run([&] { return change.commit({where}, delete_mode_property); });
}

ChangeReport Table::upsert(BatchReader& batches, std::vector<std::string> on,
                           const DataOptions& data, const CommitOptions& options) {
  const TableVersion known = version();
  if (auto repeat = catch_up(*state_, options)) return {std::move(repeat)};
  if (on.empty()) on = identifier_columns(*version().metadata);
  for (const std::string& name : on) {
    if (batches.schema().find(name)) continue;
    dataset().schema().resolve(name);  // Throws with the nearest name.
    fail(ErrorKind::invalid_argument, "the input lacks the key column {}", quote(name));
  }
  IncomingRows rows(*state_, batches, data, known);
  ChangeOfRows change(*state_, rows.version(), data, options);
  KeySet keys(rows.version().metadata->current_schema().columns, std::move(on),
              change.spare_memory(), state_->cache->options().runtime);
  return change.run([&] {
    change.add(rows, [&](const Batch& batch) { keys.add(batch); });
    keys.close();
    return change.commit({keys.filter(), &keys}, merge_mode_property);
  });
}

ChangeReport Table::overwrite(BatchReader& batches, const Expression& where,
                              const DataOptions& data, const CommitOptions& options) {
  const TableVersion known = version();
  if (auto repeat = catch_up(*state_, options)) return {std::move(repeat)};
  IncomingRows rows(*state_, batches, data, known);
  const Filter filter(where, rows.version().metadata->current_schema().columns);
  ChangeOfRows change(*state_, rows.version(), data, options);
  std::size_t rows_before = 0;
  const auto check_inside = [&](const Batch& batch) {
    const std::size_t outside =
        find_bit(passing_rows(filter, batch).data(), 0, batch.num_rows, false);
    if (outside != batch.num_rows) {
      fail(ErrorKind::invalid_argument,
           "row {} is outside the overwrite's filter {} (widen that, or append the row)",
           rows_before + outside, quote(to_string(where)));
    }
    rows_before += batch.num_rows;
  };
  return change.run([&] {
    change.add(rows, check_inside);
    return change.commit({where}, delete_mode_property);
  });
}

}  // namespace marquet::iceberg
