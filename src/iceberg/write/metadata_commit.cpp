#include "iceberg/write/metadata_commit.hpp"

#include <algorithm>

#include "iceberg/catalog/catalogs.hpp"
#include "table/json.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {
namespace {

TableUpdate for_this_table(TableUpdate update, const TableMetadata& table) {
  Json requirements = parse_json(update.requirements);
  requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", table.uuid}});
  update.requirements = dump_json(requirements);
  return update;
}

}  // namespace

TableVersion commit_update(
    TableState& table,
    const std::function<std::optional<TableUpdate>(const TableMetadata&)>& make) {
  RetryPolicy left = retry_policy(*table.writable_version().metadata);
  bool in_doubt = false;
  for (;;) {
    bool was_sent = false;
    try {
      TableVersion base = table.refresh();
      table.writable_version();  // It may have been upgraded meanwhile.
      const std::optional<TableUpdate> made = make(*base.metadata);
      if (!made) return base;
      const TableUpdate update = for_this_table(*made, *base.metadata);
      was_sent = true;
      return table.move_to([&] { return table.catalog->update(table.name, base, update); });
    } catch (const Error& error) {
      const ErrorKind kind = error.kind();
      const bool is_unclear = was_sent && dynamic_cast<const Unchanged*>(&error) == nullptr;
      const bool is_fault =
          kind == ErrorKind::io || (kind == ErrorKind::timeout && (is_unclear || in_doubt));
      in_doubt = in_doubt || (is_unclear && (is_fault || kind == ErrorKind::cancelled));
      const bool goes_on = is_fault
                               ? --left.faults >= 0
                               : was_sent && kind == ErrorKind::conflict && --left.conflicts >= 0;
      if (!goes_on && in_doubt) throw error.within("the commit's outcome is unknown");
      if (!goes_on) throw;
    }
    pause_before_retry(left);
  }
}

void pause_before_retry(RetryPolicy& left) {
  constexpr std::int64_t longest_ms = 3'600'000;
  left.wait_ms = std::min({left.wait_ms, left.max_wait_ms, longest_ms});
  pause_at_random(std::chrono::milliseconds(left.wait_ms));
  left.wait_ms *= 2;
}

}  // namespace marquet::iceberg
