#include "flags.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "marquet/cache.hpp"
#include "marquet/describe.hpp"
#include "marquet/option_values.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

using Text = const std::string&;

[[noreturn]] void refuse(Text value, Text expected) {
  throw Error(ErrorKind::invalid_argument, quote(value) + " is not " + expected);
}

std::pair<std::string, std::string> split_setting(Text text) {
  const std::size_t equals = text.find('=');
  // The text may be a secret that lacks its name, so it is not shown.
  if (equals == text.npos) throw Error(ErrorKind::invalid_argument, "expected NAME=VALUE");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

RowRange parse_range(Text text) {
  const std::size_t colon = text.find(':');
  if (colon == text.npos) refuse(text, "a range such as 100:200");
  RowRange range{0, std::numeric_limits<std::int64_t>::max()};
  if (colon != 0) range.begin = parse_count(text.substr(0, colon));
  if (colon + 1 != text.size()) range.end = parse_count(text.substr(colon + 1));
  if (range.end < range.begin) refuse(text, "a range that runs forwards");
  return range;
}

template <typename T, typename Parse>
auto add_to(Choice<T>& choice, Parse parse) {
  return [&choice, parse](Text list) {
    if (!choice.items) choice.items.emplace();
    for (Text item : parse_list(list)) choice.items->push_back(parse(item));
  };
}

/// `value`, or else `COLUMN=value`.
auto set_for_all_or_one(WriteOptions& options, Text name) {
  return [&options, name](Text value) {
    const std::size_t equals = value.rfind('=');
    if (equals == value.npos) return options.set(name, value);
    options.set(name + "." + value.substr(0, equals), value.substr(equals + 1));
  };
}

}  // namespace

Flags in_group(Text group, Flags flags) {
  for (Flag& flag : flags) flag.group = group;
  return flags;
}

std::string extension_of(Text path) {
  const std::size_t dot = path.rfind('.');
  std::string extension = dot == path.npos ? "" : path.substr(dot + 1);
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

bool or_say_why(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (was_interrupted() || output_was_closed()) throw;
    say(error.what());
    return false;
  }
}

bool for_each_file(const Operands& operands, const StorageOptions& storage,
                   const OpenOptions& options, const std::function<void(const File&)>& visit) {
  bool succeeded = true;
  for (Text operand : operands) {
    const bool was_listed = or_say_why([&] {
      for (Result<File>& file : open_each({operand, storage}, options)) {
        check_interrupt();
        if (!or_say_why([&] { visit(file.value()); })) succeeded = false;
      }
    });
    succeeded = succeeded && was_listed;
  }
  return succeeded;
}

std::vector<Input> to_inputs(std::span<const std::string> operands, const StorageOptions& storage) {
  if (std::count(operands.begin(), operands.end(), "-") > 1) {
    throw UsageError{"standard input can be read only once"};
  }
  std::vector<Input> inputs;
  for (Text operand : operands) {
    inputs.push_back(operand == "-" ? Input(descriptor_stream(STDIN_FILENO, "stdin"))
                                    : Input(Location(operand, storage)));
  }
  return inputs;
}

void set_storage(StorageOptions& options, Text setting) {
  const auto [name, value] = split_setting(setting);
  options.set(name, value);
}

Flags storage_flags(StorageOptions& options) {
  return in_group("Storage and limits",
                  {{"--storage",
                    "NAME=VALUE",
                    "A setting for a store or HTTP, such as region=eu-west-1",
                    [&options](Text setting) { set_storage(options, setting); },
                    {"endpoint=", "region=", "profile=", "anonymous=true", "header."}}});
}

