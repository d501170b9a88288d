#include "iceberg/scan/table_cache.hpp"

#include <algorithm>

#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"

namespace marquet::iceberg {
namespace {

constexpr std::uint64_t budget = std::uint64_t{128} << 20;

}  // namespace

TableCache::TableCache(OpenOptions options)
    : options_(std::move(options)),
      plans_(budget),
      handles_(budget),
      files_(std::make_shared<CacheStore>(budget)) {
  // One budget for the indexes of all the files, rather than one each.
  if (!options_.cache && !options_.artifacts) {
    options_.artifacts =
        std::make_shared<Cache>(CacheOptions{.memory_bytes = options_.index_bytes});
  }
}

void TableCache::read(Store& store, const std::string& location, const Call& call,
                      Callback<Buffer> done) {
  if (const auto kept = files_->find<Buffer>({location})) return done(*kept);
  read_object(store.open(location, std::nullopt), call,
              [files = files_, location, done = std::move(done)](Result<Buffer> bytes) {
                done(attempt([&] {
                  const Buffer exact = Buffer::copy_of(bytes.value().span());
                  return *files->keep({location}, exact, exact.size());
                }));
              });
}

LazyFile TableCache::data_file(Store& store, const std::string& location, std::uint64_t size,
                               std::uint64_t metadata_bytes, std::uint64_t most_tail_bytes,
                               TimeUnit int96_unit) {
  const CacheKey key{location, static_cast<std::uint64_t>(int96_unit)};
  if (const auto kept = handles_.find<LazyFile>(key)) return *kept;
  const std::shared_ptr<Source> source = store.open(location, size);
  OpenOptions options = options_;
  if (!options.int96_unit) options.int96_unit = int96_unit;
  if (!options.tail_bytes) {
    options.tail_bytes = std::max(source->tail_bytes(), std::min(metadata_bytes, most_tail_bytes));
  }
  // It is charged now for what it will hold once it is open: its tail and its footer.
  const std::uint64_t tail = std::min(size, *options.tail_bytes);
  const std::uint64_t footer = std::clamp(metadata_bytes, tail, std::max(tail, budget / 64));
  return *handles_.keep(key, LazyFile(source, std::move(options)), 4096 + tail + footer);
}

std::string TableCache::index_location(const TableMetadata& table) const {
  if (!options_.index_location.empty()) return options_.index_location;
  return plain_location(text_property(table.properties, index_property));
}

std::shared_ptr<TableIndex> TableCache::index(const TableVersion& version, TimeUnit int96_unit) {
  const std::string location = index_location(*version.metadata);
  if (location.empty()) return nullptr;
  OpenOptions options = options_;
  if (!options.int96_unit) options.int96_unit = int96_unit;
  Result<key_index::Home> home = attempt([&] { return key_index::Home(version.store, location); });
  if (!home.ok()) return nullptr;

  std::shared_ptr<TableIndex> kept = index_.load();
  if (kept && kept->index->home().folder == home.value().folder &&
      kept->index->options().int96_unit == options.int96_unit)
    return kept;
  kept = std::make_shared<TableIndex>(std::make_shared<key_index::Index>(
      std::move(home).value(), std::move(options), identity_of(*version.metadata), true));
  index_.store(kept);
  return kept;
}

void TableCache::forget_root() {
  if (const std::shared_ptr<TableIndex> kept = index_.load()) kept->version.store(nullptr);
}

}  // namespace marquet::iceberg
