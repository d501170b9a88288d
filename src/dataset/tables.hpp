#pragma once

#include "dataset/opening.hpp"
#include "dataset/table_root.hpp"
#include "delta/snapshot.hpp"
#include "iceberg/scan/table_cache.hpp"
#include "key_index/columns.hpp"

namespace marquet {

// Opening a table by its root. Iceberg's snapshot finds its own tasks. Delta Lake's is a list of
// files, as a folder's listing is, and so it has a key index in the same way.

/// What a later opening of the same table may go on from.
struct OpenedTable {
  std::string version;  ///< As in `Listing::table_version`.
  std::shared_ptr<Store> store;
  std::shared_ptr<iceberg::TableCache> iceberg;
  std::optional<iceberg::TableVersion> iceberg_version;
  std::string listed_version;  ///< Of its metadata file.
  std::shared_ptr<key_index::Index> delta_index;
  delta::SharedSnapshot delta;
  std::vector<LazyFile> files;  ///< Those of `delta`.
  std::shared_ptr<CacheStore> vectors;
};

/// Never blocks.
void open_table(const TableRoot& root, const StorageOptions& storage,
                const LocationOptions& options, const Call& call,
                const Callback<OpenedFiles>& done);

// For the key index of a Delta Lake table.

key_index::FileId id_of(const delta::FileAction& file);
std::shared_ptr<const key_index::Columns> columns_of(const delta::SharedSnapshot& snapshot);

/// With Spark's unit for INT96, unless they name another.
OpenOptions for_delta(OpenOptions options);

}  // namespace marquet
