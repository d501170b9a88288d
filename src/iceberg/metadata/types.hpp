#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "marquet/iceberg/table_metadata.hpp"
#include "marquet/schema.hpp"
#include "marquet/value.hpp"

// Iceberg's types and field ids, as marquet's schemas hold them.
namespace marquet::iceberg {

/// The narrowest type of format version 2 that holds a type that is not nested.
DataType table_type(const DataType& type);

/// Whether schema evolution may turn a column of `from` into one of `to`, or they are the same.
bool is_promotable(const DataType& from, const DataType& to);

/// `value` as a column of `type` holds it. Throws if it is null, or the type has no equal value.
Value value_of_type(const Value& value, const DataType& type);

/// The fewest bytes that hold every decimal of `precision` digits.
std::size_t decimal_bytes(std::int32_t precision);

/// The place of the field with this id, unless it is missing or inside a list or map.
std::optional<FieldPath> find_field(const Schema& schema, std::int32_t id, bool in_lists = false);

/// The names along `path`, joined by dots.
std::string dotted_name(const Schema& schema, const FieldPath& path);

/// A struct's fields, a list's element, or a map's key and value.
const std::vector<Field>& members_of(const DataType& type);
std::vector<Field>& members_of(DataType& type);

Field without_ids(Field field);

/// Gives `fields` those of `given` that they lack, at every depth, with no ids yet.
void add_missing_fields(std::vector<Field>& fields, const std::vector<Field>& given);

/// As `TableSchema::keeping_ids`, with the new ids above `last_id` too.
TableSchema with_ids_after(const Schema& schema, std::int32_t last_id);

std::int32_t highest_field_id(const std::vector<Field>& fields);

/// The current schema, or else the newest that still has every column of `spec`.
const TableSchema& schema_for(const TableMetadata& metadata, const PartitionSpec& spec);

std::vector<Field> partition_type_of(const TableMetadata& metadata, std::int32_t spec_id);

}  // namespace marquet::iceberg
