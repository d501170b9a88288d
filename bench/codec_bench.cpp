// Prints the seconds that one core needs for a file's codec alone: the limit of a scan or a write.
// Usage: codec_bench decompress|compress FILE

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <vector>

#include "compression/codec.hpp"
#include "marquet/loop.hpp"
#include "marquet/open.hpp"

namespace marquet {
namespace {

struct Block {
  Codec codec;
  Buffer compressed;
  Buffer plain;
};

std::vector<Block> blocks_of(const File& file) {
  const Buffer bytes = wait_for<Buffer>([&](const Call& call, Callback<Buffer> done) {
    read_object(file.object()->source, call, std::move(done));
  });
  std::vector<Block> blocks;
  const Metadata& metadata = file.metadata();
  for (const RowGroupMetadata& row_group : metadata.row_groups()) {
    for (std::size_t column = 0; column < metadata.columns().size(); ++column) {
      const ChunkMetadata chunk = metadata.chunk(row_group.ordinal, column);
      const auto [offset, length] = chunk.range;
      for (const Page& page :
           split_pages(bytes.slice(offset, length), offset, chunk.codec, {}, Call())) {
        if (!page.header.is_compressed) continue;
        const std::size_t levels =
            page.header.definition_level_bytes + page.header.repetition_level_bytes;
        blocks.push_back({chunk.codec, page.stored.slice(levels, page.stored.size() - levels),
                          page.load().slice(levels, page.header.uncompressed_bytes - levels)});
      }
    }
  }
  return blocks;
}

double time_codec(const std::vector<Block>& blocks, bool compressing, BufferBuilder& out) {
  const auto start = std::chrono::steady_clock::now();
  for (const Block& block : blocks) {
    out.clear();
    if (compressing) {
      compress(block.codec, {}, block.plain.span(), out);
    } else {
      const std::size_t size = block.plain.size();
      decompress_into(block.codec, block.compressed.span(), {out.extend(size), size});
    }
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace
}  // namespace marquet

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: codec_bench decompress|compress FILE\n", stderr);
    return 2;
  }
  const auto blocks = marquet::blocks_of(marquet::open(argv[2]));
  const bool compressing = std::string_view(argv[1]) == "compress";
  marquet::BufferBuilder out;
  std::vector<double> times(3);
  for (double& time : times) time = marquet::time_codec(blocks, compressing, out);
  std::printf("%f\n", *std::min_element(times.begin(), times.end()));
}
