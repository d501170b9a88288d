#include "key_index/blocks.hpp"

#include <algorithm>

#include "base/archive.hpp"
#include "key_index/pieces.hpp"
#include "key_index/root.hpp"

namespace marquet::key_index {
namespace {

constexpr std::uint64_t hash_mask = (std::uint64_t{1} << hash_bits) - 1;

/// The least hash whose entry may lie in a block.
std::uint64_t least_hash_in(const BlockShape& shape, std::uint64_t block) {
  const std::uint64_t home = block - std::min(block, shape.window - 1);
  return static_cast<std::uint64_t>(((__uint128_t{home} << hash_bits) + shape.homes - 1) /
                                    shape.homes);
}

}  // namespace

std::uint64_t BlockShape::least_homes() const {
  const std::uint32_t lost_bits = value_bits - (64 - hash_bits);
  return lost_bits == 0 ? 1 : (window + 1) << lost_bits;
}

bool BlockShape::fits(std::uint64_t bytes) const {
  const std::uint64_t blocks = bytes / block_bytes;
  return bytes % block_bytes == 0 && value_bits >= 64 - hash_bits && value_bits <= hash_bits &&
         window >= 1 && window <= std::min<std::uint64_t>(blocks, INT32_MAX) && homes <= blocks &&
         homes >= least_homes();
}

ByteRange window_of(const RunEntry& run, std::uint64_t hash) {
  const std::uint64_t start = run.shape.home_of(hash) * block_bytes;
  return {run.blocks.offset + start,
          std::min(run.shape.window * block_bytes, run.blocks.length - start)};
}

void read_entries(const RunEntry& run, ByteSpan blocks, std::uint64_t offset,
                  std::optional<std::uint64_t> only, std::vector<Entry>& entries) {
  const BlockShape& shape = run.shape;
  const std::uint64_t low_mask = UINT64_MAX >> shape.value_bits;
  const std::uint64_t value_mask = (std::uint64_t{1} << shape.value_bits) - 1;
  for (; blocks.size() >= block_bytes;
       blocks = blocks.subspan(block_bytes), offset += block_bytes) {
    const ByteSpan body = unsealed(blocks.first(block_bytes), run.id, offset);
    const std::uint64_t least = least_hash_in(shape, (offset - run.blocks.offset) / block_bytes);
    for (std::size_t slot = 0; slot < entries_a_block; ++slot) {
      const auto word = load<std::uint64_t>(body.data() + 8 * slot);
      if (word == no_entry) break;
      const std::uint64_t hash =
          (least + (((word >> shape.value_bits) - least) & low_mask)) & hash_mask;
      if (!only || hash == *only) entries.push_back({hash, word & value_mask});
    }
  }
}

ByteRange list_of(const RunEntry& run, const Entry& first, const Entry* second) {
  const auto rows = static_cast<std::uint64_t>(run.rows);
  if (second != nullptr && second->hash == first.hash && second->value > rows) {
    const ByteRange list{first.value - rows, second->value - rows};
    if (run.lists.contains(list)) return list;
  }
  fail(ErrorKind::corrupt, "an entry names a list that is not there");
}

void read_list_part(const RunEntry& run, ByteSpan piece, std::uint64_t offset,
                    std::vector<RowRange>& rows) {
  Loader load_from(unsealed(piece, run.id, offset), "a list of rows");
  for (std::int64_t end = 0; !load_from.at_end();) {
    std::int64_t gap = 0;
    std::int64_t size = 0;
    load_from(gap, size);
    load_from.require(gap >= -end && gap < run.rows - end && size > 0 &&
                      size <= run.rows - end - gap);
    rows.push_back({end + gap, end + gap + size});
    end += gap + size;
  }
}

void read_list(const RunEntry& run, ByteSpan list, std::uint64_t offset,
               std::vector<RowRange>& rows) {
  while (!list.empty()) {
    const std::uint64_t end =
        part_prefix_bytes +
        (list.size() < part_prefix_bytes ? 0 : load<std::uint32_t>(list.data()));
    if (end > list.size()) fail(ErrorKind::corrupt, "a list of rows is cut short");
    read_list_part(run, list.first(end).subspan(part_prefix_bytes), offset + part_prefix_bytes,
                   rows);
    list = list.subspan(end);
    offset += end;
  }
}

}  // namespace marquet::key_index
