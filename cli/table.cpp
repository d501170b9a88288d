#include "marquet/iceberg/table.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "flags.hpp"
#include "marquet/loop.hpp"
#include "marquet/option_values.hpp"
#include "output.hpp"
#include "table_command.hpp"
#include "table_rows.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

using namespace iceberg;
using Text = const std::string&;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Flag property_flag(Text names, Text help, Properties& properties) {
  return {names, "NAME=VALUE", help, [&properties](Text setting) {
            const std::size_t equals = setting.find('=');
            // The text may be a secret that lacks its name, so it is not shown.
            if (equals == setting.npos)
              throw Error(ErrorKind::invalid_argument, "expected NAME=VALUE");
            properties[setting.substr(0, equals)] = setting.substr(equals + 1);
          }};
}

Flag text_flag(Text names, Text value, Text help, std::string& text) {
  return {names, value, help, [&text](Text given) { text = given; }};
}

/// A flag for an option, or for each item of a list of it.
Flag option_flag(Text names, Text value, Text help, auto& options, Text option) {
  return {names, value, help, [&options, option](Text given) {
            if (option != "sort_by" && option != "keys") return options.set(option, given);
            for (Text item : parse_list(given, option == "sort_by")) options.set(option, item);
          }};
}

void report(const Snapshot& snapshot, const char* count, const char* noun) {
  const auto found = snapshot.summary.find(count);
  say("snapshot " + std::to_string(snapshot.id) +
      (found == snapshot.summary.end()
           ? ""
           : ": " + std::to_string(parse_count(found->second)) + " " + noun));
}

/// The options of all the subcommands, of which one runs.
struct Tables : TableWriting {
  CreateTableOptions definition;
  ReadOptions read;
  std::optional<std::string> snapshot_name;
  std::optional<Timestamp> time;
  std::optional<AppenderOptions> stream;
  bool purge = false;
  RowOutput output;

  void create(const Operands& operands) {
    Schema schema = input.text.schema;
    if (operands.size() > 1) schema = read_inputs(inputs(operands), input)->schema();
    if (schema.fields.empty())
      throw UsageError{"give --schema, or an input to take the columns from"};
    Table::create(catalog(), TableName::parse(operands[0]), schema, definition);
  }

  void append(const Operands& operands) {
    Table table = load(operands);
    if (stream) return append_stream(table, operands);
    const TableVersion before = table.version();
    Snapshot snapshot;
    with_rows(table, operands,
              [&](BatchReader& rows) { snapshot = table.append(rows, data, commit); });
    report_rows(snapshot, *before.metadata);
  }

  void append_stream(Table& table, const Operands& operands) {
    if (!commit.idempotency_key.empty())
      throw UsageError{"--idempotency-key is for one commit, and a stream makes many"};
    Appender appender = table.appender(*stream, data);
    try {
      read_as_rows_come(inputs_for(table, operands), input,
                        [&](BatchReader& rows) { appender.write(rows); });
    } catch (const Error& error) {
      {
        const InterruptScope uninterrupted([] {});  // A second Ctrl-C still kills.
        appender.close();
      }
      throw error.within("after " + std::to_string(appender.durable_rows()) + " rows were added");
    }
    appender.close();
    if (!quiet) say(std::to_string(appender.durable_rows()) + " rows added");
  }

  void add_files(const Operands& operands) {
    Table table = load(operands);
    const TableVersion before = table.version();
    report_rows(table.add_files({operands.begin() + 1, operands.end()}, commit), *before.metadata);
  }

  void report_rows(const Snapshot& snapshot, const TableMetadata& before) const {
    if (quiet) return;
    if (snapshot.sequence_number > before.last_sequence_number) {
      return report(snapshot, "added-records", "rows added");
    }
    say("nothing added: snapshot " + std::to_string(snapshot.id) + " already has the key " +
        quote(commit.idempotency_key));
  }

  void compact(const Operands& operands) {
    const std::optional<Snapshot> snapshot = load(operands).compact();
    if (quiet) return;
    snapshot ? report(*snapshot, "manifests-replaced", "manifests merged")
             : say("nothing to compact");
  }

  std::optional<std::int64_t> chosen_snapshot(const Table& table) const {
    if (time && snapshot_name) throw UsageError{"give --snapshot or --at, not both"};
    if (time) return table.snapshot_at(*time);
    return snapshot_name ? std::optional(table.version().metadata->snapshot_named(*snapshot_name))
                         : std::nullopt;
  }

