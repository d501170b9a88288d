// Any bytes as a deletion vector, bare or as a blob of a Puffin file, after two bytes that say how
// many rows it has. Rows that come back must be that many, and ascend.
#include <algorithm>

#include "base/bits.hpp"
#include "table/deletion_vector.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  if (size < sizeof(std::uint16_t)) return 0;
  const std::int64_t count = load<std::uint16_t>(data);
  const ByteSpan bytes = ByteSpan(data, size).subspan(sizeof(std::uint16_t));
  for (const auto parse : {parse_deletion_vector, parse_framed_deletion_vector}) {
    failure_of([&] {
      const std::vector<std::int64_t> rows = parse(bytes, count);
      if (std::ssize(rows) != count ||
          std::ranges::adjacent_find(rows, std::greater_equal()) != rows.end())
        std::abort();
    });
  }
  return 0;
}
