// Any bytes as each Thrift structure of a file's tail, and as an Arrow schema.
#include <algorithm>
#include <cstdlib>
#include <functional>

#include "format/arrow_schema.hpp"
#include "format/base64.hpp"
#include "format/bloom_filter.hpp"
#include "format/footer.hpp"
#include "format/page_index.hpp"
#include "format/schema_writer.hpp"
#include "marquet/error.hpp"

namespace marquet {
namespace {

constexpr std::uint64_t file_bytes = 1 << 20;

void ignoring_errors(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

void decode_chunks(const Metadata& metadata) {
  for (const RowGroupMetadata& group : metadata.row_groups()) {
    for (std::size_t column = 0; column < metadata.columns().size(); ++column) {
      ignoring_errors([&] {
        if (metadata.chunk(group.ordinal, column).range.end() > file_bytes) std::abort();
      });
    }
  }
}

/// The reader and the writer both take a leaf's levels from the schema alone.
void compare_levels(const Metadata& metadata) {
  const std::vector<LeafColumn> leaves = leaf_columns(metadata.schema());
  const auto same = [](const LeafColumn& left, const LeafColumn& right) {
    return left.max_definition_level == right.max_definition_level &&
           left.max_repetition_level == right.max_repetition_level;
  };
  if (!std::equal(leaves.begin(), leaves.end(), metadata.columns().begin(),
                  metadata.columns().end(), same)) {
    std::abort();
  }
}

void as_footer(ByteSpan bytes) {
  const Metadata metadata(parse_footer(Buffer::copy_of(bytes), {.file_bytes = file_bytes}));
  decode_chunks(metadata);
  if (!metadata.row_groups().empty()) {
    const std::size_t last[] = {metadata.row_groups().size() - 1};
    const Metadata saved(load_saved_footer(metadata.save(last), {}, TimeUnit::nano));
    if (saved.schema() != metadata.schema() || saved.num_rows() != metadata.num_rows())
      std::abort();
  }
  compare_levels(metadata);
}

const Footer& plain_footer() {
  static const Footer footer = [] {
    Footer made{.schema = parse_schema("id int64 not null, s string, f float64, l list<int32>")};
    made.columns = leaf_columns(made.schema);
    made.orders.assign(made.columns.size(), BoundsOrder::type_defined);
    return made;
  }();
  return footer;
}

}  // namespace
}  // namespace marquet

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  const ByteSpan bytes(data, size);
  ignoring_errors([&] { as_footer(bytes); });
  ignoring_errors([&] { parse_offset_index(bytes, {4, file_bytes}, 1000); });
  ignoring_errors(
      [&] { parse_column_index(bytes, plain_footer(), size % plain_footer().columns.size()); });
  ignoring_errors([&] { parse_bloom_header(bytes); });
  Schema schema = plain_footer().schema;
  apply_arrow_schema(to_base64(as_text(bytes)), schema);
  return 0;
}
