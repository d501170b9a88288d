#include "format/keys/footer_keys.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "arrow/names.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

using Json = nlohmann::json;

constexpr std::string_view pandas_key = "pandas";
constexpr std::string_view geo_key = "geo";
constexpr std::string_view spark_key = "org.apache.spark.sql.parquet.row.metadata";
constexpr std::string_view hugging_face_key = "huggingface";

/// Each holds a schema of the columns, in a language of its own.
constexpr std::array<std::string_view, 8> schema_keys = {
    hugging_face_key,           "avro.schema",         "parquet.avro.schema", "iceberg.schema",
    "parquet.proto.descriptor", "parquet.proto.class", "thrift.descriptor",   "writer.model.name"};

bool is_schema_key(std::string_view key) {
  return std::ranges::find(schema_keys, key) != schema_keys.end();
}

auto find_key(auto& keys, std::string_view key) {
  return std::ranges::find(keys, key, &KeyValues::value_type::first);
}

bool nests_within(const Json& json, int depth) {
  if (!json.is_structured()) return true;
  return depth > 0 && std::all_of(json.begin(), json.end(), [&](const Json& child) {
           return nests_within(child, depth - 1);
         });
}

/// Null unless the key holds a JSON object.
Json parsed(const KeyValues& keys, std::string_view key) {
  const auto entry = find_key(keys, key);
  if (entry == keys.end()) return nullptr;
  Json json = Json::parse(entry->second, nullptr, false);
  if (!json.is_object() || !nests_within(json, 1000)) return nullptr;
  return json;
}

/// Lets `change` edit a key's JSON. The key goes if that returns false, or if the key is not of the
/// shape that it expects. The text stays as it was if the JSON does.
template <typename Change>
void edit_key(KeyValues& keys, std::string_view key, const Change& change) {
  const auto entry = find_key(keys, key);
  if (entry == keys.end()) return;
  const Json before = parsed(keys, key);
  Json after = before;
  const auto stays = [&] {
    try {
      return after.is_object() && change(after);
    } catch (const Json::exception&) {
      return false;
    }
  };
  if (!stays()) {
    keys.erase(entry);
  } else if (after != before) {
    entry->second = after.dump(-1, ' ', true, Json::error_handler_t::replace);
  }
}

/// Whether they differ at most in how Arrow lays them out, and in what may be null.
bool hold_same_values(const DataType& left, const DataType& right) {
  const auto same_child = [](const Field& one, const Field& other) {
    return one.name == other.name && hold_same_values(one.type, other.type);
  };
  return left.id == right.id && left.unit == right.unit && left.precision == right.precision &&
         left.scale == right.scale && left.width == right.width &&
         (left.timezone == right.timezone || left.from_int96) &&
         std::ranges::equal(left.children, right.children, same_child);
}

/// The columns after a change.
struct Columns {
  Columns(std::span<const Field> before, std::span<const Field> after) : fields(after) {
    FieldFinder earlier(before);
    are_as_before = before.size() == after.size();
    for (const Field& field : after) {
      const std::optional<std::size_t> place = earlier.position(field.name);
      const bool is_same = place && hold_same_values(before[*place].type, field.type);
      are_as_before = are_as_before && is_same && &after[*place] == &field;
      names.insert(field.name);
      if (is_same) unchanged.insert(field.name);
    }
  }

  std::span<const Field> fields;
  std::set<std::string> names;
  std::set<std::string> unchanged;
  bool are_as_before;
};

// pandas.

std::optional<std::int64_t> length_of(const RangeIndex& index, std::int64_t stop) {
  std::int64_t span = 0;
  if (index.step == 0 || __builtin_sub_overflow(stop, index.start, &span) || span == INT64_MIN) {
    return std::nullopt;
  }
  const bool has_rest = span % index.step != 0 && (span < 0) == (index.step < 0);
  return std::max<std::int64_t>(span / index.step, 0) + (has_rest ? 1 : 0);
}

/// An entry with no type of its own, so that pandas goes by the column's.
Json untyped_entry(const Json& name, const std::string& column) {
  return {{"name", name},
          {"field_name", column},
          {"pandas_type", "object"},
          {"numpy_type", "object"},
          {"metadata", nullptr}};
}

