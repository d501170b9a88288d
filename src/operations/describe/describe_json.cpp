#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "operations/describe/data_summary.hpp"
#include "operations/describe/file_summary.hpp"

namespace marquet {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json to_json(const std::optional<ByteRange>& range) {
  return range ? Json{{"offset", range->offset}, {"length", range->length}} : Json();
}

/// A number or boolean where JSON has one for the value, and otherwise its text.
Json to_json(const std::optional<Value>& value, const DataType& type) {
  if (!value) return {};
  if (const auto* flag = value->get<bool>()) return *flag;
  if (const auto* number = value->get<std::int64_t>()) return *number;
  if (const auto* number = value->get<std::uint64_t>()) return *number;
  if (const auto* number = value->get<double>(); number != nullptr && std::isfinite(*number))
    return *number;
  return to_string(*value, type);
}

Json to_json(const Statistics& statistics, const DataType& type) {
  return {{"min", to_json(statistics.min, type)},
          {"max", to_json(statistics.max, type)},
          {"null_count", or_null(statistics.null_count)},
          {"nan_count", or_null(statistics.nan_count)}};
}

template <typename Code>
Json names_of(const std::vector<Code>& codes) {
  Json names = Json::array();
  for (const Code code : codes) names.push_back(to_string(code));
  return names;
}

Json fields_of(const std::vector<Field>& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    list.push_back({{"name", field.name},
                    {"type", to_string(field.type)},
                    {"nullable", field.nullable},
                    {"field_id", or_null(field.field_id)}});
    if (field.type.layout == Layout::fixed_size) list.back()["list_size"] = field.type.width;
    if (field.type.is_nested()) list.back()["children"] = fields_of(field.type.children);
  }
  return list;
}

Json columns_of(const Metadata& metadata, const FileSummary& summary) {
  Json list = Json::array();
  for (const LeafColumn& leaf : metadata.columns()) {
    const ColumnSummary& column = summary.columns[list.size()];
    list.push_back({{"name", leaf.name},
                    {"type", to_string(leaf.type)},
                    {"physical_type", to_string(leaf.physical_type)},
                    {"codecs", names_of(column.codecs)},
                    {"encodings", names_of(column.encodings)},
                    {"bytes", column.bytes},
                    {"uncompressed_bytes", column.uncompressed_bytes},
                    {"page_index_bytes", column.page_index_bytes},
                    {"bloom_filter_bytes", column.bloom_filter_bytes},
                    {"statistics", to_json(column.statistics, leaf.type)},
                    {"lookup", nullptr}});
  }
  for (const LookupCost& cost : summary.lookups) {
    const std::string remedy = advice(cost.remedy, metadata.columns()[cost.column]);
    list[cost.column]["lookup"] = {{"row_groups", cost.row_groups},
                                   {"search_bytes", cost.search_bytes},
                                   {"row_bytes", cost.row_bytes},
                                   {"advice", remedy.empty() ? Json() : Json(remedy)}};
  }
  return list;
}

Json to_json(const ChunkMetadata& chunk, const LeafColumn& leaf) {
  return {{"column", leaf.name},
          {"offset", chunk.range.offset},
          {"bytes", chunk.range.length},
          {"uncompressed_bytes", chunk.uncompressed_bytes},
          {"values", chunk.value_count},
          {"codec", to_string(chunk.codec)},
          {"encodings", names_of(chunk.encodings)},
          {"statistics", to_json(chunk.statistics, leaf.type)},
          {"column_index", to_json(chunk.column_index)},
          {"offset_index", to_json(chunk.offset_index)},
          {"bloom_filter", to_json(chunk.bloom_filter)}};
}

Json to_json(const PageSummary& page, const LeafColumn& leaf) {
  return {{"type", to_string(page.header.type)},
          {"encoding", to_string(page.header.encoding)},
          {"offset", page.range.offset},
          {"bytes", page.range.length},
          {"uncompressed_bytes", page.header.uncompressed_bytes},
          {"values", page.header.value_count},
          {"checksum", or_null(page.header.crc)},
          {"first_row", page.location ? Json(page.location->first_row) : Json()},
          {"rows", page.location ? Json(page.location->num_rows) : Json()},
          {"statistics", to_json(page.statistics, leaf.type)}};
}

