#include <charconv>

#include "base/fail.hpp"
#include "base/setters.hpp"
#include "base/text.hpp"
#include "marquet/option_values.hpp"
#include "marquet/writer.hpp"

namespace marquet {
namespace {

int parse_level(std::string_view text) {
  text = trim(text);
  int level = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), level);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorKind::invalid_argument, "{} is not a level", quote(text));
  }
  return level;
}

std::int64_t parse_rows(std::string_view text) {
  const std::int64_t rows = parse_count(text);
  if (rows < 1) fail(ErrorKind::invalid_argument, "must be at least 1, not {}", rows);
  return rows;
}

FileLayout parse_layout(std::string_view text) {
  if (equal_ignoring_case(trim(text), "scan")) return FileLayout::scan;
  if (equal_ignoring_case(trim(text), "take")) return FileLayout::take;
  fail(ErrorKind::invalid_argument, "{} is not a layout (try scan or take)", quote(text));
}

using Text = std::string_view;
using Setter = OptionSetter<WriteOptions>;

constexpr Setter setters[] = {
    {"keys", [](WriteOptions& o, Text v) { o.keys.emplace_back(v); }},
    {"layout", [](WriteOptions& o, Text v) { o.layout = parse_layout(v); }},
    {"compression", [](WriteOptions& o, Text v) { o.compression = parse_codec(v); }},
    {"compression_level", [](WriteOptions& o, Text v) { o.compression_level = parse_level(v); }},
    {"row_group_bytes", [](WriteOptions& o, Text v) { o.row_group_bytes = parse_size(v); }},
    {"row_group_rows", [](WriteOptions& o, Text v) { o.row_group_rows = parse_rows(v); }},
    {"row_group_buffer_bytes",
     [](WriteOptions& o, Text v) { o.row_group_buffer_bytes = parse_size(v); }},
    {"row_group_by", [](WriteOptions& o, Text v) { o.row_group_by = v; }},
    {"page_bytes", [](WriteOptions& o, Text v) { o.page_bytes = parse_size(v); }},
    {"page_rows", [](WriteOptions& o, Text v) { o.page_rows = parse_rows(v); }},
    {"dictionary_bytes", [](WriteOptions& o, Text v) { o.dictionary_bytes = parse_size(v); }},
    {"sort_by", [](WriteOptions& o, Text v) { o.sort_by.push_back(SortKey::parse(v)); }},
    {"presorted", [](WriteOptions& o, Text v) { o.presorted = parse_switch(v); }},
    {"memory_bytes", [](WriteOptions& o, Text v) { o.memory_bytes = parse_size(v); }},
    {"column_encoding.COLUMN", nullptr,
     [](WriteOptions& o, Setter::Item column, Text v) {
       o.columns[column].encoding = parse_encoding(v);
     }},
    {"compression.COLUMN", nullptr,
     [](WriteOptions& o, Setter::Item column, Text v) {
       o.columns[column].compression = parse_codec(v);
     }},
    {"compression_level.COLUMN", nullptr,
     [](WriteOptions& o, Setter::Item column, Text v) {
       o.columns[column].compression_level = parse_level(v);
     }},
    {"page_bytes.COLUMN", nullptr,
     [](WriteOptions& o, Setter::Item column, Text v) {
       o.columns[column].page_bytes = parse_size(v);
     }},
    {"metadata.KEY", nullptr,
     [](WriteOptions& o, Setter::Item key, Text v) {
       std::erase_if(o.metadata, [&](const auto& entry) { return entry.first == key; });
       o.metadata.emplace_back(key, v);
     }},
};
constexpr OptionTable<WriteOptions> write_table{setters, "write option"};

}  // namespace

std::vector<std::string> WriteOptions::names() { return write_table.names(); }

void WriteOptions::set(std::string_view name, std::string_view value) {
  if (name == "column_encoding" || split_once(name, '.').first == "encoding") {
    fail(ErrorKind::invalid_argument, "no write option {} (try column_encoding.COLUMN)",
         quote(name));
  }
  write_table.set(*this, name, value);
}

}  // namespace marquet
