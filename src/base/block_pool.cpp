#include "base/block_pool.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/process.hpp"
#include "base/reserve.hpp"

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
constexpr std::size_t most_idle = std::size_t{2} << 30;
constexpr std::size_t most_idle_for_good = std::size_t{256} << 20;
constexpr std::chrono::seconds longest_idle{10};

/// Live and idle blocks together. Each size has its peak at another time, so with no room above the
/// peak of all, a steady job would keep unmapping one size to map another.
std::size_t most_held(std::size_t peak) {
  return peak + std::max(peak / 4, std::min(peak, std::size_t{16} << 20));
}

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

constexpr std::size_t region_bytes = std::size_t{64} << 20;
// A process that needs less may have little address space to spare.
constexpr std::size_t least_for_regions = std::size_t{32} << 20;

/// Fresh pages from the system, or null. `munmap` gives them back. Huge pages are not asked for.
/// They hardly speed up memory that is reused, and where the kernel must compact memory for one, or
/// a hypervisor has taken the free ones back, they make a first scan up to four times as slow.
void* map_pages(std::size_t size) noexcept {
  void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return block == MAP_FAILED ? nullptr : block;
}

/// Cuts blocks from larger mappings. Each block is unmapped on its own, like one of `map_pages`.
class Region {
 public:
  /// Null if the block is too large for a region, or there is no room for one.
  void* cut(std::size_t size) noexcept;

  /// Unmaps what is left of the current mapping.
  void release() noexcept;

 private:
  std::uint8_t* next_ = nullptr;
  std::size_t left_ = 0;
};

void* Region::cut(std::size_t size) noexcept {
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

void Region::release() noexcept {
  if (left_ != 0) munmap(next_, left_);
  left_ = 0;
}

void* system_allocate(std::size_t size) {
  return !pooling || size < smallest_mapped ? std::malloc(size) : map_pages(size);
}

void system_free(void* block, std::size_t size) {
  if (!pooling || size < smallest_mapped) {
    std::free(block);
  } else {
    munmap(block, size);
  }
}

class BlockPool final : public MemoryResource {
 public:
  static BlockPool& instance() {
    // Never destroyed: buffers may be released while the process exits.
    static BlockPool* const pool = [] {
      pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] {
                       instance().is_sweeping_ = false;
                       instance().mutex_.unlock();
                     });
      return new BlockPool;
    }();
    return *pool;
  }

  void* allocate(std::size_t size) override {
    if (is_out_of_memory()) return nullptr;
    if (!is_pooled(size)) return allocate_fresh(size);
    const SizeClass size_class(size);
    if (void* block = take(size_class)) return block;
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
    const std::lock_guard lock(mutex_);
    live_bytes_ -= size_class.bytes;
    try {
      idle_[size_class.index].push_back({block, size_class.bytes, Clock::now()});
    } catch (const std::bad_alloc&) {
      return system_free(block, size_class.bytes);
    }
    idle_bytes_ += size_class.bytes;
    shrink_to(most_idle);
    if (idle_bytes_ > most_idle_for_good && !is_sweeping_) start_sweeping();
  }

  void release() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
    region_.release();
    peak_bytes_ = live_bytes_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Idle {
    void* block;
    std::size_t bytes;
    Clock::time_point since;
  };

  /// An idle block or a part of a region, if either is to be had.
  void* take(const SizeClass& size_class) {
    const std::lock_guard lock(mutex_);
    live_bytes_ += size_class.bytes;
    peak_bytes_ = std::max(peak_bytes_, live_bytes_);
    auto& blocks = idle_[size_class.index];
    if (blocks.empty()) {
      shrink_to(most_held(peak_bytes_) - live_bytes_);
      const bool is_worth_it =
          size_class.bytes >= smallest_mapped && live_bytes_ >= least_for_regions;
      return is_worth_it ? region_.cut(size_class.bytes) : nullptr;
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

  void start_sweeping() noexcept {
    try {
      start_thread("marquet-memory", [this] { sweep(); });
      is_sweeping_ = true;
    } catch (...) {
      shrink_to(most_idle_for_good);
    }
  }

  /// Runs for as long as more is idle than may stay so for good.
  void sweep() {
    for (bool goes_on = true; goes_on;) {
      std::this_thread::sleep_for(longest_idle / 10.0);
      const std::lock_guard lock(mutex_);
      shrink_to(most_idle_for_good, Clock::now() - longest_idle);
      goes_on = is_sweeping_ = idle_bytes_ > most_idle_for_good;
    }
  }

  /// Frees the blocks that have been idle longest, but none that was in use after `latest`.
  void shrink_to(std::size_t bytes, Clock::time_point latest = Clock::time_point::max()) {
    const auto since = [](const std::deque<Idle>& blocks) {
      return blocks.empty() ? Clock::time_point::max() : blocks.front().since;
    };
    while (idle_bytes_ > bytes) {
      auto& oldest = *std::ranges::min_element(idle_, {}, since);
      if (since(oldest) > latest) return;
      system_free(oldest.front().block, oldest.front().bytes);
      idle_bytes_ -= oldest.front().bytes;
      oldest.pop_front();
    }
  }

  std::mutex mutex_;
  std::array<std::deque<Idle>, SizeClass::count> idle_;
  Region region_;
  std::size_t idle_bytes_ = 0;
  std::size_t live_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  bool is_sweeping_ = false;
};

}  // namespace

MemoryResource& block_pool() { return BlockPool::instance(); }

bool is_out_of_memory() {
  if (!is_short_of_memory()) return false;
  release_unused_memory();
  return is_short_of_memory();
}

void release_unused_memory() { BlockPool::instance().release(); }

}  // namespace marquet
