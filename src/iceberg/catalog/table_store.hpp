#pragma once

#include <map>
#include <memory>
#include <string>

#include "marquet/iceberg/catalog.hpp"

namespace marquet::iceberg {

/// A store for every location that a table may name. Each gets the options of the longest key that
/// it starts with, so there must be an empty key.
std::shared_ptr<Store> table_store(std::map<std::string, StorageOptions> by_prefix);

/// A store that has the catalog's own storage settings for every location.
std::shared_ptr<Store> table_store(const CatalogOptions& options);

/// Fills what `options` leaves open from Iceberg's `s3.*`, `adls.*` and `gcs.*` properties.
StorageOptions with_store_properties(StorageOptions options, const Properties& properties);

}  // namespace marquet::iceberg
