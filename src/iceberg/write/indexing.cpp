#include "iceberg/write/indexing.hpp"

#include "base/fail.hpp"

namespace marquet::iceberg {

bool has_index(const TableMetadata& table) { return table.properties.contains("marquet.index"); }

void index_commit(TableState& /*table*/, const Snapshot& /*snapshot*/) {}

IndexStatus update_index(TableState& /*table*/, const IndexOptions& /*options*/,
                         DeadEntries /*dead*/) {
  fail(ErrorKind::unsupported, "the key index of a table cannot be built yet");
}

}  // namespace marquet::iceberg