Flags open_flags(OpenOptions& options) {
  options.notice = say_note;
  const auto set = [&](Text name) { return [&options, name](Text v) { options.set(name, v); }; };
  // A command reads a page once, so there is little to keep in memory.
  const auto cache = std::make_shared<CacheOptions>(CacheOptions{.memory_bytes = 32 << 20});
  const auto make_cache = [&options, cache](Text directory) {
    cache->set("directory", directory);
    options.cache = directory.empty() ? nullptr : std::make_shared<Cache>(*cache);
  };
  return in_group(
      "Storage and limits",
      {{"--timeout", "SECONDS", "Give up on opening, or on reading rows, after this long",
        set("timeout")},
       {"--index-location", "URL", "The key index's folder, if it is not beside the data",
        set("index_location")},
       {"--table-version", "VERSION", "For a table's root: a version, snapshot, branch or tag",
        set("table_version")},
       {.names = "--cache-disk-bytes",
        .value = "SIZE",
        .help = "The size of the cache on disk ($MARQUET_CACHE_DISK_BYTES)",
        .set = [cache](Text v) { cache->set("disk_bytes", v); },
        .variable = "MARQUET_CACHE_DISK_BYTES"},
       {.names = "--cache-directory",
        .value = "FOLDER",
        .help = "Keep what is fetched here, for later runs ($MARQUET_CACHE_DIRECTORY)",
        .set = make_cache,
        .variable = "MARQUET_CACHE_DIRECTORY"},
       {"--tail-bytes", "SIZE", "The length of the first read", set("tail_bytes")},
       {"--int96-unit",
        "UNIT",
        "Read INT96 timestamps as ms, us or ns",
        set("int96_unit"),
        {"ms", "us", "ns"}},
       {"--max-footer-bytes", "SIZE", "Refuse a larger footer (default 512MiB)",
        set("max_footer_bytes")},
       {"--max-page-bytes", "SIZE", "Refuse a larger page (default 1.5GiB)", set("max_page_bytes")},
       {"--max-nesting", "N", "Refuse a deeper schema (default 128)", set("max_nesting")}});
}

Flags filter_flags(std::string& where, std::vector<Value>& params) {
  const auto set_where = [&where](Text filter) {
    if (!where.empty()) throw Error(ErrorKind::invalid_argument, "give it once, and use AND");
    where = filter;
  };
  return {{"-w,--where", "EXPR", "Keep the rows that match this SQL condition", set_where},
          {"-p,--param", "VALUE", "The value of the next ? in --where",
           [&params](Text v) { params.emplace_back(v); }}};
}

Flags selection_flags(ReadOptions& options) {
  const Flags filter = filter_flags(std::get<std::string>(options.where), options.params);
  return {{"-c,--columns", "A,B", "The columns to give, in this order",
           add_to(options.columns, [](Text name) { return name; })},
          filter[0],
          filter[1],
          {"--row-groups", "0,3", "Only these row groups", add_to(options.row_groups, parse_count)},
          {"--rows", "100:200", "Only these rows, from 0 and before any filter",
           add_to(options.rows, parse_range)},
          {"-n,--limit", "N", "At most this many rows", [&](Text v) { options.set("limit", v); }},
          {"--order-by", "COL", "Give the rows in this order, such as 'ts desc, id'",
           [&](Text v) { options.set("order_by", v); }},
          {"--after", "CURSOR", "Only rows after the one that --cursor printed",
           [&](Text v) { options.set("after", v); }},
          {"--variants",
           "FORM",
           "stored (default) or json",
           [&](Text v) { options.set("variants", v); },
           {"stored", "json"}},
          {"--read-ahead-bytes", "SIZE", "What reading may hold (default 256MiB)",
           [&](Text v) { options.set("read_ahead_bytes", v); }}};
}

Flags text_flags(TextOptions& options) {
  const auto set = [&](Text name) { return [&options, name](Text v) { options.set(name, v); }; };
  const auto unset = [&](Text name) {
    return [&options, name](Text v) { options.set(name, parse_switch(v) ? "false" : "true"); };
  };
  return in_group(
      "Reading CSV and JSON (detected unless given)",
      {{"--schema", "COLUMNS", "Types, such as 'zip string, at timestamp'", set("schema")},
       {"--input-format",
        "FORMAT",
        "csv, tsv or jsonl",
        set("input_format"),
        {"csv", "tsv", "jsonl"}},
       {"--encoding", "NAME", "Such as windows-1251 or shift_jis", set("encoding")},
       {"--null", "TEXT", "A cell that means no value; repeat for more", set("nulls")},
       {"--date-order",
        "ORDER",
        "day-first or month-first",
        set("date_order"),
        {"day-first", "month-first"}},
       {"--decimal-mark", "CHAR", ". or ,", set("decimal_mark"), {".", ","}},
       {"--separator", "CHAR", "One character, or tab", set("separator")},
       {"--quote", "CHAR", "One character, or none (default \")", set("quote")},
       {"--backslash-escapes", "", "Inside quotes, \\\" is a quote", set("backslash_escapes")},
       {"--header", "", "The first row names the columns", set("header")},
       {"--no-header", "", "The first row is data", unset("header")},
       {"--trim", "", "Drop spaces round text that is not quoted", set("trim")},
       {"--no-trim", "", "Keep them", unset("trim")},
       {"--skip-lines", "N", "Lines above the table", set("skip_lines")},
       {"--skip-after-header", "N", "Lines between the header and the rows",
        set("skip_after_header")},
       {"--skip-footer", "N", "Lines below the table", set("skip_footer")},
       {"--line-bytes", "SIZE", "Refuse a longer record (default 128MiB)", set("line_bytes")}});
}

