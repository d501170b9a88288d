#include "marquet/cache.hpp"
#include "base/setters.hpp"
#include "marquet/option_values.hpp"
#include "read/fetch/artifacts.hpp"
#include "read/fetch/cache_reader.hpp"

namespace marquet {

struct Cache::State {
  /// A child of `fork` abandons its parent's fetches, which no thread of its own would finish.
  struct Fetches {
    explicit Fetches(const State* cache)
        : reader(std::make_shared<CacheReader>(cache->store, cache->beneath)) {}

    const std::shared_ptr<CacheReader> reader;
    std::atomic<std::uint64_t> artifacts_hit = 0;
    std::atomic<std::uint64_t> artifacts_missed = 0;
  };

  explicit State(const CacheOptions& options)
      : store(std::make_shared<CacheStore>(options.memory_bytes)),
        beneath(options.reader ? options.reader : default_row_group_reader()) {}

  Fetches& fetches() { return own_fetches.get(this); }

  const std::shared_ptr<CacheStore> store;
  const std::shared_ptr<RowGroupReader> beneath;
  StoredArtifacts artifacts{store};
  PerProcess<Fetches> own_fetches;
};

void CacheOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<CacheOptions> setters[] = {
      {"memory_bytes", [](auto& o, auto v) { o.memory_bytes = parse_budget(v); }},
  };
  OptionTable<CacheOptions>{setters}.set(*this, name, value);
}

Cache::Cache(CacheOptions options) : state_(std::make_unique<State>(options)) {}

// Pages that a read still holds keep the store alive, and need not keep its entries.
Cache::~Cache() { clear(); }

CacheStats Cache::stats() const {
  const State::Fetches& fetches = state_->fetches();
  const CacheStore::Usage usage = state_->store->usage();
  return {.hits = fetches.reader->pages_hit() + fetches.artifacts_hit,
          .misses = fetches.reader->pages_missed() + fetches.artifacts_missed,
          .evictions = usage.evictions,
          .entries = usage.entries,
          .bytes = usage.bytes};
}

bool Cache::admits(std::uint64_t bytes) const { return state_->store->admits(bytes); }

void Cache::clear() { state_->store->clear(); }

void Cache::read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
                 const Call& call, ChunkCallback done) {
  // `done` may drop the last reference to this cache.
  const std::shared_ptr<CacheReader> reader = state_->fetches().reader;
  reader->read(object, std::move(requests), call, std::move(done));
}

std::shared_ptr<const Artifact> Cache::find(const std::string& object, ArtifactKind kind,
                                            std::uint64_t offset) {
  std::shared_ptr<const Artifact> artifact = state_->artifacts.find(object, kind, offset);
  State::Fetches& fetches = state_->fetches();
  ++(artifact ? fetches.artifacts_hit : fetches.artifacts_missed);
  return artifact;
}

void Cache::keep(const std::string& object, ArtifactKind kind, std::uint64_t offset,
                 std::shared_ptr<const Artifact> artifact) {
  state_->artifacts.keep(object, kind, offset, std::move(artifact));
}

}  // namespace marquet
