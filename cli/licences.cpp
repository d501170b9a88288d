// A command that has its libraries built in carries their licences: see packaging/packages.
#ifdef MARQUET_LICENCES

#include "command.hpp"
#include "terminal.hpp"

asm(".pushsection .rodata\n"
    "marquet_licences: .incbin \"" MARQUET_LICENCES
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char marquet_licences[];

namespace marquet::cli {
namespace {

Command licences_command() {
  return {.name = "licenses",
          .summary = "Print the licences of marquet and of the libraries in it",
          .run = [](const Operands&) {
            write_output(marquet_licences);
            return 0;
          }};
}

const Registration licences_registration(1000, licences_command);

}  // namespace
}  // namespace marquet::cli

#endif
