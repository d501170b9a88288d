#include "destination.hpp"
#include "flags.hpp"
#include "marquet/option_values.hpp"
#include "output.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

struct Read {
  StorageOptions storage;
  InputOptions input;
  ReadOptions options;
  WriteOptions write;
  std::optional<std::vector<std::int64_t>> take;
  RowOutput output;
  bool is_meant = false;

  void add_rows_to_take(const std::string& list) {
    if (!take) take.emplace();
    for (const std::string& row : parse_list(list)) take->push_back(parse_count(row));
  }

  /// `--separator` and `--no-header` are about the output here.
  Flags input_text_flags() {
    Flags flags = text_flags(input.text);
    for (Flag& flag : flags) {
      if (flag.names == "--separator" || flag.names == "--header") flag.names.insert(2, "input-");
      if (flag.names == "--no-header") flag.names = "--no-input-header";
    }
    return flags;
  }

  int run(const Operands& operands) {
    if (take && (options.rows.items || options.row_groups.items || options.limit ||
                 !std::get<std::string>(options.where).empty())) {
      throw UsageError{"--take cannot go with --where, --rows, --row-groups or --limit"};
    }
    const std::vector<Input> sources = to_inputs(operands, storage);
    input.text.notice = say_note;
    options.timeout = input.open.timeout;
    if (output.path() != "-") {
      check_destination(sources, {output.path(), storage}, input.open);
      if (!is_meant) refuse_earlier_output(operands, output.path());
    }
    output.prepare(options, write, !take);
    output.deliver(scan_inputs(sources, options, input, take), storage, write);
    return 0;
  }
};

Command read_command() {
  const auto read = std::make_shared<Read>();
  Command command{
      .name = "read",
      .summary = "Print or save the rows of Parquet, CSV or JSON Lines (- is stdin)",
      .operands = "SOURCE...",
      .min_operands = 1,
      .max_operands = std::nullopt,
      .flags = selection_flags(read->options),
      .examples =
          {"marquet read orders.parquet --limit 10",
           "marquet read s3://bucket/orders.parquet --where 'order_id = ?' --param 1234",
           "marquet read 'logs/*.parquet' --columns ts,status --format jsonl",
           "marquet read logs/ --where \"'error' = ANY(tags)\" --order-by 'ts desc' --limit 50",
           "marquet read logs/ --tail 20", "marquet read orders.csv --count-by status",
           "marquet read orders.parquet --where 'price > 100' -o dear.csv"},
      .run = [read](const Operands& operands) { return read->run(operands); }};
  command.add({{"--take", "9,3,3", "The rows with these numbers, in this order",
                [read](const std::string& list) { read->add_rows_to_take(list); }}});
  command.add(read->output.choice_flags());
  command.add(read->output.flags());
  command.add(in_group(
      "Output",
      {switch_flag("--overwrite", "Replace that file even if it looks like an earlier output",
                   read->is_meant)}));
  command.add(read->input_text_flags());
  command.add(storage_flags(read->storage));
  command.add(open_flags(read->input.open));
  command.add(write_flags(read->write));
  return command;
}

const Registration read_registration(10, read_command);

}  // namespace
}  // namespace marquet::cli
