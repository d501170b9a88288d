#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "marquet/text.hpp"
#include "operations/describe/data_summary.hpp"
#include "operations/describe/file_summary.hpp"
#include "operations/describe/sections.hpp"

namespace marquet {
namespace {

std::string bar(std::uint64_t bytes, std::uint64_t most) {
  constexpr std::array<std::string_view, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  constexpr double longest = 16 * 8;
  if (bytes == 0) return {};
  const auto length = static_cast<std::size_t>(
      std::ceil(longest * static_cast<double>(bytes) / static_cast<double>(most)));
  std::string text;
  for (std::size_t whole = 0; whole < length / 8; ++whole) text += "█";
  return text += eighths[length % 8];
}

template <typename Items, typename Name>
std::string joined(const Items& items, const Name& name) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(name(item));
  return text;
}

template <typename Code>
std::string name_list(const std::vector<Code>& codes) {
  return joined(codes, [](Code code) { return to_string(code); });
}

std::string coverage(std::size_t chunks, std::size_t row_groups, std::uint64_t bytes) {
  if (chunks == 0) return "no";
  const std::string size = bytes == 0 ? "yes" : format_bytes(bytes);
  return chunks == row_groups ? size : fmt::format("{} ({} of {})", size, chunks, row_groups);
}

std::string overview(const File& file) {
  const Metadata& metadata = file.metadata();
  std::string text = fmt::format(
      "{}\n  rows        {}\n  row groups  {}\n  columns     {}\n  size        {} (footer {})\n",
      printable(file.name()), metadata.num_rows(), metadata.row_groups().size(),
      metadata.columns().size(), format_bytes(metadata.file_bytes()),
      format_bytes(metadata.footer_bytes()));
  if (!metadata.created_by().empty())
    text += fmt::format("  written by  {}\n", printable(metadata.created_by()));
  return text;
}

void add_fields(const std::vector<Field>& fields, std::size_t depth, Section& section) {
  for (const Field& field : fields) {
    const DataType& type = field.type;
    std::string type_text = type.id == TypeId::list  ? "list"
                            : type.id == TypeId::map ? "map"
                            : type.is_nested()       ? "struct"
                                                     : to_string(type);
    if (type.layout == Layout::fixed_size) type_text += fmt::format(" of {}", type.width);
    if (!type.annotation.empty()) type_text += " (annotated)";
    section.add({std::string(2 * depth, ' ') + field.name, type_text, field.nullable ? "yes" : "no",
                 if_known(field.field_id)});
    add_fields(type.id == TypeId::map ? type.children[0].type.children : type.children, depth + 1,
               section);
  }
}

std::string schema_section(const Metadata& metadata) {
  Section section("Schema", {"field", "type", "nullable", "id"});
  add_fields(metadata.schema().fields, 0, section);
  return section.finish();
}

std::string storage_section(const Metadata& metadata, const FileSummary& summary) {
  Section section("Storage", {"column", "type", "codec", "encodings", "unpacked", "size", ""});
  std::uint64_t most = 0;
  for (const ColumnSummary& column : summary.columns) most = std::max(most, column.bytes);
  for (std::size_t index = 0; index < summary.columns.size(); ++index) {
    const LeafColumn& leaf = metadata.columns()[index];
    const ColumnSummary& column = summary.columns[index];
    section.add({leaf.name, std::string(to_string(leaf.physical_type)), name_list(column.codecs),
                 name_list(column.encodings), size_text(column.uncompressed_bytes),
                 size_text(column.bytes), bar(column.bytes, most)});
  }
  return section.finish();
}

std::string statistics_section(const Metadata& metadata, const FileSummary& summary) {
  Section section("Statistics", {"column", "nulls", "min", "max", "page index", "Bloom filter"});
  for (std::size_t index = 0; index < summary.columns.size(); ++index) {
    const LeafColumn& leaf = metadata.columns()[index];
    const ColumnSummary& column = summary.columns[index];
    section.add({leaf.name, if_known(column.statistics.null_count),
                 bound_text(column.statistics.min, leaf.type),
                 bound_text(column.statistics.max, leaf.type),
                 coverage(column.offset_indexes, summary.row_groups, column.page_index_bytes),
                 coverage(column.bloom_filters, summary.row_groups, column.bloom_filter_bytes)});
  }
  return section.finish();
}

std::string row_group_section(const Metadata& metadata) {
  std::vector<std::pair<const RowGroupMetadata*, ByteRange>> groups;
  std::uint64_t most = 0;
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    if (!group.described) continue;
    most = std::max(most,
                    groups.emplace_back(&group, metadata.byte_range(group.ordinal)).second.length);
  }
  Section section("Row groups",
                  {"#group", "#first row", "#rows", "#offset", "sorted by", "size", ""});
  for (const auto& [group, range] : groups) {
    const std::string order = joined(group->sorting_columns, [&](const SortingColumn& key) {
      return metadata.columns()[key.column].name + (key.descending ? " desc" : "");
    });
    section.add({group->ordinal, group->first_row, group->num_rows, range.offset, order,
                 size_text(range.length), bar(range.length, most)});
  }
  return section.finish();
}