bool was_range(const KeyValues& keys, const std::string& column) {
  const Json entries = parsed(keys, pandas_key).value("columns", Json::array());
  return std::any_of(entries.begin(), entries.end(), [&](const Json& entry) {
    return entry.is_object() && entry.value("field_name", Json()) == column &&
           entry.value("metadata", Json()) == Json{{"kind", "range"}};
  });
}

bool derive_pandas(Json& pandas, const Columns& columns, RowChange change) {
  Json entries = Json::array();
  for (Json& entry : pandas.at("columns")) {
    const std::string column = entry.at(entry.contains("field_name") ? "field_name" : "name");
    if (!columns.names.contains(column)) continue;
    entries.push_back(columns.unchanged.contains(column) ? std::move(entry)
                                                         : untyped_entry(entry.at("name"), column));
  }
  // The names of other columns would be read as numbers or tuples too.
  if (entries.size() < columns.names.size()) pandas["column_indexes"] = Json::array();
  pandas["columns"] = std::move(entries);
  std::erase_if(pandas.at("index_columns").get_ref<Json::array_t&>(), [&](const Json& index) {
    return index.is_string() ? !columns.names.contains(index) : change != RowChange::none;
  });
  return true;
}

// Spark, which reads only the columns that its key lists.

std::optional<std::string> spark_type(const DataType& type) {
  if (!type.annotation.empty()) return std::nullopt;
  switch (type.id) {
    case TypeId::boolean: return "boolean";
    case TypeId::int8: return "byte";
    case TypeId::int16: return "short";
    case TypeId::int32: return "integer";
    case TypeId::int64: return "long";
    case TypeId::float32: return "float";
    case TypeId::float64: return "double";
    case TypeId::date: return "date";
    case TypeId::string: return "string";
    case TypeId::binary: return "binary";
    case TypeId::decimal:
      if (type.precision > 38) return std::nullopt;
      return fmt::format("decimal({},{})", type.precision, type.scale);
    case TypeId::timestamp:
      if (type.unit == TimeUnit::nano) return std::nullopt;
      return type.timezone.empty() && !type.from_int96 ? "timestamp_ntz" : "timestamp";
    default: return std::nullopt;
  }
}

bool derive_spark(Json& spark, const Columns& columns) {
  std::map<std::string, Json> known;
  for (const Json& field : spark.at("fields")) known.emplace(field.at("name"), field);
  Json fields = Json::array();
  for (const Field& field : columns.fields) {
    const auto found = known.find(field.name);
    if (found != known.end() && columns.unchanged.contains(field.name)) {
      fields.push_back(found->second);
      if (field.nullable) fields.back()["nullable"] = true;
    } else if (const std::optional<std::string> type = spark_type(field.type)) {
      fields.push_back({{"name", field.name},
                        {"type", *type},
                        {"nullable", true},
                        {"metadata", Json::object()}});
    } else {
      return false;
    }
  }
  spark["fields"] = std::move(fields);
  return true;
}

// GeoParquet.

/// An empty list of types means that they are not known.
void forget_extent(Json& column) {
  column.erase("bbox");
  column["geometry_types"] = Json::array();
}

/// Keeps the columns for which `keep` is true, and returns whether there are any.
template <typename Keep>
bool keep_geometries(Json& geo, const Keep& keep) {
  auto& columns = geo.at("columns").get_ref<Json::object_t&>();
  for (auto at = columns.begin(); at != columns.end();) {
    at = keep(at->first, at->second) ? std::next(at) : columns.erase(at);
  }
  if (columns.empty()) return false;
  if (!columns.contains(geo.value("primary_column", ""))) {
    geo["primary_column"] = columns.begin()->first;
  }
  return true;
}

bool derive_geo(Json& geo, const Columns& columns, RowChange change) {
  return keep_geometries(geo, [&](const std::string& name, Json& column) {
    if (change == RowChange::choice) forget_extent(column);
    if (!columns.unchanged.contains(column.value("/covering/bbox/xmin/0"_json_pointer, ""))) {
      column.erase("covering");
    }
    return columns.unchanged.contains(name);
  });
}

