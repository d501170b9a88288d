#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "marquet/dataset.hpp"

// What a split holds. Saved, it is "MQSP", a format number, the members of `SplitContents` in the
// order below as an archive holds them, then `batch_multiple`, `constants_win`, `variants` and
// `by_stored_name` up to the last that is not its default, and the CRC-32 of all that.
namespace marquet::splits {

/// What all the splits of a scan share.
struct SharedRead {
  Schema schema;
  DatasetOptions mapping;

  /// `where` is a tree, and no rows or row groups are chosen.
  ReadOptions options;
};

/// A split's share of one file.
struct Part {
  std::string location;
  std::string name;  ///< What `_file` gives.
  Buffer metadata;   ///< Describes only `row_groups`.
  TimeUnit int96_unit = TimeUnit::nano;
  std::vector<std::size_t> row_groups;

  /// The rows wanted, counted from the start of the file, if the scan chose some by number.
  std::vector<RowRange> rows;
  std::vector<std::pair<FieldPath, Value>> constants;
  std::vector<std::int64_t> deleted_rows;
};

struct Size {
  std::int64_t rows = 0;
  std::uint64_t bytes = 0;
};

struct SplitContents {
  Size size;
  SharedRead read;
  std::vector<Part> parts;
  bool constants_win = false;  ///< As in `Dataset::State`.
};

Buffer save_shared(const SharedRead& read);

/// `shared` is from `save_shared`.
Buffer save_split(Size size, const Buffer& shared, std::span<const Part> parts,
                  const ReadOptions& options, const Dataset::State& dataset);

/// Throws unless `saved` is a whole split. The two below take only what has passed this.
void check_split(const Buffer& saved);
Size load_size(const Buffer& saved);
SplitContents load_split(const Buffer& saved);

}  // namespace marquet::splits
