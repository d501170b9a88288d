#include "iceberg/write/data_files.hpp"

#include <algorithm>

#include "arrow/calendar.hpp"
#include "base/fail.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/transform.hpp"
#include "iceberg/metadata/types.hpp"
#include "remote/http/url.hpp"
#include "table/unique.hpp"

namespace marquet::iceberg {
namespace {

/// The table's order, or none if it needs a transform or a column that is gone.
std::vector<SortKey> sort_keys(const TableMetadata& table) {
  const Schema& schema = table.current_schema().columns;
  std::vector<SortKey> keys;
  for (const SortField& field : table.sort_order.fields) {
    const auto path = find_field(schema, field.source_id);
    if (!path || field.transform.kind != Transform::Kind::identity) return {};
    keys.push_back({dotted_name(schema, *path), field.descending, field.nulls_first});
  }
  return keys;
}

WriteOptions write_options(const TableMetadata& table) {
  constexpr std::pair<const char*, const char*> settings[] = {
      {"write.parquet.compression-codec", "compression"},
      {"write.parquet.compression-level", "compression_level"},
      {"write.parquet.row-group-size-bytes", "row_group_bytes"},
      {"write.parquet.row-group-limit", "row_group_rows"},
      {"write.parquet.page-size-bytes", "page_bytes"},
      {"write.parquet.page-row-limit", "page_rows"},
  };
  WriteOptions options{.keys = key_columns(table)};
  for (const auto& [property, option] : settings) {
    const auto found = table.properties.find(property);
    try {
      if (found != table.properties.end()) options.set(option, found->second);
    } catch (const Error& error) {
      throw error.within("property " + quote(property));
    }
  }
  // Other engines pass over a level that the codec has no use for.
  if (options.compression == Codec::none || options.compression == Codec::snappy) {
    options.compression_level.reset();
  }
  return options;
}

std::string readable(const Value& value, const Transform& transform, const DataType& type) {
  const auto* number = value.get<std::int64_t>();
  switch (number == nullptr ? Transform::Kind::identity : transform.kind) {
    case Transform::Kind::year: return std::to_string(1970 + *number);
    case Transform::Kind::month:
      return fmt::format("{}-{:02}", 1970 + floor_divide(*number, 12),
                         floor_modulo(*number, 12) + 1);
    case Transform::Kind::hour:
      return fmt::format("{}-{:02}",
                         to_string(Date{static_cast<std::int32_t>(floor_divide(*number, 24))}),
                         floor_modulo(*number, 24));
    default: return to_string(value, type);
  }
}

// Only people read these, so they may be cut to what every file system takes.
std::string folder_part(std::string_view text) { return percent_encode(text.substr(0, 40)); }

PartitionSource source_of(const PartitionField& field, const Schema& schema) {
  if (field.transform.kind == Transform::Kind::always_null) return {};
  const auto path = find_field(schema, field.source_id);
  if (!path || !accepts(field.transform, schema.at(*path).type)) {
    fail(ErrorKind::unsupported, "partition field {} has an unknown transform or column",
         quote(field.name));
  }
  return {*path, [transform = field.transform, type = schema.at(*path).type](const Value& value) {
            return transformed(transform, value, type);
          }};
}

}  // namespace

DataLayout::DataLayout(const TableMetadata& metadata, const DataOptions& data, Runtime runtime)
    : table(metadata),
      schema(metadata.current_schema().columns),
      spec(metadata.default_spec()),
      partition_type(spec.partition_type(metadata.current_schema())),
      describer(metadata),
      options(write_options(metadata)),
      target_bytes(static_cast<std::uint64_t>(
          number_property(metadata.properties, "write.target-file-size-bytes")
              .value_or(512 << 20))),
      append_id_(random_uuid()) {
  options.sort_by = data.sort_by.empty() ? sort_keys(metadata) : data.sort_by;

  options.memory_bytes = data.memory_bytes;
  options.runtime = std::move(runtime);
  if (data.sort_by.empty() && !options.sort_by.empty()) sort_order_id = metadata.sort_order.id;
}

std::string DataLayout::new_location(const std::vector<Value>& partition) {
  std::string location = data_folder(table);
  for (std::size_t index = 0; index < partition.size(); ++index) {
    const PartitionField& field = spec.fields[index];
    const std::string value =
        readable(partition[index], field.transform, partition_type[index].type);
    location += fmt::format("/{}={}", folder_part(field.name), folder_part(value));
  }
  return location + "/" + data_file_name(append_id_, files_++);
}

void write_data_files(const TableMetadata& table, BatchReader& batches, const DataOptions& options,
                      const Runtime& runtime, WrittenFiles& written, const DataFileHandler& on_file,
                      const RowsHandler& inspect) {
  DataLayout layout(table, options, runtime);
  FilesPlan plan{.schema = layout.schema,
                 .stored = layout.schema,
                 .options = layout.options,
                 .file_bytes = layout.target_bytes};
  for (const PartitionField& field : layout.spec.fields) {
    plan.partition.push_back(source_of(field, layout.schema));
  }
  plan.new_location = [&](const std::vector<Value>& partition) {
    return layout.new_location(partition);
  };
  plan.on_file = [&](const std::string& location, const std::vector<Value>& partition,
                     const Metadata& footer) {
    DataFile file =
        layout.describer.describe(location, footer, layout.describer.columns_of(footer));
    file.partition = partition;
    file.sort_order_id = layout.sort_order_id;
    on_file(file);
  };
  write_partitioned(batches, Fit::table, std::move(plan), written, inspect);
}

}  // namespace marquet::iceberg
