#include "destination.hpp"
#include "flags.hpp"
#include "marquet/option_values.hpp"
#include "output.hpp"

namespace marquet::cli {
namespace {

struct Read {
  StorageOptions storage;
  OpenOptions open;
  ReadOptions options;
  WriteOptions write;
  std::optional<std::vector<std::int64_t>> take;
  RowOutput output;
  bool is_meant = false;

  void add_rows_to_take(const std::string& list) {
    if (!take) take.emplace();
    for (const std::string& row : parse_list(list)) take->push_back(parse_count(row));
  }

  Scan scan(const std::vector<Location>& sources) {
    if (!take) return read_many(sources, options, open);
    open.one_shot = true;
    const Opened opened = open_any(sources, open);
    if (const auto* file = std::get_if<File>(&opened)) return file->take(*take, options);
    return std::get<Listing>(opened).dataset().take(*take, options);
  }

  int run(const Operands& operands) {
    if (take && (options.rows.items || options.row_groups.items || options.limit ||
                 !std::get<std::string>(options.where).empty())) {
      throw UsageError{"--take cannot go with --where, --rows, --row-groups or --limit"};
    }
    std::vector<Location> sources;
    for (const std::string& operand : operands) sources.emplace_back(operand, storage);
    options.timeout = open.timeout;
    if (output.path() != "-") {
      check_destination({sources.begin(), sources.end()}, {output.path(), storage}, open);
      if (!is_meant) refuse_earlier_output(operands, output.path());
    }
    output.prepare(options, write, !take);
    output.deliver(scan(sources), storage, write);
    return 0;
  }
};

Command read_command() {
  const auto read = std::make_shared<Read>();
  Command command{
      .name = "read",
      .summary = "Print or save the rows of Parquet files, folders, globs or URLs",
      .operands = "SOURCE...",
      .min_operands = 1,
      .max_operands = std::nullopt,
      .flags = selection_flags(read->options),
      .examples =
          {"marquet read orders.parquet --limit 10",
           "marquet read s3://bucket/orders.parquet --where 'order_id = ?' --param 1234",
           "marquet read 'logs/*.parquet' --columns ts,status --format jsonl",
           "marquet read logs/ --where \"'error' = ANY(tags)\" --order-by 'ts desc' --limit 50",
           "marquet read orders.parquet --where 'price > 100' -o dear.csv"},
      .run = [read](const Operands& operands) { return read->run(operands); }};
  command.add({{"--take", "9,3,3", "The rows with these numbers, in this order",
                [read](const std::string& list) { read->add_rows_to_take(list); }}});
  command.add(read->output.flags());
  command.add(in_group(
      "Output",
      {switch_flag("--overwrite", "Replace that file even if it looks like an earlier output",
                   read->is_meant)}));
  command.add(storage_flags(read->storage));
  command.add(open_flags(read->open));
  command.add(write_flags(read->write));
  return command;
}

const Registration read_registration(10, read_command);

}  // namespace
}  // namespace marquet::cli
