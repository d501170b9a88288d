#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "cache/store.hpp"
#include "key_index/read/index.hpp"
#include "marquet/cache.hpp"
#include "marquet/dataset.hpp"
#include "marquet/iceberg/catalog.hpp"
#include "marquet/iceberg/manifest.hpp"

namespace marquet::iceberg {

inline constexpr const char* index_property = "marquet.index";

/// What an index knows its table by. Format version 1 may have no UUID.
inline const std::string& identity_of(const TableMetadata& table) {
  return table.uuid.empty() ? table.location : table.uuid;
}

struct TableIndex {
  std::shared_ptr<key_index::Index> index;

  /// The version of the table at which the root was last read.
  ForkSafe<std::shared_ptr<const TableMetadata>> version;
};

/// What a table handle remembers between reads, in one `store_of_table`. Iceberg never changes a
/// file, so within a handle a location is a key. Safe from any thread.
class TableCache : public std::enable_shared_from_this<TableCache> {
 public:
  explicit TableCache(OpenOptions options);

  const OpenOptions& options() const noexcept { return options_; }

  /// What planning made of manifests and delete files.
  const std::shared_ptr<CacheStore>& plans() const noexcept { return store_; }

  /// A whole file of the table, which is fetched only if the disk lacks it. `written_by` is the id
  /// of its snapshot, which tells it from what another table may have had under that name.
  void fetch(const TableVersion& table, const std::string& location, std::int64_t written_by,
             const Call& call, const Callback<Buffer>& done) const;
  /// Likewise, and keeps it in memory.
  void read(const TableVersion& table, const std::string& location, std::int64_t written_by,
            const Call& call, const Callback<Buffer>& done);

  /// `metadata_bytes` is as in `LiveFile`. The first read takes up to `most_tail_bytes` of them.
  /// `int96_unit` applies unless the options name one.
  LazyFile data_file(const TableVersion& table, const DataFile& file, std::int64_t written_by,
                     std::uint64_t metadata_bytes, std::uint64_t most_tail_bytes,
                     TimeUnit int96_unit);

  /// Where the options or the table say that its key index lies. Empty if neither does.
  std::string index_location(const TableMetadata& table) const;

  /// That index. Null if there is none.
  std::shared_ptr<TableIndex> index(const TableVersion& version, TimeUnit int96_unit);

  /// Has the next lookup read the index's root again.
  void forget_root();
  /// Reads it again now, if lookups have used it. Blocks.
  void reload_root(const TableVersion& version);

  /// What lookups last made of the index's notes, for the current snapshot or for an earlier one.
  /// It grows with the table, as the index's own list of files does, and is under no budget.
  ForkSafe<std::shared_ptr<const void>>& noted(bool is_current) {
    return noted_[is_current ? 1 : 0];
  }

 private:
  OpenOptions options_;
  ForkSafe<std::shared_ptr<TableIndex>> index_;
  std::array<ForkSafe<std::shared_ptr<const void>>, 2> noted_;
  const std::shared_ptr<CacheStore> store_;
};

}  // namespace marquet::iceberg
