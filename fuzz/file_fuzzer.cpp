// Any bytes as a whole file: read whole, in parts and by filters, described and verified.
#include <cstdlib>

#include "operations/damage.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  const test::Outcome outcome = test::exercise(Buffer::copy_of({data, size}));
  for (const Error& error : outcome.errors) {
    // This is what an exception of the standard library's becomes.
    if (error.kind() == ErrorKind::external) std::abort();
  }
  return 0;
}
