#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "marquet/progress.hpp"
#include "marquet/storage.hpp"

// The process's standard streams and signals. Data goes to standard output, all else to error.
namespace marquet::cli {

/// Makes Ctrl-C and its kin interrupt the work, so that it can clean up. A second one kills.
void catch_signals();
bool was_interrupted();

/// Throws once a signal has come.
void check_interrupt();

/// Dies of the signal that came, if any, which is how a shell learns to stop its script too.
void end_if_interrupted();

bool output_is_terminal();

/// Whether standard output is a terminal that takes colours, and `NO_COLOR` is not set.
bool output_has_color();

void write_output(std::string_view bytes);
std::unique_ptr<Sink> output_sink();

/// Whether writing failed because the reader of a pipe had gone.
bool output_was_closed();

/// Writes `text` to standard error as it is.
void write_diagnostics(std::string_view text);

/// One line on standard error, after the program's name.
void say(std::string_view message);
void say_note(const std::string& note);

/// Shows progress while it lives, if standard error is a terminal and the work takes a while.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{100};

  Clock::time_point due_ = Clock::now() + interval;
};

}  // namespace marquet::cli
