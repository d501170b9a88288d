#include "marquet/diff.hpp"

#include "flags.hpp"
#include "marquet/option_values.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

using Text = const std::string&;

struct Diff {
  StorageOptions storage;
  DiffOptions options;

  /// The statuses are those of diff(1).
  int run(const Operands& operands) {
    options.input.text.notice = say_note;
    const std::vector<Input> sides = to_inputs(operands, storage);
    try {
      const std::unique_ptr<Sink> out = output_sink();
      const Differences found = diff(sides[0], sides[1], *out, options);
      out->commit();
      return found.any() ? 1 : 0;
    } catch (...) {
      if (output_was_closed()) return 1;  // Only differences are written.
      if (!was_interrupted()) say(Error::current().what());
      return 2;
    }
  }
};

Command diff_command() {
  const auto state = std::make_shared<Diff>();
  DiffOptions& options = state->options;
  const auto add_keys = [&options](Text list) {
    for (Text key : parse_list(list)) options.keys.push_back(key);
  };
  Command command{
      .name = "diff",
      .summary = "Compare columns and rows; exit with 0 if equal, 1 if not, 2 on failure",
      .operands = "A B",
      .min_operands = 2,
      .max_operands = 2,
      .flags = {{"-k,--key", "COL", "Pair rows by this column, and not by position", add_keys},
                {"-n,--limit", "N", "List at most this many rows, and count the rest",
                 [&options](Text count) { options.limit = parse_count(count); }},
                switch_flag("-q,--brief", "Print nothing, and stop at the first difference",
                            options.brief),
                {"--memory-bytes", "SIZE", "What sorting by --key may hold (default 256MiB)",
                 [&options](Text size) { options.memory_bytes = parse_size(size); }}},
      .examples = {"marquet diff old.parquet new.parquet",
                   "marquet diff orders.csv s3://bucket/orders/ --key order_id --limit 20"},
      .run = [state](const Operands& operands) { return state->run(operands); }};
  command.add(filter_flags(options.input.where, options.input.params));
  command.add(input_flags(options.input));
  command.add(storage_flags(state->storage));
  return command;
}

const Registration diff_registration(35, diff_command);

}  // namespace
}  // namespace marquet::cli
