#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "marquet/row_group_reader.hpp"

namespace marquet {

struct CacheOptions {
  /// A limit on all the memory that the cache holds, its own bookkeeping included.
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;

  /// Where pages that it lacks come from. Null for `default_row_group_reader()`. A page that comes
  /// with `Page::stored` is loaded from that by `decompress_page`, so a reader that loads in some
  /// other way must leave it empty.
  std::shared_ptr<RowGroupReader> reader;

  /// A folder for a second tier, which holds what was fetched from stores as they store it. Any
  /// number of processes may share it, and it outlives them. Empty for none.
  std::string directory;
  /// A limit on that tier, for each user. By default the one that it has, or 1 GiB. Another limit
  /// starts it anew.
  std::optional<std::uint64_t> disk_bytes;

  /// Sets `memory_bytes`, `directory` or `disk_bytes` from text. Throws for a name or value that is
  /// wrong.
  void set(std::string_view name, std::string_view value);
};

/// Hits and misses count pages and artifacts alike. Sharing another caller's fetch is a hit.
struct CacheStats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  /// Of the tier on disk: what this process found there, and the size of its file.
  std::uint64_t disk_hits = 0;
  std::uint64_t disk_bytes = 0;
};

/// Decompressed pages, dictionaries, footers, indexes and the state of tables, for any number of
/// handles under one budget. Callers that miss the same page together cause one fetch, and a large
/// scan does not push out what is used often. Safe from any thread, and across `fork`.
///
/// Nothing larger than half the budget is kept. What a read with its own `Runtime::memory` adds
/// comes from that resource, which must then outlive the cache.
class Cache final : public RowGroupReader, public ArtifactCache {
 public:
  /// Throws if the `directory` cannot be used.
  explicit Cache(CacheOptions options = {});
  ~Cache() override;

  CacheStats stats() const;

  /// Forgets every entry, on disk too. Reads keep the pages that they are using.
  void clear();

  void read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
            const Call& call, ChunkCallback done) override;
  std::shared_ptr<const Artifact> find(const std::string& object, ArtifactKind kind,
                                       std::uint64_t offset) override;
  void keep(const std::string& object, ArtifactKind kind, std::uint64_t offset,
            std::shared_ptr<const Artifact> artifact) override;

  // Internal: not part of the interface.
  bool admits(std::uint64_t bytes) const;
  const std::shared_ptr<const CacheTiers>& tiers() const;

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace marquet