  void read_rows(const Operands& operands) {
    open.one_shot = true;
    read.timeout = open.timeout;
    output.prepare(read);
    const Table table = load(operands);
    const auto schema =
        snapshot_name ? table.version().metadata->schema_named(*snapshot_name) : std::nullopt;
    output.deliver(table.dataset(chosen_snapshot(table), schema).read(read),
                   catalog_options.storage);
  }

  void files(const Operands& operands) {
    const Expression where = Expression::parse(std::get<std::string>(read.where), read.params);
    const Table table = load(operands);
    output.deliver(*file_rows(table, where, chosen_snapshot(table)), catalog_options.storage);
  }

  void history(const Operands& operands) {
    output.deliver(*history_rows(*load(operands).version().metadata), catalog_options.storage);
  }

  void list(const Operands& operands) {
    output.deliver(*name_rows(catalog()->list(parse_namespace(operands[0]))),
                   catalog_options.storage);
  }

  void drop(const Operands& operands) {
    const TableName name = TableName::parse(operands[0]);
    purge ? catalog()->purge(name) : catalog()->drop(name);
  }

  Flags definition_flags() {
    return {
        option_flag("--partition-by", "TERM",
                    "Such as region, day(ts) or 'bucket(16, id)'; repeat it", definition,
                    "partition_by"),
        option_flag("-k,--key", "COL", "Lay data files out for lookups by this column", definition,
                    "keys"),
        option_flag("--sort-by", "COL", "The order of rows in each partition, such as 'tenant, ts'",
                    definition, "sort_by"),
        property_flag("--property", "A table property", definition.properties),
        text_flag("--location", "FOLDER", "In place of one in the warehouse", definition.location),
        switch_flag("--if-not-exists", "Leave a table of that name as it is",
                    definition.if_not_exists)};
  }

  Flags stream_flags() {
    const auto flag = [this](Text names, Text value, Text help, Text option) {
      return Flag{names, value, help, [this, option](Text given) {
                    (stream ? *stream : stream.emplace()).set(option, given);
                  }};
    };
    return in_group(
        "Commit as rows come, in place of once",
        {flag("--max-delay", "TIME", "When a row has waited this long (default 5s)", "max_delay"),
         flag("--max-bytes", "SIZE", "When this much waits (default 64MiB)", "max_bytes"),
         flag("--max-rows", "N", "When this many rows wait", "max_rows")});
  }

  Flags snapshot_flags() {
    return {{"--snapshot", "ID", "An earlier snapshot, as history lists them, or a branch or tag",
             [this](Text name) { snapshot_name = name; }},
            {"--at", "TIME", "The snapshot of a time, such as '2024-05-01 12:00' in UTC",
             [this](Text text) {
               time =
                   *parse_value(text, DataType::timestamp(TimeUnit::micro, "UTC")).get<Timestamp>();
             }}};
  }
};

Flags chosen(Flags flags, const std::function<bool(Text)>& is_wanted) {
  std::erase_if(flags, [&](const Flag& flag) { return !is_wanted(flag.names); });
  return flags;
}

std::multimap<int, Command (*)()>& more_subcommands() {
  static std::multimap<int, Command (*)()> all;
  return all;
}

