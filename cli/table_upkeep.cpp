#include <algorithm>

#include "flags.hpp"
#include "marquet/describe.hpp"
#include "table_command.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

/// The options of one subcommand of upkeep.
struct Tidying : TableAccess {
  using Step = iceberg::UpkeepReport (iceberg::Table::*)(const iceberg::UpkeepOptions&);

  iceberg::UpkeepOptions options;
  bool lists_files = false;

  Flag setting(const std::string& name, const std::string& value, const std::string& help) {
    std::string option = name.substr(2);
    std::ranges::replace(option, '-', '_');
    return {name, value, help,
            [this, option](const std::string& given) { options.set(option, given); }};
  }

  int run(Step step, const Operands& operands) {
    const iceberg::UpkeepReport report = [&] {
      ProgressBar bar;
      options.progress = [&](const Progress& progress) {
        if (!quiet && progress.rows != 0) bar.show(progress);
      };
      return (load(operands).*step)(options);
    }();
    if (!quiet) write_output(to_string(report));
    for (const std::string& location : report.removed) {
      if (lists_files) write_output(printable(location) + '\n');
    }
    return 0;
  }
};

struct AgeFlag {
  std::string name;
  std::string help;
};

Command tidying_command(const std::string& name, const std::string& summary, Tidying::Step step,
                        std::initializer_list<AgeFlag> ages) {
  const auto tidying = std::make_shared<Tidying>();
  Command command{name, summary, "NAMESPACE.TABLE", 1, 1};
  for (const AgeFlag& age : ages) command.add({tidying->setting(age.name, "AGE", age.help)});
  command.add({tidying->setting("--dry-run", "", "Say what would be done, and change nothing"),
               tidying->setting("--memory-bytes", "SIZE", "What it may hold (default 256MiB)"),
               tidying->quiet_flag()});
  if (ages.size() != 0)
    command.add({switch_flag("--list", "Print each file that is removed", tidying->lists_files)});
  command.add(tidying->flags());
  command.run = [tidying, step](const Operands& operands) { return tidying->run(step, operands); };
  return command;
}

constexpr const char* history_help = "Such as 12h or 3d (default: the table's setting, or 5d)";
constexpr const char* orphans_help = "Longer than any write takes (default 3d)";

const TableRegistration maintain_registration(60, [] {
  Command command = tidying_command(
      "maintain", "Rewrite files and manifests, expire snapshots and remove orphans",
      &iceberg::Table::maintain,
      {{"--keep-history", history_help}, {"--orphan-age", orphans_help}});
  command.examples = {"marquet table maintain db.events --dry-run",
                      "marquet table maintain db.events --keep-history 0"};
  return command;
});

const TableRegistration rewrite_registration(61, [] {
  return tidying_command("rewrite-files", "Merge small files, and apply their deletes",
                         &iceberg::Table::rewrite_files, {});
});

const TableRegistration expire_registration(62, [] {
  return tidying_command("expire-snapshots", "Forget old snapshots, and remove their files",
                         &iceberg::Table::expire_snapshots, {{"--older-than", history_help}});
});

const TableRegistration orphans_registration(63, [] {
  return tidying_command("remove-orphans", "Remove old files that no snapshot names",
                         &iceberg::Table::remove_orphans, {{"--older-than", orphans_help}});
});

void print_table_facts(const iceberg::Table& table) {
  const iceberg::TableVersion version = table.version();
  const iceberg::TableMetadata& metadata = *version.metadata;
  const iceberg::TableFacts facts = inspect(table);
  const auto line = [](std::string label, const std::string& value) {
    label.resize(14, ' ');
    write_output(label + printable(value) + '\n');
  };
  line("table", to_string(table.name()));
  line("location", metadata.location);
  line("metadata", version.metadata_location);
  line("format", "Iceberg version " + std::to_string(metadata.format_version));
  line("rows", facts.rows ? std::to_string(*facts.rows) : "unknown");
  line("data files", std::to_string(facts.data_files));
  line("data bytes", std::to_string(facts.data_bytes));
  line("delete files", std::to_string(facts.delete_files));
  line("manifests", std::to_string(facts.manifests));
  line("snapshots", std::to_string(facts.snapshots));
  for (const Field& field : metadata.current_schema().columns.fields)
    line("column", field.name + ' ' + to_string(field.type) + (field.nullable ? "" : " not null"));
  for (const std::string& term : metadata.default_spec().terms(metadata.current_schema()))
    line("partition by", term);
  for (const auto& [name, id] : metadata.refs) line("ref", name + " at " + std::to_string(id));
  for (const auto& [key, value] : metadata.properties) {
    if (!key.starts_with("marquet.commits")) line("property", std::string(key).append("=") + value);
  }
  for (const std::string& reason : facts.upkeep_due) line("upkeep", reason);
  line("upkeep", facts.upkeep_due.empty()
                     ? "none needed"
                     : "is due: run marquet table maintain " + to_string(table.name()));
}

const TableRegistration table_inspect_registration(50, [] {
  struct State : TableAccess {
    bool sums_up = false;
    DescribeOptions options;
  };
  const auto state = std::make_shared<State>();
  Command command{
      "inspect",
      "Describe a table, and say when it needs upkeep",
      "NAMESPACE.TABLE",
      1,
      1,
      {switch_flag("--summary", "Sum up its columns and indexes, from every file's footer",
                   state->sums_up),
       switch_flag("--json", "That summary as a JSON object", state->options.json)}};
  command.add(state->flags());
  command.run = [state](const Operands& operands) {
    if (state->options.json && !state->sums_up) throw UsageError{"--json needs --summary"};
    const iceberg::Table table = state->load(operands);
    state->sums_up ? write_output(summarize(table, state->options)) : print_table_facts(table);
    return 0;
  };
  return command;
});

}  // namespace
}  // namespace marquet::cli
