#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>

#include "command.hpp"
#include "marquet/error.hpp"
#include "marquet/version.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

class Parser {
 public:
  explicit Parser(const Command& program) : app_(program.summary, program.name) {
    const auto formatter = std::make_shared<Help>(*this);
    formatter->column_width(34);
    app_.formatter(formatter);
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", program.name + " " + std::string(version()),
                          "Show the version");
    declare(program, app_, program.name);
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      write_output(chosen().help());
      return 0;
    } catch (const CLI::CallForVersion& version) {
      write_output(version.what() + std::string("\n"));
      return 0;
    } catch (const CLI::ParseError& error) {
      refuse(error.what());
    }
    const CLI::App& app = chosen();
    const Entry& entry = entries_.at(&app);
    const Command& command = *entry.command;
    for (const std::string& extra : app_.remaining(true)) {
      if (extra == "--") continue;
      refuse((extra.starts_with('-') ? "no option " : "no command ") + quote(extra));
    }
    if (!command.run) refuse("a command is needed");
    set_flags(entry);
    const Operands operands = entry.operands->results();
    if (operands.size() < command.min_operands) refuse("expected " + command.operands);
    if (operands.size() > command.max_operands.value_or(operands.size())) {
      refuse("one argument too many: " + quote(operands[*command.max_operands]));
    }
    return command.run(operands);
  }

 private:
  struct Entry {
    const Command* command = nullptr;
    std::string path;
    CLI::Option* operands = nullptr;
    std::vector<const CLI::Option*> flags;
  };

  struct Help : CLI::Formatter {
    explicit Help(const Parser& owner) : parser(owner) {}

    std::string make_usage(const CLI::App* app, std::string /*name*/) const override {
      const Entry& entry = parser.entries_.at(app);
      const std::string rest = entry.command->run ? entry.command->operands : "COMMAND";
      return "\nUsage: " + entry.path + " " + rest + " [OPTIONS]\n";
    }
    std::string make_positionals(const CLI::App* /*app*/) const override { return {}; }
    std::string make_option_opts(const CLI::Option* option) const override {
      return " " + option->get_type_name();
    }

    const Parser& parser;
  };

  void declare(const Command& command, CLI::App& app, const std::string& path) {
    Entry& entry = entries_[&app] = {&command, path};
    app.allow_extras();
    for (const Flag& flag : command.flags) {
      CLI::Option* option = flag.value.empty()
                                ? app.add_flag(flag.names)
                                : app.add_option(flag.names)->type_name(flag.value)->expected(1);
      if (!flag.variable.empty()) option->envname(flag.variable);
      entry.flags.push_back(option->description(flag.help)->group(flag.group)->take_all());
    }
    if (command.run) {
      entry.operands = app.add_option("operands")->expected(0, -1)->allow_extra_args()->take_all();
    }
    std::string examples = command.examples.empty() ? "" : "Examples:";
    for (const std::string& example : command.examples) examples += "\n  " + example;
    app.footer(examples);
    app.require_subcommand(0, 1);
    for (const Command& child : command.subcommands) {
      CLI::App* subcommand = app.add_subcommand(child.name, child.summary)->group("Commands");
      declare(child, *subcommand, path + " " + child.name);
    }
  }

  const CLI::App& chosen() const {
    const CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  static void set_flags(const Entry& entry) {
    for (std::size_t index = 0; index < entry.flags.size(); ++index) {
      const CLI::Option& option = *entry.flags[index];
      try {
        for (const std::string& value : option.results()) entry.command->flags[index].set(value);
      } catch (const Error& error) {
        // The library names its own option, which the flag stands for.
        std::string_view cause = error.what();
        const std::size_t named = cause.starts_with("option \"") ? cause.find("\": ") : cause.npos;
        if (named != cause.npos) cause.remove_prefix(named + 3);
        throw UsageError{option.get_name() + ": " + std::string(cause)};
      }
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw UsageError{cause + " (try " + entries_.at(&chosen()).path + " --help)"};
  }

  CLI::App app_;
  std::map<const CLI::App*, Entry> entries_;
};

}  // namespace

int dispatch(const Command& program, int argc, const char* const* argv) {
  return Parser(program).run(argc, argv);
}

}  // namespace marquet::cli
