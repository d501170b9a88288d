#pragma once

#include <random>
#include <span>
#include <vector>

#include "read/plan/group_plan.hpp"

namespace marquet {

// Which rows one rank reads in one epoch, and which of them are mixed together. It does no I/O.
//
// Row groups are cut into *blocks*, as small as they can be while the pages that two of them share
// stay under a tenth of the bytes. The blocks of all files are put in a random order, and each rank
// takes an equal stretch of the rows in that order. Its blocks are then read a *pool* at a time,
// and the rows of a pool are mixed in memory. Ranks do not talk to each other, so all this must
// follow from footers, deletes and options alone, and be the same on every machine.

struct GroupToShuffle {
  /// `leaves` are those that will be read.
  GroupToShuffle(std::size_t file_number, const Metadata& footer, const GroupPlan& group,
                 std::span<const std::size_t> leaves);

  std::size_t file;
  RowSelection rows;     ///< Counted from the start of the file.
  double row_bytes = 0;  ///< About what one takes in a pool.
  std::uint64_t stored_bytes = 0;
  std::uint64_t bytes_a_cut = 0;  ///< About what is fetched twice if it is cut in two.
};

/// What one rank has left to give.
struct Share {
  struct Part {
    std::size_t file;
    RowSelection rows;
  };
  struct Pool {
    std::uint64_t number = 0;
    std::int64_t rows = 0;
    std::vector<Part> parts;
  };

  /// The rank's rows before batch `number`. The last few may be short, so that none is empty.
  std::int64_t rows_before(std::int64_t number) const {
    return number >= batches ? rows : std::min(number * batch_rows, rows - (batches - number));
  }

  std::int64_t rows = 0;  ///< In the whole epoch.
  std::int64_t batches = 0;
  std::int64_t batch_rows = 0;
  std::vector<Pool> pools;      ///< From the one in which the first batch to give starts.
  std::int64_t rows_given = 0;  ///< How many of the first pool's belong to earlier batches.
};

/// What a row takes in a pool besides its values.
inline constexpr std::uint64_t bytes_a_pooled_row = 8;

Share plan_share(std::span<const GroupToShuffle> groups, const ShuffleOptions& options,
                 std::uint64_t pool_bytes);

/// Random numbers that are the same everywhere, which those of `std::shuffle` are not.
class Dice {
 public:
  /// Each `purpose` gives other numbers.
  Dice(const ShuffleOptions& options, std::initializer_list<std::uint64_t> purpose);

  /// From 0 to below `count`.
  std::uint64_t roll(std::uint64_t count) { return engine_() % count; }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[roll(left)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace marquet
