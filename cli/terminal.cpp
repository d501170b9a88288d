#include "terminal.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

namespace marquet::cli {
namespace {

volatile std::sig_atomic_t caught_signal = 0;
bool closed_pipe = false;
bool bar_is_shown = false;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_capable_terminal(int descriptor) {
  return ::isatty(descriptor) == 1 && variable("TERM") != "dumb";
}

/// Returns 0, or the code of the failure.
int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd wanted{.fd = descriptor, .events = POLLOUT};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
    if (was_interrupted()) return EINTR;
  }
  return 0;
}

void erase_bar() {
  if (std::exchange(bar_is_shown, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

std::string with_thousands(std::int64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

class OutputSink final : public Sink {
 public:
  void write(Buffer bytes) override {
    write_output(bytes.text());
    written_ += bytes.size();
  }
  std::uint64_t tell() const override { return written_; }
  void commit() override {}
  std::string name() const override { return "stdout"; }

 private:
  std::uint64_t written_ = 0;
};

}  // namespace

void catch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on file size is an error like a full disk.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = [](int number) { caught_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    ::sigaction(signal, &action, nullptr);
  }
}

bool was_interrupted() { return caught_signal != 0; }

void check_interrupt() {
  if (was_interrupted()) throw Error(ErrorKind::cancelled, "interrupted");
}

void end_if_interrupted() {
  if (was_interrupted()) std::raise(caught_signal);
}

bool output_is_terminal() { return ::isatty(STDOUT_FILENO) == 1; }

bool output_has_color() {
  return is_capable_terminal(STDOUT_FILENO) && variable("NO_COLOR").empty();
}

void write_output(std::string_view bytes) {
  const int code = write_all(STDOUT_FILENO, bytes);
  check_interrupt();
  if (code == 0) return;
  closed_pipe = code == EPIPE;
  throw Error(ErrorKind::io, "stdout: " + std::generic_category().message(code));
}

std::unique_ptr<Sink> output_sink() { return std::make_unique<OutputSink>(); }

bool output_was_closed() { return closed_pipe; }

void write_diagnostics(std::string_view text) {
  erase_bar();
  write_all(STDERR_FILENO, text);
}

void say(std::string_view message) { write_diagnostics("marquet: " + printable(message) + "\n"); }

void say_note(const std::string& note) { say("note: " + note); }

ProgressBar::~ProgressBar() { erase_bar(); }

void ProgressBar::show(const Progress& progress) {
  constexpr std::size_t width = 30;
  if (Clock::now() < due_ || !is_capable_terminal(STDERR_FILENO)) return;
  due_ = Clock::now() + interval;
  std::string line = "\r";
  if (progress.fraction) {
    const auto filled = static_cast<std::size_t>(*progress.fraction * width);
    line += "[" + std::string(filled, '#') + std::string(width - filled, '.') + "] " +
            std::to_string(static_cast<int>(*progress.fraction * 100)) + "%  ";
  }
  line += progress.rows == 0 ? "finding types" : with_thousands(progress.rows) + " rows";
  write_all(STDERR_FILENO, line + "\x1b[K");
  bar_is_shown = true;
}

}  // namespace marquet::cli
