#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "cache/flights.hpp"
#include "read/fetch/cache_pages.hpp"

namespace marquet {

/// Serves pages from a store, and gets those that it lacks from another reader. Callers that miss
/// the same range together share one fetch. Safe from any thread.
class CacheReader final : public RowGroupReader, public std::enable_shared_from_this<CacheReader> {
 public:
  CacheReader(std::shared_ptr<CacheStore> store, std::shared_ptr<RowGroupReader> reader)
      : shelf_{std::move(store)}, reader_(std::move(reader)) {}

  void read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
            const Call& call, ChunkCallback done) override;

  std::uint64_t pages_hit() const noexcept { return pages_hit_; }
  std::uint64_t pages_missed() const noexcept { return pages_missed_; }

 private:
  class Read;

  void count_hits(const Call& call, std::size_t pages);
  void load(const std::shared_ptr<const Read>& read, const std::vector<std::size_t>& items,
            const Call& call, const Errand<std::vector<Page>>::Land& land);

  const PageShelf shelf_;
  const std::shared_ptr<RowGroupReader> reader_;
  std::atomic<std::uint64_t> pages_hit_ = 0;
  std::atomic<std::uint64_t> pages_missed_ = 0;
};

}  // namespace marquet