Command table_command() {
  const auto tables = std::make_shared<Tables>();
  Tables& all = *tables;
  Command table{
      .name = "table",
      .summary = "Create, change, read and maintain Iceberg tables",
      .examples = {"export MARQUET_CATALOG=sqlite:///catalog.db",
                   "marquet table create db.events events.csv --partition-by 'day(ts)' --key id",
                   "marquet table append db.events events.csv",
                   "marquet table read db.events --where 'id = 123'"}};
  const auto add = [&](Text name, Text summary, Text operands, void (Tables::*run)(const Operands&),
                       std::initializer_list<Flags> groups) {
    const bool has_more = operands.find("...") != operands.npos;
    Command command{name, summary, operands, operands.ends_with("...") ? 2U : 1U,
                    has_more ? std::nullopt : std::optional<std::size_t>(1)};
    for (const Flags& group : groups) command.add(group);
    command.add(all.flags());
    command.run = [tables, run](const Operands& given) { return ((*tables).*run)(given), 0; };
    table.subcommands.push_back(std::move(command));
  };
  const std::string name = "NAMESPACE.TABLE";
  const Flags listing = chosen(all.output.flags(), [](Text flag) {
    return flag != "--count" && flag != "--stats" && flag != "--explain" && flag != "--cursor";
  });
  const Flags where = filter_flags(std::get<std::string>(all.read.where), all.read.params);
  const Flags selection =
      chosen(selection_flags(all.read), [](Text flag) { return flag != "--row-groups"; });
  add("create", "Create an empty table, with the columns of --schema or of inputs",
      name + " [INPUT...]", &Tables::create,
      {all.definition_flags(), {all.quiet_flag()}, input_flags(all.input)});
  add("append", "Append Parquet, CSV, TSV or JSON Lines (- is stdin)", name + " INPUT...",
      &Tables::append,
      {all.commit_flags(), all.data_flags(), all.stream_flags(), input_flags(all.input)});
  add("add-files", "Register Parquet files where they are", name + " FILE...", &Tables::add_files,
      {all.commit_flags()});
  add("read", "Print or save rows", name, &Tables::read_rows,
      {selection, all.output.choice_flags(), all.snapshot_flags(), all.output.flags(),
       open_flags(all.open)});

  add("files", "List the files, or those that may match --where", name, &Tables::files,
      {where, all.snapshot_flags(), listing});
  add("history", "List the snapshots", name, &Tables::history, {listing});
  add("compact", "Merge small manifests (maintain does that and more)", name, &Tables::compact,
      {{all.quiet_flag()}});
  add("list", "List the tables of a namespace", "NAMESPACE", &Tables::list, {listing});
  add("drop", "Forget a table, and leave its files", name, &Tables::drop,
      {{switch_flag("--purge", "Have a REST catalog remove the files too, for good", all.purge)}});
  for (const auto& [rank, make] : more_subcommands()) table.subcommands.push_back(make());
  return table;
}

const Registration table_registration(50, table_command);

}  // namespace

TableAccess::TableAccess() : uri(environment("MARQUET_CATALOG")) { open.notice = say_note; }

std::shared_ptr<Catalog> TableAccess::catalog() const {
  if (uri.empty()) throw UsageError{"--catalog is needed, such as sqlite:///catalog.db"};
  return open_catalog(uri, catalog_options);
}

Table TableAccess::load(const Operands& operands) const {
  return Table::load(catalog(), TableName::parse(operands[0]), open);
}

Flags TableAccess::flags() {
  Flags all = in_group(
      "Catalog",
      {text_flag(
           "--catalog", "URI",
           "sqlite:///FILE, a REST URL, a warehouse folder or a metadata file ($MARQUET_CATALOG)",
           uri),
       text_flag("--catalog-name", "NAME", "Within a SQLite file (default: default)",
                 catalog_options.name),
       text_flag("--warehouse", "FOLDER", "Where new tables go", catalog_options.warehouse),
       property_flag("--catalog-property", "Such as rest.sigv4-enabled=true",
                     catalog_options.properties)});
  for (Flag& flag : storage_flags(catalog_options.storage)) all.push_back(std::move(flag));
  return all;
}

Flag TableAccess::quiet_flag() {
  return switch_flag("-q,--quiet", "Say nothing but errors", quiet);
}

std::vector<Input> TableWriting::inputs(const Operands& operands) {
  if (!quiet) input.text.notice = say_note;
  return to_inputs(std::span(operands).subspan(1), catalog_options.storage);
}

std::vector<Input> TableWriting::inputs_for(const Table& table, const Operands& operands) {
  input.text.table_schema = table.dataset().schema();
  input.evolve = data.evolve;
  return inputs(operands);
}

void TableWriting::with_rows(const Table& table, const Operands& operands,
                             const std::function<void(BatchReader&)>& write) {
  ProgressBar bar;
  if (!quiet) input.progress = [&bar](const Progress& progress) { bar.show(progress); };
  write(*read_inputs(inputs_for(table, operands), input));
}

Flags TableWriting::data_flags() {
  return {option_flag("--sort-by", "COL", "In place of the table's sort order", data, "sort_by"),
          switch_flag("--evolve", "Add the input's new columns to the table", data.evolve),
          memory_flag()};
}

Flag TableWriting::memory_flag() {
  return option_flag("--memory-bytes", "SIZE", "What writing may hold (default 256MiB)", data,
                     "memory_bytes");
}

Flags TableWriting::commit_flags() {
  return {text_flag("--idempotency-key", "KEY", "Do nothing if a commit has had this key",
                    commit.idempotency_key),
          quiet_flag()};
}

TableRegistration::TableRegistration(int rank, Command (*make)()) {
  more_subcommands().emplace(rank, make);
}

}  // namespace marquet::cli
