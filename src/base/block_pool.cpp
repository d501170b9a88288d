#include "base/block_pool.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <deque>
#include <mutex>

namespace marquet {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(MARQUET_NO_BLOCK_POOL)
constexpr bool pooling = false;  // Reuse would hide faults from the sanitizer.
#else
constexpr bool pooling = true;
#endif

constexpr std::size_t smallest_pooled = std::size_t{16} << 10;
constexpr std::size_t largest_pooled = std::size_t{128} << 20;
constexpr std::size_t smallest_mapped = std::size_t{128} << 10;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t most_idle = std::size_t{2} << 30;
constexpr std::size_t most_idle_resident = std::size_t{256} << 20;

bool is_pooled(std::size_t size) {
  return pooling && size > smallest_pooled && size <= largest_pooled;
}

/// Sizes are rounded up to one of four steps between each two powers of two.
struct SizeClass {
  static constexpr std::size_t count = 4 * 28;

  explicit SizeClass(std::size_t size) {
    const auto shift = static_cast<std::size_t>(std::bit_width(size - 1)) - 3;
    const std::size_t steps = ((size - 1) >> shift) + 1;
    index = shift * 4 + steps - 5;
    bytes = steps << shift;
  }

  std::size_t index;
  std::size_t bytes;
};

void* system_allocate(std::size_t size) {
  if (!pooling || size < smallest_mapped) return std::malloc(size);
  void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  if (size >= huge_page) madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

void system_free(void* block, std::size_t size) {
  if (!pooling || size < smallest_mapped) {
    std::free(block);
  } else {
    munmap(block, size);
  }
}

/// Lets the system take a block's pages whenever it is short of memory. False if it cannot.
bool offer_back([[maybe_unused]] void* block, [[maybe_unused]] std::size_t size) {
#ifdef MADV_FREE
  return size >= smallest_mapped && madvise(block, size, MADV_FREE) == 0;
#else
  return false;
#endif
}

class BlockPool final : public MemoryResource {
 public:
  static BlockPool& instance() {
    // Never destroyed: buffers may be released while the process exits.
    static BlockPool* const pool = [] {
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().mutex_.unlock(); });
      return new BlockPool;
    }();
    return *pool;
  }

  void* allocate(std::size_t size) override {
    if (!is_pooled(size)) return allocate_fresh(size);
    const SizeClass size_class(size);
    if (void* block = reuse(size_class)) return block;
    void* block = allocate_fresh(size_class.bytes);
    if (block == nullptr) {
      const std::lock_guard lock(mutex_);
      live_bytes_ -= size_class.bytes;
    }
    return block;
  }

  void deallocate(void* block, std::size_t size) noexcept override {
    if (!is_pooled(size)) return system_free(block, size);
    const SizeClass size_class(size);
    if (idle_bytes_ > most_idle_resident && !offer_back(block, size_class.bytes)) {
      system_free(block, size_class.bytes);
      block = nullptr;
    }
    const std::lock_guard lock(mutex_);
    live_bytes_ -= size_class.bytes;
    if (block == nullptr) return;
    try {
      idle_[size_class.index].push_back({block, size_class.bytes, ++tick_});
    } catch (const std::bad_alloc&) {
      return system_free(block, size_class.bytes);
    }
    idle_bytes_ += size_class.bytes;
    shrink_to(most_idle);
  }

  void release() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
    peak_bytes_ = live_bytes_;
  }

 private:
  struct Idle {
    void* block;
    std::size_t bytes;
    std::uint64_t tick;
  };

  void* reuse(const SizeClass& size_class) {
    const std::lock_guard lock(mutex_);
    live_bytes_ += size_class.bytes;
    peak_bytes_ = std::max(peak_bytes_, live_bytes_);
    auto& blocks = idle_[size_class.index];
    if (blocks.empty()) {
      shrink_to(peak_bytes_ + peak_bytes_ / 4 - live_bytes_);
      return nullptr;
    }
    void* block = blocks.back().block;
    blocks.pop_back();
    idle_bytes_ -= size_class.bytes;
    return block;
  }

  void* allocate_fresh(std::size_t size) {
    if (void* block = system_allocate(size)) return block;
    release();
    return system_allocate(size);
  }

  /// Frees the blocks that have been idle longest.
  void shrink_to(std::size_t bytes) {
    const auto age = [](const std::deque<Idle>& blocks) {
      return blocks.empty() ? UINT64_MAX : blocks.front().tick;
    };
    while (idle_bytes_ > bytes) {
      auto& oldest = *std::ranges::min_element(idle_, {}, age);
      system_free(oldest.front().block, oldest.front().bytes);
      idle_bytes_ -= oldest.front().bytes;
      oldest.pop_front();
    }
  }

  std::mutex mutex_;
  std::array<std::deque<Idle>, SizeClass::count> idle_;
  std::atomic<std::size_t> idle_bytes_ = 0;
  std::size_t live_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::uint64_t tick_ = 0;
};

}  // namespace

MemoryResource& block_pool() { return BlockPool::instance(); }

void release_unused_memory() { BlockPool::instance().release(); }

}  // namespace marquet
