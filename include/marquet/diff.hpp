#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "marquet/convert.hpp"

namespace marquet {

struct DiffOptions {
  /// For both sides. Its `columns` gain the keys.
  InputOptions input;
  /// Top-level columns that pair the rows. With none, rows are paired by position.
  std::vector<std::string> keys;
  /// How many of the rows that differ are listed. All are counted.
  std::optional<std::int64_t> limit;
  /// Ends at the first difference, and writes nothing.
  bool brief = false;
  /// A limit on what sorting by `keys` holds. The rest waits on disk.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;
};

struct Differences {
  std::int64_t columns = 0;  ///< That one side lacks, or has with another type.
  std::int64_t changed_rows = 0;
  std::int64_t removed_rows = 0;
  std::int64_t added_rows = 0;
  std::int64_t equal_rows = 0;

  bool any() const noexcept { return columns + changed_rows + removed_rows + added_rows != 0; }
};

/// Compares the columns of two inputs by name, and then their rows in the columns that both have.
/// Each input is read once. It writes a line to `out` for each difference and one that sums them
/// up, all safe to show in a terminal, or nothing if there is none. It does not commit `out`.
/// Blocks.
///
/// Values are compared by meaning: 7 equals 7.0, null equals null, and NaN equals NaN. Rows that
/// share a key are paired in the order that they come.
Differences diff(const Input& before, const Input& after, Sink& out,
                 const DiffOptions& options = {});

}  // namespace marquet
