#include "marquet/iceberg/table_metadata.hpp"

#include <algorithm>
#include <tuple>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/metadata/updates.hpp"
#include "table/json.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

template <typename T, typename Id>
const T* find_by_id(const std::vector<T>& items, Id id) {
  const auto found =
      std::find_if(items.rbegin(), items.rend(), [&](const T& item) { return item.id == id; });
  return found == items.rend() ? nullptr : &*found;
}

// Format version 1 may have just one schema and one spec, under other names.
void read_layout(const Json& json, TableMetadata& metadata) {
  const auto current_id = optional_int(json, "current-schema-id");
  for (const Json& schema : array_member(json, "schemas")) {
    try {
      metadata.schemas.push_back(parse_table_schema(schema));
    } catch (const Error& error) {
      // A type that we lack, in a column that was dropped, matters only to earlier snapshots.
      const bool is_earlier = current_id && optional_int(schema, "schema-id") != current_id;
      if (error.kind() != ErrorKind::unsupported || !is_earlier) throw;
    }
  }
  if (metadata.schemas.empty())
    metadata.schemas.push_back(parse_table_schema(member(json, "schema")));
  metadata.current_schema_id = current_id.value_or(metadata.schemas.back().id);

  for (const Json& spec : array_member(json, "partition-specs")) {
    metadata.specs.push_back(
        {int_member(spec, "spec-id"), parse_partition_fields(member(spec, "fields"))});
  }
  if (metadata.specs.empty()) {
    metadata.specs.push_back({0, parse_partition_fields(member(json, "partition-spec"))});
  }
  metadata.default_spec_id = optional_int(json, "default-spec-id").value_or(0);

  const auto order_id = optional_int(json, "default-sort-order-id");
  for (const Json& order : array_member(json, "sort-orders")) {
    if (int_member(order, "order-id") == order_id) metadata.sort_order = parse_sort_order(order);
  }
  metadata.current_schema();
  metadata.default_spec();
}

void read_snapshots(const Json& json, TableMetadata& metadata) {
  for (const Json& snapshot : array_member(json, "snapshots")) {
    metadata.snapshots.push_back(parse_snapshot(snapshot));
  }
  std::stable_sort(metadata.snapshots.begin(), metadata.snapshots.end(),
                   [](const Snapshot& left, const Snapshot& right) {
                     return std::tie(left.sequence_number, left.timestamp_ms) <
                            std::tie(right.sequence_number, right.timestamp_ms);
                   });
  for (const auto& [name, ref] : object_member(json, "refs")) {
    metadata.refs[name] = long_member(ref, "snapshot-id");
  }
  std::optional<std::int64_t> current = optional_long(json, "current-snapshot-id");
  if (current == -1) current.reset();  // Java's way to say that there is none.
  if (!current && metadata.refs.contains("main")) current = metadata.refs["main"];
  if (current && metadata.find_snapshot(*current) == nullptr) {
    fail(ErrorKind::corrupt, "the current snapshot {} is not among the snapshots", *current);
  }
  metadata.current_snapshot_id = current;
}

}  // namespace

TableMetadata from_document(const Json& json, std::string text) {
  TableMetadata metadata;
  metadata.format_version = int_member(json, "format-version");
  if (metadata.format_version < 1 || metadata.format_version > 3) {
    fail(ErrorKind::unsupported, "Iceberg format version {} is not supported",
         metadata.format_version);
  }
  metadata.uuid = optional_text(json, "table-uuid");
  metadata.location = text_member(json, "location");
  metadata.last_sequence_number = optional_long(json, "last-sequence-number").value_or(0);
  metadata.last_updated_ms = long_member(json, "last-updated-ms");
  metadata.properties = properties_member(json, "properties");
  read_layout(json, metadata);
  read_snapshots(json, metadata);
  metadata.json = std::move(text);
  return metadata;
}

TableMetadata TableMetadata::parse(std::string document) {
  const Json parsed = parse_json(document);
  return from_document(parsed, std::move(document));
}

TableMetadata TableMetadata::create(const TableDefinition& definition) {
  Json document;
  document["format-version"] = 2;
  document["table-uuid"] = random_uuid();
  document["location"] = definition.location;
  document["last-sequence-number"] = 0;
  document["last-updated-ms"] = now_ms();
  document["last-column-id"] = highest_field_id(definition.schema.columns.fields);
  document["schemas"].push_back(schema_json(definition.schema));
  document["current-schema-id"] = definition.schema.id;
  document["partition-specs"].push_back(spec_json(definition.spec));
  document["default-spec-id"] = definition.spec.id;
  std::int32_t last_partition_id = 999;
  for (const PartitionField& field : definition.spec.fields) {
    last_partition_id = std::max(last_partition_id, field.field_id);
  }
  document["last-partition-id"] = last_partition_id;
  document["sort-orders"].push_back(sort_order_json(definition.sort_order));
  document["default-sort-order-id"] = definition.sort_order.id;
  document["properties"] = definition.properties;
  document["refs"] = Json::object();
  for (const char* list : {"snapshots", "snapshot-log", "metadata-log"}) {
    document[list] = Json::array();
  }
  std::string text = dump_json(document);
  try {
    parse_json("[" + text + "]");  // A REST catalog's reply puts it one level deeper.
  } catch (const Error& error) {
    throw error.within("the table's columns are nested too deeply for its metadata");
  }
  return from_document(document, std::move(text));
}

const TableSchema& TableMetadata::schema(std::int32_t id) const {
  if (const TableSchema* found = find_by_id(schemas, id)) return *found;
  if (!json.empty()) {  // One that was left out says why when it is parsed again.
    const Json document = parse_json(json);
    for (const Json& schema : array_member(document, "schemas")) {
      if (optional_int(schema, "schema-id") == id) parse_table_schema(schema);
    }
  }
  fail(ErrorKind::corrupt, "the table has no schema {}", id);
}

const PartitionSpec& TableMetadata::spec(std::int32_t id) const {
  const PartitionSpec* found = find_by_id(specs, id);
  if (found == nullptr) fail(ErrorKind::corrupt, "the table has no partition spec {}", id);
  return *found;
}

const Snapshot* TableMetadata::find_snapshot(std::int64_t id) const {
  return find_by_id(snapshots, id);
}

std::int64_t TableMetadata::snapshot_named(const std::string& name) const {
  if (const auto found = refs.find(name); found != refs.end()) return found->second;
  if (name == "main" && current_snapshot_id) return *current_snapshot_id;
  for (const Snapshot& snapshot : snapshots) {
    if (std::to_string(snapshot.id) == name) return snapshot.id;
  }
  if (parse_unsigned(name)) fail(ErrorKind::not_found, "the table has no snapshot {}", name);
  fail(ErrorKind::not_found, "the table has no snapshot, branch or tag {}", quote(name));
}

std::optional<std::int32_t> TableMetadata::schema_named(const std::string& name) const {
  const Json document = parse_json(json);
  const Json::object_t& all = object_member(document, "refs");
  const auto ref = all.find(name);
  const bool is_branch =
      name == "main" || (ref != all.end() && optional_text(ref->second, "type") == "branch");
  return is_branch ? std::optional(current_schema_id) : std::nullopt;
}

const Snapshot* TableMetadata::current_snapshot() const {
  return current_snapshot_id ? find_snapshot(*current_snapshot_id) : nullptr;
}

}  // namespace marquet::iceberg
