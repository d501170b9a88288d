#include "iceberg/metadata/updates.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/fail.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/types.hpp"

namespace marquet::iceberg {
namespace {

Json& add_to_log(Json& json, const char* log, std::int64_t timestamp_ms) {
  array_member(json, log);  // Throws if it is something else.
  Json& entry = json[log].emplace_back();
  entry["timestamp-ms"] = timestamp_ms;
  return entry;
}

std::optional<std::int64_t> head_of(const TableMetadata& table, const std::string& ref) {
  if (ref == "main") return table.current_snapshot_id;
  const auto found = table.refs.find(ref);
  return found == table.refs.end() ? std::nullopt : std::optional(found->second);
}

bool holds(const Json& requirement, const TableMetadata& table, const Json& document) {
  const std::string& type = text_member(requirement, "type");
  if (type == "assert-table-uuid") return text_member(requirement, "uuid") == table.uuid;
  if (type == "assert-ref-snapshot-id") {
    return optional_long(requirement, "snapshot-id") ==
           head_of(table, text_member(requirement, "ref"));
  }
  if (type == "assert-current-schema-id") {
    return int_member(requirement, "current-schema-id") == table.current_schema_id;
  }
  if (type == "assert-default-spec-id") {
    return int_member(requirement, "default-spec-id") == table.default_spec_id;
  }
  if (type == "assert-default-sort-order-id") {
    return int_member(requirement, "default-sort-order-id") == table.sort_order.id;
  }
  if (type == "assert-last-assigned-field-id") {
    return int_member(requirement, "last-assigned-field-id") ==
           int_member(document, "last-column-id");
  }
  fail(ErrorKind::unsupported, "the requirement {} is not supported", quote(type));
}

void add_snapshot(const Json& update, Json& document) {
  const Snapshot snapshot = parse_snapshot(member(update, "snapshot"));
  document["snapshots"].push_back(member(update, "snapshot"));
  document["last-sequence-number"] = snapshot.sequence_number;
  document["last-updated-ms"] = snapshot.timestamp_ms;
}

void set_snapshot_ref(const Json& update, Json& document) {
  const std::string& name = text_member(update, "ref-name");
  const std::int64_t id = long_member(update, "snapshot-id");
  const auto has_id = [id](const Json& snapshot) {
    return long_member(snapshot, "snapshot-id") == id;
  };
  if (std::ranges::none_of(array_member(document, "snapshots"), has_id)) {
    fail(ErrorKind::invalid_argument, "the table has no snapshot {} for {}", id, quote(name));
  }
  Json& ref = document["refs"][name] = update;
  ref.erase("action");
  ref.erase("ref-name");
  if (name != "main") return;
  document["current-snapshot-id"] = id;
  add_to_log(document, "snapshot-log", long_member(document, "last-updated-ms"))["snapshot-id"] =
      id;
}

void set_properties(const Json& update, Json& document) {
  for (const auto& [key, value] : properties_member(update, "updates"))
    document["properties"][key] = value;
}

void remove_properties(const Json& update, Json& document) {
  if (object_member(document, "properties").empty()) return;
  for (const Json& key : array_member(update, "removals")) {
    document["properties"].erase(text_of(key, "removals"));
  }
}

/// Takes the items that pass `test` out of the array `list`, if the document has it.
template <typename Test>
void erase_from(Json& document, const char* list, const Test& test) {
  if (!array_member(document, list).empty())
    std::erase_if(document[list].get_ref<Json::array_t&>(), test);
}

void add_schema(const Json& update, Json& document) {
  const Json& schema = member(update, "schema");
  const TableSchema parsed = parse_table_schema(schema);
  for (const Json& other : array_member(document, "schemas")) {
    if (optional_int(other, "schema-id") != parsed.id) continue;
    throw Error(ErrorKind::conflict, fmt::format("the table has a schema {} already", parsed.id),
                true);
  }
  document["schemas"].push_back(schema);
  document["last-column-id"] =
      std::max({int_member(document, "last-column-id"), highest_field_id(parsed.columns.fields),
                optional_int(update, "last-column-id").value_or(0)});
}

/// An id of -1 stands for the schema that was added last.
void set_current_schema(const Json& update, Json& document) {
  const std::int32_t id = int_member(update, "schema-id");
  for (const Json& schema : std::views::reverse(array_member(document, "schemas"))) {
    if (id != -1 && int_member(schema, "schema-id") != id) continue;
    document["current-schema-id"] = int_member(schema, "schema-id");
    return;
  }
  fail(ErrorKind::invalid_argument, "the table has no schema {}", id);
}

void remove_snapshot_ref(const Json& update, Json& document) {
  const std::string& name = text_member(update, "ref-name");
  if (!object_member(document, "refs").empty()) document["refs"].erase(name);
  if (name == "main") document.erase("current-snapshot-id");
}

/// It is a conflict if a branch or tag names one of them, where a REST catalog would drop that.
void remove_snapshots(const Json& update, Json& document) {
  std::set<std::int64_t> ids;
  for (const Json& id : array_member(update, "snapshot-ids")) ids.insert(integer_of(id, "an id"));
  const auto leaves = [&](const Json& item) {
    return ids.contains(long_member(item, "snapshot-id"));
  };
  if (ids.contains(optional_long(document, "current-snapshot-id").value_or(-1)) ||
      std::ranges::any_of(std::views::values(object_member(document, "refs")), leaves)) {
    throw Error(ErrorKind::conflict, "a branch or tag names a snapshot that was to expire", true);
  }
  for (const char* list : {"snapshots", "statistics", "partition-statistics"})
    erase_from(document, list, leaves);
  // A gap in the log would give a time the wrong snapshot, so all before it goes too.
  if (array_member(document, "snapshot-log").empty()) return;
  auto& log = document["snapshot-log"].get_ref<Json::array_t&>();
  log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), leaves).base());
}

