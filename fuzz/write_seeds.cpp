// Writes the fuzzers' first inputs, from files that our writer makes, under the folder given.
#include <fmt/core.h>

#include "compression/codec.hpp"
#include "format/arrow_schema.hpp"
#include "format/base64.hpp"
#include "format/footer.hpp"
#include "iceberg/scan/indexed_snapshot.hpp"
#include "key_index/contents.hpp"
#include "key_index/page_maps.hpp"
#include "key_index/pieces.hpp"
#include "key_index_input.hpp"
#include "operations/damage.hpp"
#include "page_input.hpp"

namespace marquet {
namespace {

constexpr std::string_view filters[] = {
    "i = 5 and not (u <> 300 or f >= -1.5e3)",
    "d between -0.001 and 12.5 or p.x is not nan",
    "s like 'a%b_''c' and \"s\" not in ('x', null) and b < 'é'",
    "day >= '2024-05-01' and at < '2024-05-01 08:00:00.5+02' and t != '23:59'",
    "id = '123e4567-e89b-12d3-a456-426614174000' or l is null or ok = true or wait > 'PT5S'",
};

class Seeds {
 public:
  explicit Seeds(std::string folder) : folder_(std::move(folder)) {}

  void add(std::string_view fuzzer, std::string_view bytes) {
    const auto sink =
        local_store()->create(fmt::format("{}/{}/seed-{}", folder_, fuzzer, count_++), {});
    sink->write(Buffer::copy_of(as_bytes(bytes)));
    sink->commit();
  }

  void add_file(const Buffer& file) {
    const std::string bytes = test::without_checksums(file);
    const Metadata metadata = File::open(memory_source(file)).metadata();
    add("file", bytes);
    add("footer", metadata.footer().thrift.text());
    add("footer", from_base64(encode_arrow_schema(metadata.schema().fields, {{"a", "b"}})).value());
    for (std::size_t index = 0; index < metadata.columns().size(); ++index) {
      const ChunkMetadata chunk = metadata.chunk(0, index);
      const LeafColumn& column = metadata.columns()[index];
      const test::PageInput input{
          column.physical_type, static_cast<std::uint8_t>(column.type_length),
          column.max_definition_level, column.max_repetition_level, chunk.codec};
      add("page", std::string(reinterpret_cast<const char*>(&input), sizeof input) +
                      bytes.substr(chunk.range.offset, chunk.range.length));
      for (const auto& part : {chunk.offset_index, chunk.column_index, chunk.bloom_filter}) {
        if (part) add("footer", bytes.substr(part->offset, part->length));
      }
    }
  }

  void add_key_index(const Buffer& file) {
    using namespace key_index;
    const Metadata metadata = File::open(memory_source(file)).metadata();
    RunEntry run = test::fuzzed_run();
    const KeyType key{7, DataType::timestamp(TimeUnit::micro, "UTC")};
    run.types = {key};
    const Buffer root = save_root({"uuid", "s3://b/t", {{"a.b", 3}}, {run}, {"0900.parquet"}});
    add("key_index", root.text().substr(0, root.size() - checksum_bytes));

    const Buffer contents =
        save_contents({.kinds = {{outline_of(metadata), {{key, 0}}}},
                       .files = {{{"a", file.size(), "v"}, 0, {run.rows - 1, 0, 1}}},
                       .shelves = {{1, std::vector<std::uint64_t>(metadata.columns().size(), 30)}},
                       .notes = {{"name", "body"}}});
    add("key_index",
        decompress(Codec::zstd, contents.span().subspan(8), load<std::uint64_t>(contents.data()))
            .text());
    add("key_index", iceberg::save_note({{.file = {.path = "a", .partition = {1, "x", Date{3}}}}}));

    const ChunkMetadata chunk = metadata.chunk(0, 0);
    const auto pages = std::make_shared<OffsetIndexArtifact>();
    pages->pages = {{{chunk.range.offset, 1}, 0, 1},
                    {{chunk.range.offset + 1, 1}, 1, run.rows - 1}};
    const ChunkPlan plan(0, chunk, pages);
    std::string map;
    append_chunk_map(map, &plan, run.rows);
    add("key_index", map);
  }

 private:
  std::string folder_;
  int count_ = 0;
};

}  // namespace
}  // namespace marquet

int main(int count, char** arguments) {
  using namespace marquet;
  if (count != 2) {
    fmt::print(stderr, "usage: write_seeds FOLDER\n");
    return 2;
  }
  Seeds seeds(arguments[1]);
  for (const Buffer& file : test::sample_files()) {
    seeds.add_file(file);
    seeds.add_key_index(file);
  }
  for (const std::string_view filter : filters) seeds.add("filter", filter);
}
