#include "iceberg/scan/table_cache.hpp"

#include <algorithm>

#include "cache/flights.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "read/fetch/kept_bytes.hpp"
#include "read/open/handle.hpp"

namespace marquet::iceberg {
namespace {

constexpr std::uint64_t most_footer_bytes_charged = std::uint64_t{2} << 20;

std::string mark_of(const TableVersion& table, std::int64_t written_by) {
  return fmt::format("{} {}", identity_of(*table.metadata), written_by);
}

}  // namespace

TableCache::TableCache(OpenOptions options)
    : options_(std::move(options)), store_(store_of_table(options_)) {
  // One budget for the indexes of all the files, rather than one each.
  if (!options_.cache && !options_.artifacts) {
    options_.artifacts =
        std::make_shared<Cache>(CacheOptions{.memory_bytes = options_.index_bytes});
  }
}

void TableCache::fetch(const TableVersion& table, const std::string& location,
                       std::int64_t written_by, const Call& call,
                       const Callback<Buffer>& done) const {
  read_unchanging(table.store->open(location, std::nullopt), mark_of(table, written_by),
                  tiers_of(options_), call, done);
}

void TableCache::read(const TableVersion& table, const std::string& location,
                      std::int64_t written_by, const Call& call, const Callback<Buffer>& done) {
  const auto load = [self = shared_from_this(), table, location, written_by](
                        const Call& shared, const Callback<Sized<Buffer>>& land) {
    self->fetch(table, location, written_by, shared, [land](Result<Buffer> bytes) {
      land(attempt([&] {
        return Sized<Buffer>{Buffer::copy_of(bytes.value().span()), bytes.value().size()};
      }));
    });
  };
  find_or_load<Buffer>(store_, {location}, call, load,
                       [done](Result<std::shared_ptr<const Buffer>> bytes) {
                         done(attempt([&] { return *bytes.value(); }));
                       });
}

LazyFile TableCache::data_file(const TableVersion& table, const DataFile& file,
                               std::int64_t written_by, std::uint64_t metadata_bytes,
                               std::uint64_t most_tail_bytes, TimeUnit int96_unit) {
  const CacheKey key{file.path, static_cast<std::uint64_t>(written_by),
                     static_cast<std::uint8_t>(int96_unit)};
  if (const auto kept = store_->find<LazyFile>(key)) return *kept;
  const auto size = static_cast<std::uint64_t>(file.file_bytes);
  const std::shared_ptr<Source> source = table.store->open(file.path, size);
  OpenOptions options = options_;
  options.table_mark = fmt::format("{} {}", mark_of(table, written_by), size);
  if (!options.int96_unit) options.int96_unit = int96_unit;
  if (!options.tail_bytes) {
    options.tail_bytes = std::max(source->tail_bytes(), std::min(metadata_bytes, most_tail_bytes));
  }
  // It is charged now for what it will hold once it is open: its footer, and its tail unless a
  // `Cache` has that.
  const std::uint64_t tail = std::min(size, *options.tail_bytes);
  const std::uint64_t footer =
      std::clamp(metadata_bytes, tail, std::max(tail, most_footer_bytes_charged));
  return *store_->keep(key, LazyFile(source, std::move(options)),
                       4096 + (options_.cache ? 0 : tail) + footer);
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

void TableCache::reload_root(const TableVersion& version) {
  const std::shared_ptr<TableIndex> kept = index_.load();
  if (!kept) return;
  wait_for<bool>(
      [&](const Call& call, const Callback<bool>& done) {
        kept->index->load(call, then_here(failing(done), [done] { done(true); }));
      },
      {.runtime = options_.runtime, .timeout = options_.timeout});
  if (!kept->index->is_in_doubt()) kept->version.store(version.metadata);
}

}  // namespace marquet::iceberg
