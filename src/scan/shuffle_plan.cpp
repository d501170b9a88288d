#include "scan/shuffle_plan.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/checked.hpp"
#include "base/fail.hpp"
#include "format/chunk_reader.hpp"

namespace marquet {

namespace {

enum Purpose : std::uint8_t { order_of_blocks, rows_of_a_block };

/// A pool or a rank mixes about this many blocks, where the pages allow.
constexpr std::uint64_t blocks_a_pool = 512;
constexpr std::uint64_t blocks_a_rank = 64;
/// Past this many, blocks grow, until a pool has only a few.
constexpr std::uint64_t many_blocks = 1 << 17;
constexpr std::uint64_t fewest_blocks_a_pool = 16;
/// A read would fetch the gaps between smaller ones, rather than make so many requests.
constexpr std::uint64_t least_block_bytes = 128 << 10;
/// So little that it does not matter how often it is fetched.
constexpr std::uint64_t trifling_bytes = 1 << 20;

struct RowBlock {
  std::size_t group;
  RowRange rows;
};

std::uint64_t count_pages(const ChunkMetadata& chunk) {
  constexpr std::uint64_t index_bytes_a_page = 16;
  if (!chunk.offset_index) return 1;
  std::uint64_t pages = 0;
  for (const EncodingCount& each : chunk.encoding_counts) {
    if (each.page_type != PageType::dictionary)
      pages += static_cast<std::uint64_t>(std::max(each.count, 0));
  }
  return std::max<std::uint64_t>(
      pages != 0 ? pages : chunk.offset_index->length / index_bytes_a_page, 1);
}

double decoded_bytes(const ChunkMetadata& chunk, const LeafColumn& column) {
  const auto values = static_cast<double>(chunk.value_count);
  if (!column.type.is_variable_length())
    return values * static_cast<double>(std::max<std::size_t>(column.type.value_width(), 1));
  // A dictionary hides how long the values are, and then the bounds are the only sample.
  const auto sampled = static_cast<double>(chunk.min_bytes.value_or("").size() +
                                           chunk.max_bytes.value_or("").size()) /
                       2;
  return 4 * values +
         (chunk.unencoded_byte_array_bytes
              ? static_cast<double>(*chunk.unencoded_byte_array_bytes)
              : std::max(static_cast<double>(chunk.uncompressed_bytes), values * sampled));
}

std::vector<RowBlock> cut_blocks(std::span<const GroupToShuffle> groups, std::uint64_t ranks,
                                 std::uint64_t pool_bytes) {
  double total = 0;
  std::uint64_t stored = 0;
  for (const GroupToShuffle& group : groups) {
    total += static_cast<double>(group.rows.count()) * group.row_bytes;
    stored += group.stored_bytes;
  }
  const auto pool = static_cast<double>(pool_bytes);
  const double block_bytes =
      std::max({std::min(pool / blocks_a_pool, total / static_cast<double>(ranks * blocks_a_rank)),
                std::min(total / many_blocks, pool / fewest_blocks_a_pool), 1.0});
  std::vector<RowBlock> blocks;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    const GroupToShuffle& group = groups[at];
    const auto rows = static_cast<double>(group.rows.count());
    auto count = static_cast<std::int64_t>(std::min(rows * group.row_bytes / block_bytes, rows));
    const std::uint64_t least_bytes = std::max(10 * group.bytes_a_cut, least_block_bytes);
    if (stored > trifling_bytes)
      count = std::min(count, static_cast<std::int64_t>(group.stored_bytes / least_bytes));
    RowRange left = group.rows.extent();
    for (count = std::max<std::int64_t>(count, 1); count != 0; --count) {
      const std::int64_t begin = std::exchange(left.begin, left.begin + left.size() / count);
      blocks.push_back({at, {begin, left.begin}});
    }
  }
  return blocks;
}

/// The rows at some places of a block that ranks share. Where they would each fetch all of it
/// anyway, the places stride through it, so that none gets only its start or its end.
RowSelection rows_at(const RowSelection& block, RowRange places, bool strides, Dice dice) {
  const std::int64_t count = block.count();
  const auto roll = [&](std::int64_t below) {
    return static_cast<std::int64_t>(dice.roll(static_cast<std::uint64_t>(below)));
  };
  std::int64_t step = strides ? count / 4 + roll(count / 2 + 1) : 1;
  while (std::gcd(step, count) != 1) ++step;
  std::int64_t place = strides ? roll(count) : 0;
  RowSelection rows;
  for (const RowRange range : block.ranges()) {
    for (std::int64_t row = range.begin; row < range.end; ++row, place = (place + step) % count) {
      if (place >= places.begin && place < places.end) rows.add({row, row + 1});
    }
  }
  return rows;
}

/// Gathers blocks into pools. A pool reads each of its files once, from front to back.
class Pooler {
 public:
  Pooler(Share& share, std::int64_t first_row, std::uint64_t pool_bytes)
      : share_(share), first_row_(first_row), pool_bytes_(static_cast<double>(pool_bytes)) {}

