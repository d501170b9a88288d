#include "output.hpp"

#include "flags.hpp"
#include "marquet/option_values.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

using Text = const std::string&;

Codec compression_by_extension(Text path) {
  const std::string extension = extension_of(path);
  if (extension == "gz" || extension == "gzip") return Codec::gzip;
  if (extension == "zst" || extension == "zstd") return Codec::zstd;
  return Codec::none;
}

/// A name must not promise a compression that the bytes lack. Parquet's own codec is often put at
/// the end of its name, so only the usual endings of whole files count against it.
void check_compression_in_name(Text path, bool is_parquet) {
  const std::string extension = extension_of(path);
  if (is_parquet && (extension == "gz" || extension == "zst")) {
    throw UsageError{"Parquet is not compressed as a whole, but the name ends in ." + extension +
                     " (--compression chooses the codec inside it)"};
  }
  for (const char* other : {"bz2", "xz", "lzma", "zip", "7z", "tgz", "lz4", "br", "snappy"}) {
    if (is_parquet || extension != other) continue;
    throw UsageError{"text cannot be written as ." + extension + " (end the name in .gz or .zst)"};
  }
}

std::string format_by_extension(Text path) {
  const bool compressed = compression_by_extension(path) != Codec::none;
  const std::string extension = extension_of(compressed ? path.substr(0, path.rfind('.')) : path);
  for (const char* format : {"csv", "tsv", "jsonl", "ndjson", "json", "parquet"}) {
    if (extension == format) return format;
  }
  check_compression_in_name(path, false);
  throw UsageError{"the name " + quote(path) + " does not tell the format (give --format)"};
}

std::string stats_line(const Stats& stats, bool as_json) {
  std::string line;
  for (const auto& [name, counter] : Stats::counters()) {
    if (!line.empty()) line += as_json ? ", " : " ";
    line +=
        (as_json ? quote(name) + ": " : std::string(name) + "=") + std::to_string(stats.*counter);
  }
  return as_json ? "{" + line + "}\n" : line + "\n";
}

}  // namespace

std::unique_ptr<Sink> binary_output() {
  if (output_is_terminal()) throw UsageError{"Parquet is not for a terminal (name a file)"};
  return output_sink();
}

void RowOutput::set_format(Text format) {
  has_format_ = true;
  parquet_ = format == "parquet";
  if (!parquet_) print_.set("format", format);
}

void RowOutput::set_stats(Text format) {
  if (format != "json" && format != "text" && format != "true") {
    throw Error(ErrorKind::invalid_argument, quote(format) + " is not json or text");
  }
  stats_ = format == "json" ? StatsFormat::json : StatsFormat::text;
}

Flags RowOutput::flags() {
  return in_group(
      "Output",
      {{"-f,--format",
        "FORMAT",
        "table (default), csv, tsv, jsonl or parquet",
        [this](Text v) { set_format(v); },
        {"table", "csv", "tsv", "jsonl", "parquet"}},
       {"-o,--output", "FILE", "A path or a bucket's URL, whose extension can tell the format",
        [this](Text v) { path_ = v; }},
       overwrite_flag(create_),
       switch_flag("--count", "Print only the number of rows", count_),
       {"--no-header", "", "Leave the column names out",
        [this](Text v) { print_.header = !parse_switch(v); }},
       {"--separator", "CHAR", "For CSV: one character, or tab",
        [this](Text v) { print_.set("separator", v); }},
       switch_flag("--guard-formulas", "For CSV: put ' before text that a spreadsheet would run",
                   print_.guard_formulas),
       {"--cell-width", "N", "For a table: cut longer cells (60 on a terminal; 0 for never)",
        [this](Text v) { cell_width_ = parse_count(v); }},
       {"--stats", "", "Say what the read cost; --stats=json for programs",
        [this](Text v) { set_stats(v); }},
       switch_flag("--explain", "Say what each step ruled out and fetched", explain_),
       switch_flag("--cursor", "With --order-by: say where the rows ended, for --after", cursor_)});
}

Flags RowOutput::choice_flags() {
  const auto add_to_count_by = [this](Text list) {
    for (Text column : parse_list(list)) count_by_.push_back(column);
  };
  return {
      {"--tail", "N", "Only the last N rows", [this](Text v) { tail_ = parse_count(v); }},
      {"--sample", "N", "Only N rows, picked at random",
       [this](Text v) { sample_ = parse_count(v); }},
      {"--seed", "N", "Pick the same sample each time", [this](Text v) { seed_ = parse_count(v); }},
      {"--count-by", "COL", "How many rows have each value, the commonest first", add_to_count_by}};
}

