#include "iceberg/metadata/types.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "arrow/names.hpp"
#include "base/checked.hpp"
#include "marquet/iceberg/partition.hpp"

namespace marquet::iceberg {
namespace {

std::vector<Field> table_fields(const std::vector<Field>& fields, std::int32_t& last_id);

DataType nested_table_type(const DataType& type, std::int32_t& last_id) {
  std::vector<Field> members = members_of(type);
  if (type.id == TypeId::list) {
    members[0].name = "element";
    return DataType::list(table_fields(members, last_id)[0]);
  }
  if (type.id == TypeId::map) {
    members[0].name = "key";
    members[0].nullable = false;
    members[1].name = "value";
    members = table_fields(members, last_id);
    return DataType::map(members[0], members[1]);
  }
  return DataType::structure(table_fields(members, last_id));
}

// Siblings are numbered before their children, as catalogs that assign ids themselves do.
std::vector<Field> table_fields(const std::vector<Field>& fields, std::int32_t& last_id) {
  if (fields.empty()) fail(ErrorKind::invalid_argument, "a table or struct needs a field");
  std::vector<Field> result;
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (!names.insert(field.name).second) {
      fail(ErrorKind::invalid_argument, "two columns are called {}", quote(field.name));
    }
    const std::int32_t id =
        field.field_id ? *field.field_id : checked_add(last_id, 1, "a field id");
    last_id = std::max(last_id, id);
    result.push_back({.name = field.name, .nullable = field.nullable, .field_id = id});
  }
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const DataType& type = fields[index].type;
    try {
      result[index].type = type.is_nested() ? nested_table_type(type, last_id) : table_type(type);
    } catch (const Error& error) {
      throw error.within("column " + quote(fields[index].name));
    }
  }
  return result;
}

bool find_in(const std::vector<Field>& fields, std::int32_t id, bool in_lists, FieldPath& path) {
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    path.push_back(index);
    if (field.field_id == id) return true;
    const bool is_searched =
        field.type.id == TypeId::structure || (in_lists && field.type.id == TypeId::list);
    if (is_searched && find_in(field.type.children, id, in_lists, path)) return true;
    path.pop_back();
  }
  return false;
}

void drop_ids(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.field_id.reset();
    drop_ids(field.type.children);
  }
}

}  // namespace

TableSchema TableSchema::from(const Schema& schema) {
  Schema plain = schema;
  drop_ids(plain.fields);
  return keeping_ids(plain);
}

TableSchema TableSchema::keeping_ids(const Schema& schema) { return with_ids_after(schema, 0); }

Field without_ids(Field field) {
  field.field_id.reset();
  drop_ids(field.type.children);
  return field;
}

TableSchema with_ids_after(const Schema& schema, std::int32_t last_id) {
  last_id = std::max(last_id, highest_field_id(schema.fields));
  return {.columns = {.fields = table_fields(schema.fields, last_id)}};
}

DataType table_type(const DataType& type) {
  switch (type.id) {
    case TypeId::boolean:
    case TypeId::float64:
    case TypeId::date:
    case TypeId::binary:
    case TypeId::uuid: return {.id = type.id};
    case TypeId::int8:
    case TypeId::int16:
    case TypeId::int32:
    case TypeId::uint8:
    case TypeId::uint16: return {.id = TypeId::int32};
    case TypeId::int64:
    case TypeId::uint32: return {.id = TypeId::int64};
    case TypeId::uint64: return DataType::decimal(20, 0);
    case TypeId::float16:
    case TypeId::float32: return {.id = TypeId::float32};
    case TypeId::time: return {.id = TypeId::time, .unit = TimeUnit::micro};
    case TypeId::timestamp:
      return DataType::timestamp(TimeUnit::micro, type.timezone.empty() ? "" : "UTC");
    case TypeId::string:
    case TypeId::json:
    case TypeId::enumeration: return {.id = TypeId::string};
    case TypeId::fixed_binary: return {.id = TypeId::fixed_binary, .width = type.width};
    case TypeId::decimal:
      if (type.precision > 38 || type.scale < 0) break;
      return DataType::decimal(type.precision, type.scale);
    default: break;
  }
  fail(ErrorKind::unsupported, "Iceberg has no type for {}", to_string(type));
}