void remove_statistics(const Json& update, Json& document) {
  const bool is_of_partitions = text_member(update, "action") == "remove-partition-statistics";
  erase_from(document, is_of_partitions ? "partition-statistics" : "statistics",
             [id = long_member(update, "snapshot-id")](const Json& file) {
               return long_member(file, "snapshot-id") == id;
             });
}

struct Action {
  std::string_view name;
  void (*apply)(const Json& update, Json& document);
};

constexpr Action actions[] = {
    {"add-snapshot", add_snapshot},
    {"set-snapshot-ref", set_snapshot_ref},
    {"remove-snapshots", remove_snapshots},
    {"remove-snapshot-ref", remove_snapshot_ref},
    {"remove-statistics", remove_statistics},
    {"remove-partition-statistics", remove_statistics},
    {"add-schema", add_schema},
    {"set-current-schema", set_current_schema},
    {"set-properties", set_properties},
    {"remove-properties", remove_properties},
};

Json parse_array(const std::string& text) {
  Json array = parse_json(text);
  if (!array.is_array()) fail(ErrorKind::invalid_argument, "a commit's parts must be JSON arrays");
  return array;
}

}  // namespace

TableUpdate update_for(const TableChange& change, const TableMetadata& base) {
  const Snapshot& snapshot = change.snapshot;
  Json body;
  const auto add = [&](const char* list, const char* key, const char* value) -> Json& {
    Json& item = body[list].emplace_back();
    item[key] = value;
    return item;
  };
  add("requirements", "type", "assert-table-uuid")["uuid"] = base.uuid;
  // The snapshot names the schema, and a new name mapping is made from it.
  add("requirements", "type", "assert-current-schema-id")["current-schema-id"] =
      base.current_schema_id;
  Json& head = add("requirements", "type", "assert-ref-snapshot-id");
  head["ref"] = "main";
  head["snapshot-id"] = snapshot.parent_id ? Json(*snapshot.parent_id) : Json();

  add("updates", "action", "add-snapshot")["snapshot"] = snapshot_json(snapshot);
  Json& branch = add("updates", "action", "set-snapshot-ref");
  branch.update(main_branch_json(parse_json(base.json), snapshot.id));
  branch["ref-name"] = "main";
  if (!change.properties.empty()) {
    add("updates", "action", "set-properties")["updates"] = change.properties;
  }
  return {dump_json(body["requirements"]), dump_json(body["updates"])};
}

TableMetadata TableMetadata::after(const TableChange& change,
                                   const std::string& metadata_location) const {
  return updated({.updates = update_for(change, *this).updates}, metadata_location);
}

TableMetadata TableMetadata::updated(const TableUpdate& update,
                                     const std::string& metadata_location) const {
  const Json document = updated_document(*this, update, metadata_location);
  return from_document(document, dump_json(document));
}

Json updated_document(const TableMetadata& base, const TableUpdate& update,
                      const std::string& metadata_location) {
  Json document = parse_json(base.json);
  for (const Json& requirement : parse_array(update.requirements)) {
    if (holds(requirement, base, document)) continue;
    throw Error(ErrorKind::conflict, "another writer committed first", true);
  }
  document["last-updated-ms"] = std::max(now_ms(), base.last_updated_ms);
  for (const Json& step : parse_array(update.updates)) {
    const std::string& name = text_member(step, "action");
    const Action* action = std::ranges::find(actions, name, &Action::name);
    if (action == std::end(actions))
      fail(ErrorKind::unsupported, "the update {} is not supported", quote(name));
    action->apply(step, document);
  }
  add_to_log(document, "metadata-log", base.last_updated_ms)["metadata-file"] = metadata_location;
  auto& log = document["metadata-log"].get_ref<Json::array_t&>();
  const std::int64_t kept = metadata_log_length(base);
  if (std::ssize(log) > kept) log.erase(log.begin(), log.end() - kept);
  return document;
}

std::vector<std::string> logged_metadata(const TableMetadata& table) {
  const Json document = parse_json(table.json);
  std::vector<std::string> locations;
  for (const Json& entry : array_member(document, "metadata-log"))
    locations.push_back(text_member(entry, "metadata-file"));
  return locations;
}

Ancestry::Ancestry(const TableMetadata& table) {
  for (const Snapshot& snapshot : table.snapshots) by_id_[snapshot.id] = &snapshot;
}

std::vector<const Snapshot*> Ancestry::from(std::optional<std::int64_t> head) const {
  std::vector<const Snapshot*> line;
  // The count ends a loop of parents, in damaged metadata.
  while (head && by_id_.contains(*head) && line.size() < by_id_.size())
    head = line.emplace_back(by_id_.at(*head))->parent_id;
  return line;
}

}  // namespace marquet::iceberg