  void add(const GroupToShuffle& group, const RowSelection& rows) {
    const double bytes = static_cast<double>(rows.count()) * group.row_bytes;
    if (bytes_ + bytes > pool_bytes_) seal();
    bytes_ += bytes;
    pool_.rows += rows.count();
    const auto [ranges, is_new] = ranges_.try_emplace(group.file);
    if (is_new) pool_.parts.push_back({group.file});
    ranges->second.insert(ranges->second.end(), rows.ranges().begin(), rows.ranges().end());
  }

  void seal() {
    if (pool_.rows == 0) return;
    for (Share::Part& part : pool_.parts)
      part.rows = RowSelection::from_ranges(std::move(ranges_[part.file]));
    if (share_.pools.empty()) share_.rows_given = first_row_ - rows_;
    rows_ += pool_.rows;
    Share::Pool sealed = std::exchange(pool_, {.number = pool_.number + 1});
    if (rows_ > first_row_) share_.pools.push_back(std::move(sealed));
    ranges_.clear();
    bytes_ = 0;
  }

 private:
  Share& share_;
  const std::int64_t first_row_;
  const double pool_bytes_;
  std::int64_t rows_ = 0;  // Of the sealed pools.
  Share::Pool pool_;
  double bytes_ = 0;
  std::map<std::size_t, std::vector<RowRange>> ranges_;
};

}  // namespace

GroupToShuffle::GroupToShuffle(std::size_t file_number, const Metadata& footer,
                               const GroupPlan& group, std::span<const std::size_t> leaves)
    : file(file_number), rows(group.rows.shifted(group.extent.begin)) {
  double decoded = 0;
  for (const std::size_t leaf : leaves) {
    const ChunkMetadata chunk = usable_chunk(footer, group.row_group, leaf);
    const std::uint64_t dictionary =
        std::min(chunk.data_page_offset - std::min(chunk.data_page_offset, chunk.range.offset),
                 chunk.range.length);
    decoded += decoded_bytes(chunk, footer.columns()[leaf]);
    stored_bytes += chunk.range.length;
    bytes_a_cut += dictionary + (chunk.range.length - dictionary) / count_pages(chunk);
  }
  row_bytes = decoded / static_cast<double>(group.extent.size()) + bytes_a_pooled_row;
}

Dice::Dice(const ShuffleOptions& options, std::initializer_list<std::uint64_t> purpose) {
  std::vector<std::uint64_t> numbers = {options.seed, options.epoch};
  numbers.insert(numbers.end(), purpose);
  std::vector<std::uint32_t> halves;
  for (const std::uint64_t number : numbers)
    halves.insert(halves.end(),
                  {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32)});
  std::seed_seq seeds(halves.begin(), halves.end());
  engine_.seed(seeds);
}

Share plan_share(std::span<const GroupToShuffle> groups, const ShuffleOptions& options,
                 std::uint64_t pool_bytes) {
  std::int64_t total = 0;
  for (const GroupToShuffle& group : groups)
    total = checked_add(total, group.rows.count(), "the number of rows");
  const auto ranks = static_cast<std::int64_t>(options.ranks);
  const auto first_of = [&](std::int64_t rank) {
    return total / ranks * rank + std::min(rank, total % ranks);
  };
  const RowRange own{first_of(static_cast<std::int64_t>(options.rank)),
                     first_of(static_cast<std::int64_t>(options.rank) + 1)};

  Share share{.rows = own.size(), .batch_rows = static_cast<std::int64_t>(options.batch_rows)};
  share.batches = (first_of(1) + share.batch_rows - 1) / share.batch_rows;
  if (share.batches > total / ranks) {
    fail(ErrorKind::invalid_argument,
         "{} rows cannot give {} ranks as many batches each, of 1 to {} rows", total, ranks,
         share.batch_rows);
  }
  if (std::cmp_greater(options.start_batch, share.batches))
    fail(ErrorKind::invalid_argument, "no batch {} to start at (a rank has {})",
         options.start_batch, share.batches);

  std::vector<RowBlock> blocks = cut_blocks(groups, options.ranks, pool_bytes);
  Dice(options, {order_of_blocks}).shuffle(blocks);
  Pooler pooler(share, share.rows_before(static_cast<std::int64_t>(options.start_batch)),
                pool_bytes);
  RowRange places;
  for (const RowBlock& block : blocks) {
    const GroupToShuffle& group = groups[block.group];
    places = {places.end, places.end + group.rows.rows_within(block.rows)};
    const RowRange mine{std::max(own.begin, places.begin) - places.begin,
                        std::min(own.end, places.end) - places.begin};
    if (mine.size() <= 0) continue;
    const RowSelection rows = group.rows.slice(block.rows);
    const bool strides = 2 * group.bytes_a_cut > group.stored_bytes;
    pooler.add(
        group,
        mine.size() == places.size()
            ? rows
            : rows_at(rows, mine, strides,
                      Dice(options, {rows_of_a_block, static_cast<std::uint64_t>(places.begin)})));
  }
  pooler.seal();
  return share;
}

}  // namespace marquet