bool is_promotable(const DataType& from, const DataType& to) {
  if (from.id == TypeId::decimal && to.id == TypeId::decimal) {
    return from.scale == to.scale && from.precision <= to.precision;
  }
  return from == to || (from.id == TypeId::int32 && to.id == TypeId::int64) ||
         (from.id == TypeId::float32 && to.id == TypeId::float64);
}

Value value_of_type(const Value& value, const DataType& type) {
  std::optional<Value> exact = value.is_null() ? std::nullopt : exactly_as(value, type);
  if (!exact) {
    fail(ErrorKind::invalid_argument, "{} is not a value of {}", quote(to_string(value)),
         to_string(type));
  }
  return std::move(*exact);
}

std::size_t decimal_bytes(std::int32_t precision) {
  return static_cast<std::size_t>(std::ceil((precision * std::log2(10.0) + 1) / 8));
}

std::optional<FieldPath> find_field(const Schema& schema, std::int32_t id, bool in_lists) {
  FieldPath path;
  if (!find_in(schema.fields, id, in_lists, path)) return std::nullopt;
  return path;
}

std::string dotted_name(const Schema& schema, const FieldPath& path) {
  std::string name;
  const std::vector<Field>* fields = &schema.fields;
  for (const std::size_t index : path) {
    if (fields != &schema.fields) name += '.';
    name += (*fields)[index].name;
    fields = &(*fields)[index].type.children;
  }
  return name;
}

const std::vector<Field>& members_of(const DataType& type) {
  return type.id == TypeId::map ? type.children[0].type.children : type.children;
}

std::vector<Field>& members_of(DataType& type) {
  return type.id == TypeId::map ? type.children[0].type.children : type.children;
}

void add_missing_fields(std::vector<Field>& fields, const std::vector<Field>& given) {
  const FieldPairs pairs(given, fields);
  for (std::size_t at = 0; at < pairs.sources.size(); ++at) {
    if (!pairs.sources[at]) continue;
    DataType* type = &fields[at].type;
    const DataType* other = &given[*pairs.sources[at]].type;
    while (type->id == other->id && (type->id == TypeId::list || type->id == TypeId::map)) {
      type = &members_of(*type).back().type;
      other = &members_of(*other).back().type;
    }
    if (type->is_nested() && type->id == other->id)
      add_missing_fields(type->children, other->children);
  }
  for (const std::size_t place : pairs.left_over)
    fields.emplace_back(without_ids(given[place])).nullable = true;
}

std::int32_t highest_field_id(const std::vector<Field>& fields) {
  std::int32_t highest = 0;
  for (const Field& field : fields) {
    highest =
        std::max({highest, field.field_id.value_or(0), highest_field_id(field.type.children)});
  }
  return highest;
}

const TableSchema& schema_for(const TableMetadata& metadata, const PartitionSpec& spec) {
  const auto has_sources = [&](const TableSchema& candidate) {
    return std::all_of(spec.fields.begin(), spec.fields.end(), [&](const PartitionField& field) {
      return field.transform.kind == Transform::Kind::always_null ||
             find_field(candidate.columns, field.source_id);
    });
  };
  if (has_sources(metadata.current_schema())) return metadata.current_schema();
  const auto found = std::find_if(metadata.schemas.rbegin(), metadata.schemas.rend(), has_sources);
  return found == metadata.schemas.rend() ? metadata.current_schema() : *found;
}

std::vector<Field> partition_type_of(const TableMetadata& metadata, std::int32_t spec_id) {
  const PartitionSpec& spec = metadata.spec(spec_id);
  return spec.partition_type(schema_for(metadata, spec));
}

}  // namespace marquet::iceberg
