#pragma once

#include <cstdint>

namespace marquet {

/// What a Parquet file may ask of a reader. Past these it is refused with
/// `ErrorKind::limit_exceeded`, before anything is allocated.
struct Limits {
  std::uint64_t max_footer_bytes = std::uint64_t{512} << 20;

  /// One page, compressed or not. The format allows no more than 2 GiB.
  std::uint64_t max_page_bytes = std::uint64_t{3} << 29;

  /// Levels of the file's schema, where a list or map takes two. At most 250.
  std::uint32_t max_nesting = 128;
};

}  // namespace marquet
