#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "marquet/dataset.hpp"

namespace marquet {

// A first look at some rows: the last, a few at random, or how often each value occurs.

// These two block to find their rows, for which they fetch at most the columns that the filter
// tests, and return a scan of just those, whose counters include that search. `scan` may have no
// `rows`, `row_groups`, `limit` or `after`.

/// The last `count` rows of `scan`, which may have no `order_by` either. It searches from the end.
Scan last_rows(const Scan& scan, std::int64_t count);

/// `count` of the rows of `scan`, or all if there are no more, in the order that `scan` gives them.
/// Each is as likely as any other. The same `seed` and data give the same rows.
Scan sample_rows(const Scan& scan, std::int64_t count,
                 std::optional<std::uint64_t> seed = std::nullopt);

struct CountOptions {
  std::optional<std::int64_t> limit;  ///< Keeps only this many of the commonest.
  /// A limit on the distinct values held. The rest wait on disk.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;
  Runtime runtime;
};

/// Each distinct row of `rows` with a last column `count`, the commonest first, and otherwise in
/// order. Null is a value, and all NaNs are one. No column may be nested. Blocks.
std::unique_ptr<BatchReader> count_values(BatchReader& rows, const CountOptions& options = {});

}  // namespace marquet
