#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "marquet/row_group_reader.hpp"

namespace marquet {

struct CacheOptions {
  /// A limit on all the memory that the cache holds, its own bookkeeping included.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;

  /// Where pages that it lacks come from. Null for `default_row_group_reader()`. A page that comes
  /// with `Page::stored` is loaded from that by `decompress_page`, so a reader that loads in some
  /// other way must leave it empty.
  std::shared_ptr<RowGroupReader> reader;

  /// Sets `memory_bytes` from text. Throws for a name or value that is wrong.
  void set(std::string_view name, std::string_view value);
};

/// Hits and misses count pages and artifacts alike. Sharing another caller's fetch is a hit.
struct CacheStats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

/// Decompressed pages, dictionaries, footers, page indexes and Bloom filters of any number of
/// files, under one budget. Callers that miss the same page together cause one fetch, and a large
/// scan does not push out what is used often. Safe from any thread, and across `fork`.
///
/// Nothing larger than half the budget is kept. What a read with its own `Runtime::memory` adds
/// comes from that resource, which must then outlive the cache.
class Cache final : public RowGroupReader, public ArtifactCache {
 public:
  explicit Cache(CacheOptions options = {});
  ~Cache() override;

  CacheStats stats() const;

  /// Forgets every entry. Reads keep the pages that they are using.
  void clear();

  void read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
            const Call& call, ChunkCallback done) override;
  std::shared_ptr<const Artifact> find(const std::string& object, ArtifactKind kind,
                                       std::uint64_t offset) override;
  void keep(const std::string& object, ArtifactKind kind, std::uint64_t offset,
            std::shared_ptr<const Artifact> artifact) override;

  // Internal: not part of the interface.
  bool admits(std::uint64_t bytes) const;

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace marquet
