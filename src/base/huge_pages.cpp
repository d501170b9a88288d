#include "base/huge_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace marquet {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t region_bytes = std::size_t{64} << 20;

}  // namespace

void* map_pages(std::size_t size) noexcept {
  void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  if (size >= huge_page) madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

void* HugePages::cut(std::size_t size) noexcept {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  size = (size + page - 1) / page * page;
  if (size > region_bytes / 4) return nullptr;
  if (size > left_) {
    release();
    next_ = static_cast<std::uint8_t*>(map_pages(region_bytes));
    if (next_ == nullptr) return nullptr;
    left_ = region_bytes;
  }
  left_ -= size;
  return std::exchange(next_, next_ + size);
}

void HugePages::release() noexcept {
  if (left_ != 0) munmap(next_, left_);
  left_ = 0;
}

}  // namespace marquet
