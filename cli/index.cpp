#include "flags.hpp"
#include "marquet/key_index.hpp"
#include "marquet/option_values.hpp"
#include "table_command.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

/// What `marquet index` and `marquet table index` share.
struct Indexing {
  IndexOptions options;
  bool wants_status = false;
  bool drops = false;

  struct Actions {
    std::function<IndexStatus(const IndexOptions&)> update;
    std::function<IndexStatus()> status;
    std::function<void()> drop;
  };

  Flags flags() {
    const auto add_keys = [this](const std::string& list) {
      for (const std::string& key : parse_list(list)) options.set("keys", key);
    };
    return {{"-k,--key", "COL", "A column to look rows up by; those that it has stay", add_keys},
            switch_flag("--status", "Show its coverage and size, and change nothing", wants_status),
            switch_flag("--drop", "Remove it", drops),
            {"--memory-bytes", "SIZE", "What building may hold (default 256MiB)",
             [this](const std::string& size) { options.set("memory_bytes", size); }}};
  }

  void check_usage() const {
    if (int{wants_status} + int{drops} + int{!options.keys.empty()} > 1) {
      throw UsageError{"give only one of --key, --status and --drop"};
    }
  }

  int run(const Actions& actions, bool quiet) {
    if (drops) {
      actions.drop();
    } else if (wants_status) {
      write_output(text_of(actions.status()));
    } else {
      const IndexStatus status = [&] {
        ProgressBar bar;
        if (!quiet) options.progress = [&bar](const Progress& progress) { bar.show(progress); };
        return actions.update(options);
      }();
      if (!quiet) write_diagnostics(text_of(status));
    }
    return 0;
  }

  static std::string text_of(const IndexStatus& status) {
    if (status.keys.empty()) return "no key index at " + printable(status.location) + "\n";
    std::string keys;
    for (const std::string& key : status.keys) keys += (keys.empty() ? "" : ", ") + printable(key);
    const auto number = [](std::uint64_t count) { return std::to_string(count); };
    return "location  " + printable(status.location) + "\nkeys      " + keys + "\nfiles     " +
           number(status.files - status.files_unindexed) + " of " + number(status.files) +
           " covered\nrows      " + number(status.rows) + "\nruns      " + number(status.runs) +
           "\nbytes     " + number(status.bytes) + "\n";
  }
};

Command index_command() {
  struct State : Indexing {
    StorageOptions storage;
    OpenOptions open;
    bool quiet = false;
  };
  const auto state = std::make_shared<State>();
  Command command{
      .name = "index",
      .summary = "Index a folder, glob or file by some keys, or bring its index up to date",
      .operands = "SOURCE",
      .min_operands = 1,
      .max_operands = 1,
      .flags = state->flags(),
      .examples = {"marquet index s3://bucket/logs/ --key trace_id",
                   "marquet read s3://bucket/logs/ --where 'trace_id = ?' --param 4bf92f35",
                   "marquet index s3://bucket/logs/ --status"},
      .run = [state](const Operands& operands) {
        state->check_usage();
        const Location source(operands[0], state->storage);
        const OpenOptions& open = state->open;
        return state->run(
            {[&](const IndexOptions& options) { return index(source, options, open); },
             [&] { return index_status(source, open); }, [&] { drop_index(source, open); }},
            state->quiet);
      }};
  command.add({switch_flag("-q,--quiet", "Say nothing but errors", state->quiet)});
  command.add(storage_flags(state->storage));
  command.add(open_flags(state->open));
  return command;
}

Command table_index_command() {
  struct State : Indexing {
    TableAccess access;
  };
  const auto state = std::make_shared<State>();
  Command command{.name = "index",
                  .summary = "Index a table by some keys, which its commits then keep up",
                  .operands = "NAMESPACE.TABLE",
                  .min_operands = 1,
                  .max_operands = 1,
                  .flags = state->flags(),
                  .examples = {"marquet table index db.events --key trace_id"},
                  .run = [state](const Operands& operands) {
                    state->check_usage();
                    iceberg::Table table = state->access.load(operands);
                    return state->run(
                        {[&](const IndexOptions& options) { return table.index(options); },
                         [&] { return table.index_status(); }, [&] { table.drop_index(); }},
                        state->access.quiet);
                  }};
  command.add({state->access.quiet_flag()});
  command.add(state->access.flags());
  command.add(open_flags(state->access.open));
  return command;
}

const Registration index_registration(25, index_command);
const TableRegistration table_index_registration(10, table_index_command);

}  // namespace
}  // namespace marquet::cli
