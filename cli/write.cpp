#include "destination.hpp"
#include "flags.hpp"
#include "marquet/option_values.hpp"
#include "output.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

struct Write {
  ConvertOptions options;
  std::optional<FolderOptions> folder;
  StorageOptions storage;
  std::optional<StorageOptions> input_storage;
  bool quiet = false;
  bool is_meant = false;

  Flags folder_flags() {
    const auto set = [this](const std::string& name) {
      return [this, name](const std::string& value) {
        (folder ? *folder : folder.emplace()).set(name, value);
      };
    };
    const auto add_partitions = [add = set("partition_by")](const std::string& list) {
      for (const std::string& column : parse_list(list)) add(column);
    };
    return in_group("Writing a folder (any of these makes DEST one)",
                    {{"--partition-by", "A,B",
                      "A level of folders NAME=VALUE for each of these columns", add_partitions},
                     {"--file-bytes", "SIZE",
                      "Begin another file at about this size (default 512MiB)", set("file_bytes")},
                     {"--existing",
                      "WHAT",
                      "If the folder holds files: refuse (default), add or replace",
                      set("existing"),
                      {"refuse", "add", "replace"}}});
  }

  int run(const Operands& operands) {
    const std::string& destination = operands.back();
    refuse_name_of_text(destination);
    if (folder && destination == "-") {
      throw UsageError{
          "--partition-by, --file-bytes and --existing write a folder, not standard output"};
    }
    if (!folder && !is_meant && options.create.overwrite) {
      refuse_forgotten_destination(operands, storage);
      refuse_earlier_output({operands.begin(), operands.end() - 1}, destination);
    }
    const auto inputs =
        to_inputs(std::span(operands).first(operands.size() - 1), input_storage.value_or(storage));
    ProgressBar bar;
    if (!quiet) {
      options.input.progress = [&bar](const Progress& progress) { bar.show(progress); };
      options.input.text.notice = say_note;
    }
    if (folder) {
      folder->notice = options.input.text.notice;
      convert_to_folder(inputs, {destination, storage}, *folder, options);
    } else if (destination == "-") {
      convert(inputs, binary_output(), options);
    } else {
      convert(inputs, {destination, storage}, options);
    }
    return 0;
  }
};

Command write_command() {
  const auto write = std::make_shared<Write>();
  Command command{
      .name = "write",
      .summary = "Write a Parquet file or folder from Parquet, CSV, TSV or JSON Lines (- is stdin)",
      .operands = "INPUT... DEST",
      .min_operands = 2,
      .max_operands = std::nullopt,
      .flags = {overwrite_flag(write->options.create),
                switch_flag("--overwrite", "Replace DEST even if it looks like one more input",
                            write->is_meant),
                switch_flag("-q,--quiet", "Show neither progress nor notes", write->quiet)},
      .examples = {"marquet write orders.csv s3://bucket/orders.parquet --key order_id",
                   "marquet write old.parquet new.parquet --key id --row-group-bytes 4MiB",
                   "marquet write events.jsonl.gz events.parquet --sort-by 'tenant, ts'",
                   "marquet write events.csv s3://bucket/events/ --partition-by day --existing add",
                   "cat zips.csv | marquet write - zips.parquet --schema 'zip string'"},
      .run = [write](const Operands& operands) { return write->run(operands); }};
  command.add(filter_flags(write->options.input.where, write->options.input.params));
  command.add(write->folder_flags());
  command.add(write_flags(write->options.write));
  command.add(input_flags(write->options.input));
  command.add(storage_flags(write->storage));
  command.add(in_group("Storage and limits", {{"--input-storage", "NAME=VALUE",
                                               "For the inputs, in place of every --storage",
                                               [write](const std::string& setting) {
                                                 if (!write->input_storage)
                                                   write->input_storage.emplace();
                                                 set_storage(*write->input_storage, setting);
                                               }}}));
  return command;
}

const Registration write_registration(20, write_command);

}  // namespace
}  // namespace marquet::cli
