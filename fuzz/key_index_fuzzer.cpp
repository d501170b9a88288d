// Any bytes as each part of a key index, behind a checksum that holds.
#include <cstdlib>

#include "compression/codec.hpp"
#include "iceberg/scan/indexed_snapshot.hpp"
#include "key_index/contents.hpp"
#include "key_index/page_maps.hpp"
#include "key_index/pieces.hpp"
#include "key_index_input.hpp"

namespace marquet::key_index {
namespace {

using test::fuzzed_run;

Buffer sealed(ByteSpan body, std::uint64_t run, std::uint64_t offset) {
  BufferBuilder piece;
  piece.append(body);
  piece.append_value(checksum_of(body, run, offset));
  return piece.finish();
}

void expect(bool condition) {
  if (!condition) std::abort();
}

void as_blocks(const RunEntry& run, ByteSpan bytes) {
  const ByteRange window = window_of(run, checksum_of(bytes, 0, 0) >> (64 - hash_bits));
  expect(run.blocks.contains(window) && window.length != 0);
  std::string block(as_text(bytes));
  block.resize(block_bytes - checksum_bytes);
  std::vector<Entry> entries;
  read_entries(run, sealed(as_bytes(block), run.id, window.offset).span(), window.offset,
               std::nullopt, entries);
  if (entries.size() >= 2) expect(run.lists.contains(list_of(run, entries[0], &entries[1])));
}

void as_root(ByteSpan bytes) {
  for (const RunEntry& run : load_root(sealed(bytes, 0, 0).span()).runs) as_blocks(run, bytes);
}

void as_list(ByteSpan bytes) {
  std::vector<RowRange> rows;
  failure_of([&] { read_list(fuzzed_run(), bytes, 0, rows); });
  read_list_part(fuzzed_run(), sealed(bytes, 0, 0).span(), 0, rows);
  for (const RowRange range : rows)
    expect(range.begin >= 0 && range.size() > 0 && range.end <= fuzzed_run().rows);
}

void as_contents(ByteSpan bytes) {
  BufferBuilder body;
  body.append_value(std::uint64_t{bytes.size()});
  compress(Codec::zstd, 1, bytes, body);
  const RunEntry run = fuzzed_run();
  const Contents contents(run, sealed(body.span(), 0, 0).span(), {}, std::nullopt);
  expect(contents.file_of_row(run.rows - 1) < contents.files.size());
  for (std::size_t number = 0; number < contents.files.size(); ++number) {
    const IndexedFile& file = contents.files[number];
    const Metadata metadata =
        outlined_file(contents.outline(file.kind), file.group_rows, file.id.bytes, "");
    const Columns by_name{std::make_shared<const Schema>(metadata.schema())};
    for (std::size_t leaf = 0; leaf < metadata.columns().size(); ++leaf) {
      const ByteRange piece = contents.piece_of(leaf, number);
      expect(run.maps.contains(contents.maps_of(leaf)) && contents.maps_of(leaf).contains(piece));
      if (const auto path = field_of_leaf(metadata, leaf)) by_name.find(metadata, *path, 0);
    }
  }
}

void as_page_map(ByteSpan bytes) {
  constexpr std::uint64_t file_bytes = 1 << 20;
  const ChunkPlan chunk = PageMap(as_text(bytes), 0, file_bytes).chunk(0, fuzzed_run().rows);
  expect(chunk.data.end() <= file_bytes);
  if (!chunk.index) return;
  for (const PageLocation& page : chunk.index->pages) expect(chunk.data.contains(page.range));
}

void as_note(ByteSpan bytes) { iceberg::load_note(std::string(as_text(bytes))); }

}  // namespace
}  // namespace marquet::key_index

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet::key_index;
  for (const auto parse : {as_root, as_list, as_contents, as_page_map, as_note}) {
    marquet::failure_of([&] { parse({data, size}); });
  }
  return 0;
}