Json row_groups_of(const Metadata& metadata, std::span<const PageSummary> pages) {
  const std::span<const LeafColumn> leaves = metadata.columns();
  Json list = Json::array();
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    if (!group.described) continue;
    Json sorting = Json::array();
    for (const SortingColumn& key : group.sorting_columns) {
      sorting.push_back({{"column", leaves[key.column].name},
                         {"descending", key.descending},
                         {"nulls_first", key.nulls_first}});
    }
    Json chunks = Json::array();
    for (std::size_t column = 0; column < leaves.size(); ++column) {
      chunks.push_back(to_json(metadata.chunk(group.ordinal, column), leaves[column]));
      for (; !pages.empty() && pages[0].row_group == group.ordinal && pages[0].column == column;
           pages = pages.subspan(1)) {
        chunks.back()["pages"].push_back(to_json(pages[0], leaves[column]));
      }
    }
    const ByteRange range = metadata.byte_range(group.ordinal);
    list.push_back({{"ordinal", group.ordinal},
                    {"first_row", group.first_row},
                    {"rows", group.num_rows},
                    {"offset", range.offset},
                    {"bytes", range.length},
                    {"uncompressed_bytes", group.uncompressed_bytes},
                    {"sorting_columns", std::move(sorting)},
                    {"chunks", std::move(chunks)}});
  }
  return list;
}

Json to_json(const ColumnTotals& column, bool is_text) {
  Json json{{"name", column.name},
            {"type", to_string(column.type)},
            {"null_count", or_null(column.statistics.null_count)},
            {"min", to_json(column.statistics.min, column.type)},
            {"max", to_json(column.statistics.max, column.type)}};
  if (is_text) return json;
  Json drift = Json::array();
  for (const auto& [type, files, first_file] : column.forms) {
    drift.push_back({{"type", type.empty() ? Json() : Json(type)},
                     {"files", files},
                     {"first_file", first_file}});
  }
  json.update({{"bytes", column.bytes},
               {"files", column.stored},
               {"files_with_page_index", column.page_indexes},
               {"files_with_bloom_filter", column.bloom_filters},
               {"drift", column.drifts() ? std::move(drift) : Json::array()}});
  return json;
}

Json to_json(const IndexStatus& index) {
  return {{"keys", index.keys},
          {"files", index.files},
          {"files_unindexed", index.files_unindexed},
          {"bytes", index.bytes}};
}

}  // namespace

std::string summary_as_json(const DataSummary& summary) {
  Json whole{{"name", summary.name}, {"files", summary.files}, {"rows", summary.rows}};
  if (!summary.table_version.empty()) whole["table_version"] = summary.table_version;
  if (!summary.is_text) {
    whole.update({{"deleted_rows", summary.deleted_rows},
                  {"row_groups", summary.row_groups},
                  {"bytes", summary.bytes},
                  {"key_index", summary.key_index ? to_json(*summary.key_index) : Json()}});
  }
  Json& columns = whole["columns"] = Json::array();
  for (const ColumnTotals& column : summary.columns)
    columns.push_back(to_json(column, summary.is_text));
  return whole.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::string describe_as_json(const File& file, const FileSummary& summary) {
  const Metadata& metadata = file.metadata();
  // An ordered object would search all its keys for each new one.
  std::map<std::string, std::string> key_values;
  for (const auto& [key, value] : metadata.schema().metadata) key_values[key] = value;
  const Json whole{{"name", file.name()},
                   {"file_bytes", metadata.file_bytes()},
                   {"footer_bytes", metadata.footer_bytes()},
                   {"rows", metadata.num_rows()},
                   {"created_by", metadata.created_by()},
                   {"format_version", metadata.format_version()},
                   {"metadata", Json::object_t(key_values.begin(), key_values.end())},
                   {"schema", fields_of(metadata.schema().fields)},
                   {"columns", columns_of(metadata, summary)},
                   {"row_groups", row_groups_of(metadata, summary.pages)}};
  return whole.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace marquet
