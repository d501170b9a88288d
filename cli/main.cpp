#include <map>

#include "command.hpp"
#include "marquet/loop.hpp"
#include "terminal.hpp"

namespace marquet::cli {
namespace {

std::multimap<int, Command (*)()>& registered() {
  static std::multimap<int, Command (*)()> makers;
  return makers;
}

int run(int argc, const char* const* argv) {
  try {
    const InterruptScope interruptible(check_interrupt);
    return dispatch(program(), argc, argv);
  } catch (const UsageError& error) {
    say(error.message);
    return 2;
  } catch (...) {
    if (output_was_closed()) return 0;
    if (!was_interrupted()) say(Error::current().what());
    return 1;
  }
}

}  // namespace

Registration::Registration(int rank, Command (*make)()) { registered().emplace(rank, make); }

Command program() {
  Command root{
      .name = "marquet",
      .summary = "Write Parquet laid out for range reads, and read only the pages that match.",
      .examples = {"marquet write orders.csv s3://bucket/orders.parquet --key order_id",
                   "marquet read s3://bucket/orders.parquet --where 'order_id = 1234' --stats",
                   "marquet read --help"}};
  for (const auto& [rank, make] : registered()) root.subcommands.push_back(make());
  return root;
}

}  // namespace marquet::cli

int main(int argc, char** argv) {
  marquet::cli::catch_signals();
  const int status = marquet::cli::run(argc, argv);
  marquet::cli::end_if_interrupted();
  return status;
}
