#include "iceberg/upkeep/retention.hpp"

#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/updates.hpp"

namespace marquet::iceberg {

Retention::Retention(const TableMetadata& table, std::int64_t age_ms, std::int64_t now) {
  // An age of zero does not depend on whose clock is ahead.
  const auto is_within = [&](const Snapshot& snapshot, std::int64_t age) {
    return age > 0 && snapshot.timestamp_ms >= now - age;
  };
  const auto setting = [&](const Json& ref, const char* name) {
    const std::optional<std::int64_t> own = optional_long(ref, name);
    return own ? own : number_property(table.properties, std::string("history.expire.") + name);
  };
  const Json document = parse_json(table.json);
  Json::object_t refs = object_member(document, "refs");
  if (table.current_snapshot_id)
    refs["main"] = main_branch_json(document, *table.current_snapshot_id);

  const Ancestry ancestry(table);
  std::set<std::int64_t> named;
  for (const auto& [name, ref] : refs) {
    std::vector<const Snapshot*> line = ancestry.from(long_member(ref, "snapshot-id"));
    if (line.empty()) continue;
    const std::optional<std::int64_t> life = setting(ref, "max-ref-age-ms");
    if (name != "main" && life && !is_within(*line.front(), *life)) {
      expired_refs.push_back(name);
      continue;
    }
    if (optional_text(ref, "type") == "tag") line.resize(1);
    for (const Snapshot* snapshot : line) named.insert(snapshot->id);
    const std::int64_t least = setting(ref, "min-snapshots-to-keep").value_or(1);
    const std::int64_t age = optional_long(ref, "max-snapshot-age-ms").value_or(age_ms);
    std::size_t kept = 1;
    while (kept < line.size() && (std::cmp_less(kept, least) || is_within(*line[kept], age)))
      ++kept;
    line.resize(kept);
    kept_by_ref[name] = std::move(line);
  }
  for (const Snapshot& snapshot : table.snapshots) {
    if (named.contains(snapshot.id) || !is_within(snapshot, age_ms)) expired.insert(snapshot.id);
  }
  for (const auto& [name, line] : kept_by_ref) {
    for (const Snapshot* snapshot : line) expired.erase(snapshot->id);
  }
}

}  // namespace marquet::iceberg