Flags input_flags(InputOptions& options) {
  Flags flags = {{"-c,--columns", "A,B", "The columns to keep, in this order",
                  add_to(options.columns, [](Text name) { return name; })}};
  for (Flag& flag : text_flags(options.text)) flags.push_back(std::move(flag));
  for (Flag& flag : open_flags(options.open)) flags.push_back(std::move(flag));
  return flags;
}

Flags write_flags(WriteOptions& options) {
  const auto set = [&](Text name) { return [&options, name](Text v) { options.set(name, v); }; };
  const auto set_each = [&](Text name, bool keep_quotes) {
    return [&options, name, keep_quotes](Text list) {
      for (Text item : parse_list(list, keep_quotes)) options.set(name, item);
    };
  };
  const auto set_item = [&](Text name) {
    return [&options, name](Text setting) {
      const auto [item, value] = split_setting(setting);
      options.set(name + "." + item, value);
    };
  };
  return in_group(
      "Writing Parquet",
      {{"-k,--key", "COL", "Lay the file out for lookups by this column", set_each("keys", false)},
       {"--layout",
        "NAME",
        "scan (default), or take for single rows by number",
        set("layout"),
        {"scan", "take"}},
       {"--sort-by", "COL", "Sort first, such as 'tenant, ts desc'", set_each("sort_by", true)},
       {"--presorted", "", "The rows already come in that order, unchecked", set("presorted")},
       {"--compression",
        "[COL=]CODEC",
        "zstd (default), snappy, gzip, brotli, lz4 or none",
        set_for_all_or_one(options, "compression"),
        {"zstd", "snappy", "gzip", "brotli", "lz4", "none"}},
       {"--compression-level", "[COL=]N", "The codec's own level",
        set_for_all_or_one(options, "compression_level")},
       {"--column-encoding", "COL=NAME", "Such as id=delta_binary_packed",
        set_item("column_encoding")},
       {"--row-group-bytes", "SIZE", "A row group's size in the file", set("row_group_bytes")},
       {"--row-group-rows", "N", "The most rows in a row group", set("row_group_rows")},
       {"--row-group-buffer-bytes", "SIZE", "The most that a row group holds, uncompressed",
        set("row_group_buffer_bytes")},
       {"--row-group-by", "COL", "A new row group whenever this column changes",
        set("row_group_by")},
       {"--page-bytes", "[COL=]SIZE", "A page's size before compression",
        set_for_all_or_one(options, "page_bytes")},
       {"--page-rows", "N", "The most rows in a page", set("page_rows")},
       {"--dictionary-bytes", "SIZE", "Where a dictionary stops growing", set("dictionary_bytes")},
       {"--metadata", "KEY=VALUE", "Store this in the footer", set_item("metadata")},
       {"--memory-bytes", "SIZE", "What writing and sorting may hold (default 256MiB)",
        set("memory_bytes")}});
}

Flag overwrite_flag(CreateOptions& options) {
  return {"--no-overwrite", "", "Fail if the destination exists",
          [&options](Text v) { options.overwrite = !parse_switch(v); }};
}

Flag switch_flag(Text names, Text help, bool& value) {
  return {names, "", help, [&value](Text v) { value = parse_switch(v); }};
}

}  // namespace marquet::cli