std::string lookup_section(const Metadata& metadata, const FileSummary& summary) {
  Section section(
      "Lookups: about what is needed for a value that one row has, after the footer and indexes",
      {"by", "#row groups", "to find it", "whole row", "cheaper with (marquet write)"});
  for (const LookupCost& cost : summary.lookups) {
    const LeafColumn& leaf = metadata.columns()[cost.column];
    section.add({leaf.name, std::lround(cost.row_groups), size_text(cost.search_bytes),
                 size_text(cost.search_bytes + cost.row_bytes), advice(cost.remedy, leaf)});
  }
  return section.finish();
}

std::string metadata_section(const Metadata& metadata) {
  Section section("Metadata", {"key", "value"});
  for (const auto& [key, value] : metadata.schema().metadata) section.add({key, value});
  return section.finish();
}

std::string page_section(const Metadata& metadata, const FileSummary& summary) {
  Section section("Pages", {"#group", "column", "page", "encoding", "#offset", "#bytes",
                            "#unpacked", "#values", "first row", "nulls", "min", "max"});
  for (const PageSummary& page : summary.pages) {
    const LeafColumn& leaf = metadata.columns()[page.column];
    const bool is_dictionary = page.header.type == PageType::dictionary;
    section.add({page.row_group, leaf.name, is_dictionary ? "dictionary" : if_known(page.ordinal),
                 std::string(to_string(page.header.encoding)), page.range.offset, page.range.length,
                 page.header.uncompressed_bytes, page.header.value_count,
                 page.location ? std::to_string(page.location->first_row) : "",
                 if_known(page.statistics.null_count), bound_text(page.statistics.min, leaf.type),
                 bound_text(page.statistics.max, leaf.type)});
  }
  return section.finish();
}

std::string key_index_text(const DataSummary& summary) {
  if (!summary.key_index) return "not known (" + summary.key_index_doubt + ")";
  const IndexStatus& index = *summary.key_index;
  if (index.keys.empty()) return "none";
  return fmt::format("{}: {} of {} covered, {}", joined(index.keys, printable),
                     index.files - index.files_unindexed, counted(index.files, "file"),
                     format_bytes(index.bytes));
}

std::string overview(const DataSummary& summary) {
  std::string text = summary.name + '\n';
  const auto add = [&](std::string_view label, const auto& value) {
    text += fmt::format("  {:<12}{}\n", label, value);
  };
  if (!summary.table_version.empty()) add("version", summary.table_version);
  add("files", summary.files);
  add("rows", summary.deleted_rows == 0
                  ? std::to_string(summary.rows)
                  : fmt::format("{} (the figures below include {} more that are deleted)",
                                summary.rows, summary.deleted_rows));
  if (summary.is_text) return text;
  add("row groups", summary.row_groups);
  add("size", summary.files < 2 ? format_bytes(summary.bytes)
                                : fmt::format("{} (files of {} to {})", format_bytes(summary.bytes),
                                              format_bytes(summary.smallest_file),
                                              format_bytes(summary.largest_file)));
  add("key index", key_index_text(summary));
  return text;
}

std::string totals_section(const DataSummary& summary) {
  Section section("Columns", {"column", "type", "nulls", "min", "max"});
  for (const ColumnTotals& column : summary.columns) {
    section.add({column.name, to_string(column.type), if_known(column.statistics.null_count),
                 bound_text(column.statistics.min, column.type),
                 bound_text(column.statistics.max, column.type)});
  }
  return section.finish();
}

std::string sizes_section(const DataSummary& summary) {
  Section section("Storage", {"column", "page index", "Bloom filter", "size", ""});
  std::uint64_t most = 0;
  for (const ColumnTotals& column : summary.columns) most = std::max(most, column.bytes);
  for (const ColumnTotals& column : summary.columns) {
    if (column.stored == 0) continue;
    const auto share = [&](std::uint64_t files) {
      return files == 0               ? "no"
             : files == column.stored ? "yes"
                                      : fmt::format("{} of {} files", files, column.stored);
    };
    section.add({column.name, share(column.page_indexes), share(column.bloom_filters),
                 size_text(column.bytes), bar(column.bytes, most)});
  }
  return section.finish();
}

std::string drift_section(const DataSummary& summary) {
  Section section("Where the files differ", {"column", "stored as", "#files", "the first"});
  for (const ColumnTotals& column : summary.columns) {
    if (!column.drifts()) continue;
    for (const auto& [type, files, first_file] : column.forms) {
      section.add({column.name, type.empty() ? "(missing)" : type, files, first_file});
    }
  }
  return section.finish(0);  // A file's name is not to be cut.
}

}  // namespace

std::string summary_as_text(const DataSummary& summary) {
  const std::string text = overview(summary) + totals_section(summary);
  return summary.is_text ? text : text + sizes_section(summary) + drift_section(summary);
}

std::string describe_as_text(const File& file, const FileSummary& summary) {
  const Metadata& metadata = file.metadata();
  return overview(file) + schema_section(metadata) + storage_section(metadata, summary) +
         statistics_section(metadata, summary) + row_group_section(metadata) +
         lookup_section(metadata, summary) + metadata_section(metadata) +
         page_section(metadata, summary);
}

}  // namespace marquet
