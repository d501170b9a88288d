#include "flags.hpp"
#include "marquet/option_values.hpp"
#include "table_command.hpp"
#include "terminal.hpp"

// The subcommands of `marquet table` that change rows and columns.
namespace marquet::cli {
namespace {

struct TableChanges : TableWriting {
  ReadOptions filter;
  std::vector<std::string> on;
  iceberg::Alteration alteration;
  bool has_alteration = false;

  const std::string& where_text() const { return std::get<std::string>(filter.where); }
  Expression where() const { return Expression::parse(where_text(), filter.params); }
  bool is_blank() const { return where_text().find_first_not_of(" \t\r\n") == std::string::npos; }
  bool has_filter = false;

  Flags filter_flags() {
    Flags all = cli::filter_flags(std::get<std::string>(filter.where), filter.params);
    for (Flag& flag : all) {
      flag.set = [this, set = flag.set](const std::string& value) {
        has_filter = true;
        set(value);
      };
    }
    return all;
  }

  void delete_rows(const Operands& operands) {
    if (is_blank()) throw UsageError{"--where is needed (--where true deletes every row)"};
    tell(load(operands).delete_rows(where(), data, commit));
  }

  void upsert(const Operands& operands) {
    iceberg::Table table = load(operands);
    iceberg::ChangeReport done;
    with_rows(table, operands,
              [&](BatchReader& rows) { done = table.upsert(rows, on, data, commit); });
    tell(done);
  }

  void overwrite(const Operands& operands) {
    if (has_filter && is_blank())
      throw UsageError{"--where is blank (leave it out to replace every row)"};
    iceberg::Table table = load(operands);
    iceberg::ChangeReport done;
    with_rows(table, operands,
              [&](BatchReader& rows) { done = table.overwrite(rows, where(), data, commit); });
    tell(done);
  }

  void alter(const Operands& operands) {
    if (!has_alteration) throw UsageError{"say what to change, such as --add 'cost double'"};
    iceberg::Table table = load(operands);
    table.alter(alteration);
    if (!quiet)
      say("the table is " + to_string(DataType::structure(table.dataset().schema().fields)));
  }

  void tell(const iceberg::ChangeReport& done) const {
    if (quiet) return;
    std::string counts;
    for (const auto& [count, verb] : {std::pair{done.rows_inserted, " inserted"},
                                      {done.rows_updated, " updated"},
                                      {done.rows_deleted, " deleted"}}) {
      if (count == 0) continue;
      counts += counts.empty() ? std::to_string(count) + " rows" : ", " + std::to_string(count);
      counts += verb;
    }
    if (counts.empty()) counts = "no rows changed";
    say(done.snapshot ? "snapshot " + std::to_string(done.snapshot->id) + ": " + counts : counts);
  }

  Flag on_flag() {
    return {"--on", "COL", "The columns that identify a row, such as 'trace_id, span_id'",
            [this](const std::string& list) {
              for (std::string& name : parse_list(list)) on.push_back(std::move(name));
            }};
  }

  /// An option that ends in a dot takes `NAME=VALUE`, or for types a schema's text.
  void note_alteration(const std::string& option, const std::string& given) {
    has_alteration = true;
    const std::size_t equals = given.find('=');
    if (!option.ends_with('.')) {
      for (const std::string& name : parse_list(given)) alteration.set(option, name);
    } else if (equals != std::string::npos) {
      alteration.set(option + given.substr(0, equals), given.substr(equals + 1));
    } else if (option == "add." || option == "widen.") {
      for (const Field& field : parse_schema(given).fields)
        alteration.set(option + field.name, to_string(field.type));
    } else {
      throw Error(ErrorKind::invalid_argument, "expected NAME=VALUE");
    }
  }

  Flags alter_flags() {
    const auto flag = [this](const char* name, const char* value, const char* help,
                             const char* option) {
      return Flag{name, value, help,
                  [this, option](const std::string& given) { note_alteration(option, given); }};
    };
    return {flag("--add", "COL=TYPE", "Such as cost=double, or user.age=int32 in a struct", "add."),
            flag("--rename", "COL=NAME", "Give a column another name", "rename."),
            flag("--drop", "COL", "Take a column out", "drop"),
            flag("--widen", "COL=TYPE", "To int64, float64, or a decimal of more digits", "widen."),
            flag("--property", "NAME=VALUE", "Set a table property", "properties."),
            flag("--remove-property", "NAME", "Take one out", "remove_properties"),
            quiet_flag()};
  }
};

Command change_command(Command command, void (TableChanges::*run)(const Operands&),
                       std::vector<Flags> (*flags_of)(TableChanges&)) {
  const auto changes = std::make_shared<TableChanges>();
  const bool has_inputs = command.operands.ends_with("...");
  command.min_operands = has_inputs ? 2 : 1;
  command.max_operands = has_inputs ? std::nullopt : std::optional<std::size_t>(1);
  for (Flags& group : flags_of(*changes)) command.add(std::move(group));
  if (has_inputs) {
    command.add(changes->data_flags());
    command.add(input_flags(changes->input));
  }
  command.add(changes->flags());
  command.run = [changes, run](const Operands& given) { return ((*changes).*run)(given), 0; };
  return command;
}

const TableRegistration delete_registration(1, [] {
  return change_command(
      {.name = "delete",
       .summary = "Delete the rows that match --where",
       .operands = "NAMESPACE.TABLE",
       .examples = {"marquet table delete db.events --where 'user_id = ?' --param u17"}},
      &TableChanges::delete_rows, [](TableChanges& all) -> std::vector<Flags> {
        return {all.filter_flags(), all.commit_flags(), {all.memory_flag()}};
      });
});

const TableRegistration upsert_registration(2, [] {
  return change_command({.name = "upsert",
                         .summary = "Replace the rows that have the inputs' keys, and add the rest",
                         .operands = "NAMESPACE.TABLE INPUT...",
                         .examples = {"marquet table upsert db.spans late.jsonl --on span_id"}},
                        &TableChanges::upsert, [](TableChanges& all) -> std::vector<Flags> {
                          return {{all.on_flag()}, all.commit_flags()};
                        });
});

const TableRegistration overwrite_registration(3, [] {
  return change_command(
      {.name = "overwrite",
       .summary = "Replace all rows, or those that match --where",
       .operands = "NAMESPACE.TABLE INPUT...",
       .examples = {"marquet table overwrite db.sales day.csv --where \"day = '2024-05-01'\""}},
      &TableChanges::overwrite, [](TableChanges& all) -> std::vector<Flags> {
        return {all.filter_flags(), all.commit_flags()};
      });
});

const TableRegistration alter_registration(4, [] {
  return change_command(
      {.name = "alter",
       .summary = "Add, rename, drop and widen columns, and set properties",
       .operands = "NAMESPACE.TABLE",
       .examples = {"marquet table alter db.events --add cost=double --rename user.nick=name"}},
      &TableChanges::alter,
      [](TableChanges& all) -> std::vector<Flags> { return {all.alter_flags()}; });
});

}  // namespace
}  // namespace marquet::cli
