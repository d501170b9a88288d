#include "flags.hpp"
#include "marquet/describe.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

struct Inspect {
  StorageOptions storage;
  InputOptions reading;
  DescribeOptions options;
  bool sums_up = false;

  int run(const Operands& operands) {
    if (sums_up && options.pages) throw UsageError{"--pages cannot go with --summary"};
    reading.text.notice = say_note;
    const std::vector<Input> inputs = to_inputs(operands, storage);
    if (sums_up) {
      write_output(summarize(inputs, reading, options));
      return 0;
    }
    int status = 0;
    const auto show = [&](Result<std::string> description) {
      check_interrupt();
      if (!or_say_why([&] { write_output(description.value()); })) status = 1;
    };
    for (const Input& input : inputs) {
      if (!or_say_why([&] { describe_each(input, reading, options, show); })) status = 1;
    }
    return status;
  }
};

Command inspect_command() {
  const auto inspect = std::make_shared<Inspect>();
  Command command{
      .name = "inspect",
      .summary = "Show a file's schema, layout and sizes, and what a lookup would fetch",
      .operands = "SOURCE...",
      .min_operands = 1,
      .max_operands = std::nullopt,
      .flags = {switch_flag("--summary", "One report for all the files of a folder or table",
                            inspect->sums_up),
                switch_flag("--pages", "List every page, which fetches the whole file",
                            inspect->options.pages),
                switch_flag("--json", "A JSON object for each report", inspect->options.json)},
      .examples = {"marquet inspect orders.parquet",
                   "marquet inspect orders.parquet --pages --json",
                   "marquet inspect s3://bucket/logs/ --summary",
                   "cat orders.csv | marquet inspect -"},
      .run = [inspect](const Operands& operands) { return inspect->run(operands); }};
  command.add(text_flags(inspect->reading.text));
  command.add(storage_flags(inspect->storage));
  command.add(open_flags(inspect->reading.open));
  return command;
}

const Registration inspect_registration(30, inspect_command);

}  // namespace
}  // namespace marquet::cli
