#pragma once

#include <cstddef>
#include <cstdint>

namespace marquet {

/// Fresh pages from the system, or null. `munmap` gives them back.
void* map_pages(std::size_t size) noexcept;

/// Cuts blocks from regions of huge pages, where one fault does for 2 MiB instead of 4 KiB. Each
/// block is unmapped on its own, like one of `map_pages`. One thread at a time.
class HugePages {
 public:
  /// Null if the block is too large for a region, or there is no room for one.
  void* cut(std::size_t size) noexcept;

  /// Unmaps what is left of the current region.
  void release() noexcept;

 private:
  std::uint8_t* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace marquet
