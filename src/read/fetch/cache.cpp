#include "marquet/cache.hpp"
#include "base/setters.hpp"
#include "cache/tiers.hpp"
#include "marquet/option_values.hpp"
#include "read/fetch/artifacts.hpp"
#include "read/fetch/cache_reader.hpp"

namespace marquet {

namespace {

std::shared_ptr<const CacheTiers> tiers_for(const CacheOptions& options) {
  if (options.disk_bytes && options.directory.empty())
    fail(ErrorKind::invalid_argument, "disk_bytes needs a directory");
  return std::make_shared<const CacheTiers>(
      std::make_shared<CacheStore>(options.memory_bytes),
      options.directory.empty()
          ? nullptr
          : std::make_shared<DiskCache>(options.directory, options.disk_bytes));
}

}  // namespace

struct Cache::State {
  /// A child of `fork` has a heap and counts of its own.
  struct Fetches {
    explicit Fetches(const State* cache)
        : reader(std::make_shared<CacheReader>(cache->store, cache->beneath)) {}

    const std::shared_ptr<CacheReader> reader;
    std::atomic<std::uint64_t> artifacts_hit = 0;
    std::atomic<std::uint64_t> artifacts_missed = 0;
  };

  explicit State(const CacheOptions& options)
      : tiers(tiers_for(options)),
        beneath(options.reader ? options.reader : default_row_group_reader()),
        has_users_reader(options.reader != nullptr) {}

  Fetches& fetches() { return own_fetches.get(this); }

  const std::shared_ptr<const CacheTiers> tiers;
  const std::shared_ptr<CacheStore> store = tiers->memory;
  const std::shared_ptr<RowGroupReader> beneath;
  const bool has_users_reader;
  StoredArtifacts artifacts{store};
  PerProcess<Fetches> own_fetches;
};

void CacheOptions::set(std::string_view name, std::string_view value) {
  static constexpr OptionSetter<CacheOptions> setters[] = {
      {"memory_bytes", [](auto& o, auto v) { o.memory_bytes = parse_budget(v); }},
      {"directory", [](auto& o, auto v) { o.directory = v; }},
      {"disk_bytes", [](auto& o, auto v) { o.disk_bytes = parse_size(v); }},
  };
  OptionTable<CacheOptions>{setters}.set(*this, name, value);
}

Cache::Cache(CacheOptions options) : state_(std::make_unique<State>(options)) {}

// Pages that a read still holds keep the store alive, and need not keep its entries.
Cache::~Cache() { state_->store->clear(); }

CacheStats Cache::stats() const {
  const State::Fetches& fetches = state_->fetches();
  const std::shared_ptr<DiskCache>& disk = state_->tiers->disk;
  const CacheStore::Usage usage = state_->store->usage();
  return {.hits = fetches.reader->pages_hit() + fetches.artifacts_hit,
          .misses = fetches.reader->pages_missed() + fetches.artifacts_missed,
          .evictions = usage.evictions,
          .entries = usage.entries,
          .bytes = usage.bytes,
          .disk_hits = disk ? disk->hits() : 0,
          .disk_bytes = disk ? disk->file_bytes() : 0};
}

bool Cache::admits(std::uint64_t bytes) const { return state_->store->admits(bytes); }

const std::shared_ptr<const CacheTiers>& Cache::tiers() const { return state_->tiers; }

void Cache::clear() {
  state_->store->clear();
  if (state_->tiers->disk) state_->tiers->disk->clear();
}

void Cache::read(const std::shared_ptr<const Object>& object, std::vector<ChunkRequest> requests,
                 const Call& call, ChunkCallback done) {
  // `done` may drop the last reference to this cache.
  if (state_->has_users_reader) call.keep_on_caller(false);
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