/// The least corner, then the greatest. Empty if there is none, or it crosses the antimeridian.
std::vector<double> box_of(const Json& column) {
  std::vector<double> box = column.value("bbox", std::vector<double>());
  if (box.size() < 4 || box.size() % 2 != 0 || box[0] > box[box.size() / 2]) box.clear();
  return box;
}

/// Writers spell one system of coordinates in many ways, and agree on its id. GeoParquet always has
/// longitude first, so there the default is the same as EPSG:4326.
Json crs_of(const Json& column) {
  const Json usual = {{"authority", "EPSG"}, {"code", 4326}};
  if (!column.contains("crs")) return usual;
  const Json& crs = column["crs"];
  if (!crs.contains("id")) return crs;
  const Json id = {{"authority", crs["id"].at("authority")}, {"code", crs["id"].at("code")}};
  return id["code"] == "CRS84" ? usual : id;
}

/// False if they are not in one encoding and system of coordinates.
bool add_geometry(Json& column, const Json& more) {
  const auto differ = [&](const char* member) {
    return column.contains(member) != more.contains(member) ||
           column.value(member, Json()) != more.value(member, Json());
  };
  if (differ("encoding") || differ("epoch") || crs_of(column) != crs_of(more) ||
      column.value("edges", "planar") != more.value("edges", "planar")) {
    return false;
  }
  for (const char* claim : {"orientation", "covering"}) {
    if (differ(claim)) column.erase(claim);
  }

  std::vector<double> box = box_of(column);
  const std::vector<double> other = box_of(more);
  if (box.size() != other.size()) box.clear();
  for (std::size_t at = 0; at < box.size(); ++at) {
    box[at] = at < box.size() / 2 ? std::min(box[at], other[at]) : std::max(box[at], other[at]);
  }
  auto types = column.value("geometry_types", std::set<std::string>());
  const auto more_types = more.value("geometry_types", std::set<std::string>());
  const bool types_are_known = !types.empty() && !more_types.empty();
  types.insert(more_types.begin(), more_types.end());

  forget_extent(column);
  if (!box.empty()) column["bbox"] = box;
  if (types_are_known) column["geometry_types"] = types;
  return true;
}

}  // namespace

bool describes_rows(const KeyValues& keys) {
  return std::ranges::any_of(keys, [](const auto& entry) {
    const std::string& key = entry.first;
    return key == pandas_key || key == geo_key || key == spark_key || is_schema_key(key);
  });
}

KeyValues derived_keys(const Schema& from, std::span<const Field> columns, RowChange change) {
  KeyValues keys = from.metadata;
  if (!describes_rows(keys)) return keys;
  const Columns after(from.fields, columns);
  if (after.are_as_before && change == RowChange::none) return keys;

  edit_key(keys, pandas_key, [&](Json& json) { return derive_pandas(json, after, change); });
  edit_key(keys, spark_key, [&](Json& json) { return derive_spark(json, after); });
  edit_key(keys, geo_key, [&](Json& json) { return derive_geo(json, after, change); });
  edit_key(keys, hugging_face_key, [](const Json& json) { return !json.contains("fingerprint"); });
  if (!after.are_as_before) {
    std::erase_if(keys, [](const auto& entry) { return is_schema_key(entry.first); });
  }
  return keys;
}

void add_geometries(KeyValues& keys, const KeyValues& more) {
  const auto own = find_key(keys, geo_key);
  const auto other = find_key(more, geo_key);
  if (own == keys.end() || (other != more.end() && *own == *other)) return;
  edit_key(keys, geo_key, [&](Json& geo) {
    const Json described = parsed(more, geo_key);
    return keep_geometries(geo, [&](const std::string& name, Json& column) {
      if (described.is_object() && described.at("columns").contains(name)) {
        return add_geometry(column, described["columns"][name]);
      }
      forget_extent(column);
      column.erase("covering");
      column.erase("orientation");
      return true;
    });
  });
}

