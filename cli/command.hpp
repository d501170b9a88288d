#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// Commands and their flags as plain data, from which parsing, help and completion are made.
namespace marquet::cli {

struct Flag {
  std::string names;  ///< Such as `--where` or `-o,--output`.
  std::string value;  ///< What help calls its value. Empty for a switch.
  std::string help;

  /// Called each time that it is given, and in the order of the flags. A switch's value is `true`,
  /// or what follows its `=`. An `Error` thrown here is wrong usage.
  std::function<void(const std::string&)> set;

  std::vector<std::string> choices;  ///< For completion.
  std::string group = "Options";
  std::string variable;  ///< Of the environment, which stands in where the flag is not given.
};

using Flags = std::vector<Flag>;
using Operands = std::vector<std::string>;

struct Command {
  std::string name;
  std::string summary;

  std::string operands;  ///< As help shows them, such as `INPUT... DEST`.
  std::size_t min_operands = 0;
  std::optional<std::size_t> max_operands = 0;

  Flags flags;
  std::vector<std::string> examples;

  /// Returns the exit status. Absent if there are subcommands.
  std::function<int(const Operands&)> run;
  std::vector<Command> subcommands;

  void add(Flags more) {
    for (Flag& flag : more) flags.push_back(std::move(flag));
  }
};

/// Thrown for a command line that makes no sense. The exit status is 2.
struct UsageError {
  std::string message;
};

/// A constant of this type in any file adds a command. Help lists them by `rank`.
struct Registration {
  Registration(int rank, Command (*make)());
};

/// The program, with every registered command under it.
Command program();

/// Runs what the arguments name, or prints help, and returns the exit status.
int dispatch(const Command& program, int argc, const char* const* argv);

}  // namespace marquet::cli