void RowOutput::prepare_choice(ReadOptions& options, const WriteOptions& write) {
  if (tail_ && sample_) throw UsageError{"give --tail or --sample, not both"};
  if (seed_ && !sample_) throw UsageError{"--seed needs --sample"};
  if (!count_by_.empty()) {
    if (count_ || options.columns.items || !options.order_by.empty())
      throw UsageError{"--count-by cannot go with --count, --columns or --order-by"};
    options.columns = count_by_;
    options.strings = Strings::dictionary;
    counting_ = {std::exchange(options.limit, std::nullopt), write.memory_bytes};
  }
  if ((tail_ || sample_) && (options.limit || options.rows.items || options.row_groups.items ||
                             !options.after.empty() || cursor_))
    throw UsageError{"--tail and --sample cannot go with --limit, --rows, --row-groups or cursors"};
  if (tail_ && !options.order_by.empty())
    throw UsageError{"--tail cannot go with --order-by (reverse the order, and give --limit)"};
}

void RowOutput::settle_format() {
  if (path_ != "-" && !has_format_) set_format(format_by_extension(path_));
}

void RowOutput::prepare(ReadOptions& options, const WriteOptions& write, bool can_order) {
  options.explain = explain_;
  prepare_choice(options, write);
  can_order = can_order && !tail_ && count_by_.empty();
  if (count_ && !options.columns.items) options.columns.items.emplace();
  if (!write.sort_by.empty() && !write.presorted && !count_ && can_order &&
      options.order_by.empty()) {
    settle_format();
    // A writer sorts by itself, but knows no limit.
    if (options.limit || !parquet_) {
      options.order_by = write.sort_by;
      options.read_ahead_bytes = std::min(options.read_ahead_bytes, write.memory_bytes);
      is_sorted_ = true;
    }
  }
  if (cursor_ && (options.order_by.empty() || count_))
    throw UsageError{"--cursor needs --order-by, and cannot go with --count"};
}

void RowOutput::deliver(BatchReader& rows, const StorageOptions& storage,
                        const WriteOptions& write) {
  const bool to_file = path_ != "-";
  settle_format();
  if (to_file) {
    check_compression_in_name(path_, parquet_);
    print_.compression = compression_by_extension(path_);
  }
  std::unique_ptr<Sink> sink = to_file    ? create({path_, storage}, create_)
                               : parquet_ ? binary_output()
                                          : output_sink();

  if (parquet_) {
    Writer writer(std::move(sink), rows.schema(), write);
    writer.write(rows);
    writer.close();
    return;
  }
  const bool on_terminal = !to_file && output_is_terminal();
  print_.color = !to_file && output_has_color();
  print_.cell_width = cell_width_.value_or(on_terminal ? print_.cell_width : 0);
  const bool sorts = !write.sort_by.empty() && !write.presorted && !is_sorted_;
  const std::unique_ptr<BatchReader> sorted = sorts ? sort_rows(rows, write) : nullptr;
  print(sorted ? *sorted : rows, *sink, print_);
  sink->commit();
}

void RowOutput::deliver(const Scan& whole, const StorageOptions& storage,
                        const WriteOptions& write) {
  if (count_ && path_ != "-") throw UsageError{"--count cannot go with --output"};
  for (const std::string& note : whole.notes()) say_note(note);
  if (!count_) settle_format();
  // The labels of a pandas index must be chosen while they still belong to all the rows.
  const auto purpose =
      write.sort_by.empty() && !tail_ && !sample_ ? Scan::Purpose::copy : Scan::Purpose::sort;
  Scan scan = parquet_ && !count_ ? whole.with_pandas_index(purpose) : whole;
  if (tail_) scan = last_rows(scan, *tail_);
  if (sample_) scan = sample_rows(scan, *sample_, seed_);
  if (count_) {
    write_output(std::to_string(scan.count()) + "\n");
  } else if (!count_by_.empty()) {
    deliver(*count_values(*scan.start(), counting_), storage, write);
  } else {
    deliver(*scan.start(), storage, write);
  }
  if (explain_) write_diagnostics(scan.explain());
  if (const std::optional<std::string> cursor = cursor_ ? scan.cursor() : std::nullopt)
    write_diagnostics(*cursor + "\n");
  if (stats_ != StatsFormat::none) {
    write_diagnostics(stats_line(scan.stats(), stats_ == StatsFormat::json));
  }
}

}  // namespace marquet::cli
