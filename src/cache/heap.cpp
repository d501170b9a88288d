#include "cache/heap.hpp"
#include "base/platform.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace marquet {
namespace {

constexpr std::size_t alignment = 16;
constexpr std::size_t smallest_block = 1024;
constexpr std::size_t region_bytes = std::size_t{32} << 20;

// A smaller hole will soon be filled again, and touching fresh pages is slow.
constexpr std::size_t smallest_returned_hole = std::size_t{512} << 10;

void return_to_system(std::span<std::uint8_t> unused) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* start = unused.data();
  std::size_t size = unused.size();
  if (std::align(page, page, start, size) != nullptr)
    platform::discard_pages(start, size / page * page);
}

}  // namespace

CacheHeap::~CacheHeap() {
  for (const Block region : regions_) munmap(region.data(), region.size());
}

Buffer CacheHeap::copy_of(ByteSpan bytes) {
  if (bytes.size() < smallest_block) return Buffer::copy_of(bytes);
  const Block block = allocate((bytes.size() + alignment - 1) / alignment * alignment);
  std::copy(bytes.begin(), bytes.end(), block.begin());
  const auto release = [heap = shared_from_this(), block](const void*) { heap->deallocate(block); };
  return {block.first(bytes.size()), {block.data(), release}};
}

CacheHeap::Block CacheHeap::allocate(std::size_t size) {
  const std::lock_guard lock(mutex_);
  const auto fit = holes_by_size_.lower_bound({size, nullptr});
  Block hole;
  if (fit != holes_by_size_.end()) {
    hole = take_hole(holes_.find(fit->second));
  } else {
    const std::size_t mapped = std::max(size, region_bytes);
    void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    hole = regions_.emplace_back(static_cast<std::uint8_t*>(start), mapped);
  }
  if (hole.size() > size) add_hole(hole.subspan(size));
  return hole.first(size);
}

void CacheHeap::deallocate(Block block) noexcept {
  // After a fork the lists may be half changed, and the child allocates from another heap.
  if (process_.inherited()) return return_to_system(block);
  const std::lock_guard lock(mutex_);
  const auto after = holes_.find(block.data() + block.size());
  if (after != holes_.end()) block = {block.data(), block.size() + take_hole(after).size()};
  auto before = holes_.lower_bound(block.data());
  if (before != holes_.begin()) --before;
  if (before != holes_.end() && before->first + before->second == block.data()) {
    const Block first = take_hole(before);
    block = {first.data(), first.size() + block.size()};
  }
  if (block.size() >= smallest_returned_hole) return_to_system(block);
  try {
    add_hole(block);
  } catch (const std::bad_alloc&) {
    return_to_system(block);  // Only its addresses are lost.
  }
}

void CacheHeap::add_hole(Block hole) {
  holes_.emplace(hole.data(), hole.size());
  holes_by_size_.emplace(hole.size(), hole.data());
}

CacheHeap::Block CacheHeap::take_hole(Holes::iterator hole) {
  const Block block(hole->first, hole->second);
  holes_by_size_.erase({block.size(), block.data()});
  holes_.erase(hole);
  return block;
}

}  // namespace marquet