KeyValues merged_keys(std::span<const Schema* const> inputs, std::span<const Field> columns) {
  const Schema& first = *inputs.front();
  KeyValues keys =
      derived_keys(first, columns, inputs.size() == 1 ? RowChange::none : RowChange::order);
  for (const Schema* input : inputs.subspan(1)) {
    add_geometries(keys, input->metadata);
    std::erase_if(keys, [&](const auto& entry) {
      const std::string& key = entry.first;
      if (key == pandas_key || key == geo_key || key == spark_key) return false;
      const auto other = find_key(input->metadata, key);
      return other != input->metadata.end() && other->second != entry.second;
    });
  }
  return keys;
}

std::vector<RangeIndex> range_indexes(const Schema& schema) try {
  const Json pandas = parsed(schema.metadata, pandas_key);
  if (pandas.is_null()) return {};
  const Json& levels = pandas.at("index_columns");
  FieldFinder columns(schema.fields);
  std::vector<RangeIndex> indexes;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const Json& range = levels.at(level);
    if (!range.is_object() || range.at("kind") != "range") continue;
    const Json& name = range.at("name");
    const bool has_free_name = name.is_string() && !columns.position(name.get<std::string>());
    RangeIndex index{.field = {has_free_name ? name.get<std::string>()
                                             : fmt::format("{}{}__", unnamed_level, level),
                               {TypeId::int64}},
                     .level = level,
                     .is_named = !name.is_null(),
                     .start = range.at("start"),
                     .step = range.at("step")};
    index.is_data = index.is_named || index.start != 0 || index.step != 1 || levels.size() > 1;
    const std::optional<std::int64_t> length = length_of(index, range.at("stop"));
    if (!length || columns.position(index.field.name)) continue;
    index.length = *length;
    indexes.push_back(std::move(index));
  }
  return indexes;
} catch (const Json::exception&) {
  return {};
}

std::vector<RangeIndex> named_range_indexes(const Schema& schema, std::int64_t rows) {
  const auto entry = find_key(schema.metadata, pandas_key);
  if (entry == schema.metadata.end()) return {};
  // A folder may hold thousands of files, each with a long key that pyarrow began so.
  const std::string_view text = entry->second;
  constexpr std::string_view unnamed = R"({"index_columns": [{"kind": "range", "name": null,)";
  if (text.find(R"("range")", text.starts_with(unnamed) ? unnamed.size() : 0) == text.npos)
    return {};
  std::vector<RangeIndex> indexes = range_indexes(schema);
  std::erase_if(indexes,
                [&](const RangeIndex& index) { return !index.is_named || index.length != rows; });
  return indexes;
}

Schema with_index_column(Schema schema, const RangeIndex& index) {
  schema.fields.push_back(index.field);
  edit_key(schema.metadata, pandas_key, [&](Json& pandas) {
    Json& described = pandas.at("index_columns").at(index.level);
    pandas.at("columns").push_back(untyped_entry(described.at("name"), index.field.name));
    pandas["columns"].back()["metadata"] = {{"kind", "range"}};
    described = index.field.name;
    return true;
  });
  return schema;
}

std::vector<std::string> index_columns(const KeyValues& keys) {
  const Json pandas = parsed(keys, pandas_key);
  std::vector<std::string> names;
  if (!pandas.contains("index_columns")) return names;
  for (const Json& index : pandas["index_columns"]) {
    if (index.is_string()) names.push_back(index);
  }
  return names;
}

std::vector<std::string> leftover_index_columns(const KeyValues& keys, const Schema& target) {
  std::vector<std::string> names = index_columns(keys);
  std::erase_if(names, [&](const std::string& name) {
    return target.find(name) || !(name.starts_with(unnamed_level) || was_range(keys, name));
  });
  return names;
}

KeyValues without_row_count(const Schema& schema) {
  KeyValues keys = schema.metadata;
  const std::vector<RangeIndex> ranges = range_indexes(schema);
  if (ranges.size() != 1 || ranges.front().is_named || ranges.front().is_data) return keys;
  const KeyValues derived = derived_keys(schema, schema.fields, RowChange::order);
  const auto pandas = find_key(derived, pandas_key);
  for (auto& [key, value] : keys) {
    if (key == pandas_key && pandas != derived.end()) value = pandas->second;
  }
  return keys;
}

}  // namespace marquet
