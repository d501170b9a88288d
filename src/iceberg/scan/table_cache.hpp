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

/// What a table handle remembers between reads, within fixed budgets. Iceberg never changes a file,
/// so a location is a key. Safe from any thread.
class TableCache {
 public:
  explicit TableCache(OpenOptions options);

  const OpenOptions& options() const noexcept { return options_; }

  /// What planning made of manifests and delete files.
  CacheStore& plans() noexcept { return plans_; }

  /// A whole file, which is fetched only if it is not there.
  void read(Store& store, const std::string& location, const Call& call, Callback<Buffer> done);

  /// `metadata_bytes` is as in `LiveFile`. The first read takes up to `most_tail_bytes` of them.
  /// `int96_unit` applies unless the options name one.
  LazyFile data_file(Store& store, const std::string& location, std::uint64_t size,
                     std::uint64_t metadata_bytes, std::uint64_t most_tail_bytes,
                     TimeUnit int96_unit);

  /// Where the options or the table say that its key index lies. Empty if neither does.
  std::string index_location(const TableMetadata& table) const;

  /// That index. Null if there is none.
  std::shared_ptr<TableIndex> index(const TableVersion& version, TimeUnit int96_unit);

  /// Has the next lookup read the index's root again.
  void forget_root();

  /// What lookups last made of the index's notes, for the current snapshot or for an earlier one.
  /// It grows with the table, as the index's own list of files does, and is under no budget.
  ForkSafe<std::shared_ptr<const void>>& noted(bool is_current) {
    return noted_[is_current ? 1 : 0];
  }

 private:
  OpenOptions options_;
  ForkSafe<std::shared_ptr<TableIndex>> index_;
  std::array<ForkSafe<std::shared_ptr<const void>>, 2> noted_;
  CacheStore plans_;
  CacheStore handles_;
  std::shared_ptr<CacheStore> files_;  // A fetch that is still running may outlive the rest.
};

}  // namespace marquet::iceberg
