#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/iceberg/table_metadata.hpp"

// The JSON forms of the parts of table metadata.
namespace marquet::iceberg {

using Json = nlohmann::json;

Json schema_json(const TableSchema& schema);
Json spec_json(const PartitionSpec& spec);
Json sort_order_json(const SortOrder& order);
Json snapshot_json(const Snapshot& snapshot);

/// As `schema_json`, with what only the current schema of the document `metadata` says: its
/// identifier fields, and each field's comment and defaults.
Json next_schema_json(const TableSchema& schema, const Json& metadata);

/// The ids of the fields that identify a row, in the current schema of the document `metadata`.
std::vector<std::int32_t> identifier_ids(const Json& metadata);

TableSchema parse_table_schema(const Json& json);
std::vector<PartitionField> parse_partition_fields(const Json& array);
SortOrder parse_sort_order(const Json& json);
Snapshot parse_snapshot(const Json& json);

/// The keys of a manifest's header that describe its schema and partition spec.
Properties manifest_header(const TableSchema& schema, const PartitionSpec& spec);
std::vector<Field> partition_type_in_header(const Properties& header);

/// The names that each field id may have in files without ids.
using NameMapping = std::map<std::int32_t, std::vector<std::string>>;
constexpr const char* name_mapping_property = "schema.name-mapping.default";

NameMapping parse_name_mapping(std::string_view json);

/// `earlier`, which `parse_name_mapping` must accept, with each field of `schema` also under its
/// own name, unless a sibling has that, even one that was dropped.
std::string name_mapping_json(const Schema& schema, std::string_view earlier);

/// The main branch as `metadata` has it, retention settings included, moved to `snapshot_id`.
Json main_branch_json(const Json& metadata, std::int64_t snapshot_id);

}  // namespace marquet::iceberg
