#pragma once

#include "marquet/iceberg/catalog.hpp"

namespace marquet::iceberg {

// A catalog maps a name to the current metadata, and swaps that atomically. What matters most is
// its errors: only a kind that `Catalog::commit` lists may say that nothing changed, since files
// are removed on its word.

/// An error of any kind, from a commit that certainly was not made.
struct Unchanged final : Error {
  explicit Unchanged(const Error& error) : Error(error) {}
};

/// In the tables that PyIceberg's `SqlCatalog` and Java's `JdbcCatalog` use. `address` is what
/// follows `sqlite:///`.
std::shared_ptr<Catalog> sqlite_catalog(const std::string& address, const CatalogOptions& options);

std::shared_ptr<Catalog> rest_catalog(const std::string& url, const CatalogOptions& options);

/// The catalog with no server, whose tables lie under `folder`.
std::shared_ptr<Catalog> folder_catalog(const std::string& folder, const CatalogOptions& options);

// These two do nothing for any other kind of catalog.

/// Throws unless `table` names the location at which the catalog found it.
void check_own_location(Catalog& catalog, const TableName& name, const TableMetadata& table);

/// The table's metadata files that are safe to remove, since they lie below its hint. With
/// `mends_hint`, that is brought up to date first.
std::vector<ObjectVersion> superseded_versions(Catalog& catalog, const TableName& name,
                                               bool mends_hint);

/// After a commit, removes the metadata files that have dropped out of the log, if the table's
/// properties ask for that. A failure only wastes space.
void remove_unlogged_metadata(const TableVersion& before, const TableVersion& after);

/// A version from the bytes of its metadata file.
TableVersion parse_version(std::shared_ptr<Store> store, const std::string& metadata_location,
                           const Buffer& file);

/// Reads a metadata file, plain or gzipped. Blocks.
TableVersion read_version(std::shared_ptr<Store> store, const std::string& metadata_location);

}  // namespace marquet::iceberg
