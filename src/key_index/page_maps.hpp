#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/archive.hpp"
#include "read/plan/group_plan.hpp"

namespace marquet::key_index {

// Page maps stand in for footers and page indexes. A file has one for each leaf, which says of each
// row group what a `ChunkPlan` does, in about 15 bytes and 3 more for each page.

/// Appends one row group's part of a map. `chunk` is null if the row group has no rows.
void append_chunk_map(std::string& map, const ChunkPlan* chunk, std::int64_t group_rows);

/// Reads the parts of one map, in the order of their row groups. It borrows the map.
class PageMap {
 public:
  PageMap(std::string_view map, std::size_t leaf, std::uint64_t file_bytes)
      : parts_(as_bytes(map), "a page map"), leaf_(leaf), file_bytes_(file_bytes) {}

  /// `row_group` must come after the last one that was asked for. Throws for damage.
  ChunkPlan chunk(std::size_t row_group, std::int64_t group_rows);

 private:
  Loader parts_;
  std::size_t next_ = 0;
  std::size_t leaf_;
  std::uint64_t file_bytes_;
};

}  // namespace marquet::key_index
