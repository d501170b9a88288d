#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/iceberg/table_metadata.hpp"
#include "marquet/remote.hpp"

namespace marquet::iceberg {

/// The levels of a namespace, outermost first.
using Namespace = std::vector<std::string>;

/// Splits `a.b` at its dots.
Namespace parse_namespace(std::string_view text);

struct TableName {
  Namespace space;
  std::string name;

  /// Reads `namespace.table`, where the namespace may have several levels.
  static TableName parse(std::string_view text);
};

std::string to_string(const TableName& name);

/// One version of a table, with the means to reach its files.
struct TableVersion {
  std::string metadata_location;
  std::shared_ptr<const TableMetadata> metadata;
  std::shared_ptr<Store> store;  ///< Takes every location that the table names.
  Stats stats;                   ///< What loading it cost.
};

/// Maps each table's name to its current version. Every method blocks, and is safe from any thread.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual TableVersion load(const TableName& name) = 0;

  /// Creates the namespace too, if there is none.
  virtual TableVersion create(const TableName& name, const TableDefinition& definition) = 0;

  /// Applies `change` unless another commit has come since `base`, which is `ErrorKind::conflict`.
  /// An error of the kind `invalid_argument`, `not_found`, `permission_denied` or `unsupported`
  /// says that nothing changed. After any other, the change may or may not have landed.
  virtual TableVersion commit(const TableName& name, const TableVersion& base,
                              const TableChange& change) = 0;

  virtual std::vector<TableName> list(const Namespace& space) = 0;

  /// Forgets the table, and leaves its files.
  virtual void drop(const TableName& name) = 0;

  /// If true, its tables refuse a write before they make any file.
  virtual bool is_read_only() const { return false; }

  /// As `commit`, for one that a `TableChange` cannot express. It is a conflict if a requirement
  /// does not hold. By default it fails with `ErrorKind::unsupported`.
  virtual TableVersion update(const TableName& name, const TableVersion& base,
                              const TableUpdate& update);

  /// As `drop`, and has the catalog's server remove the table's files, which cannot be undone. By
  /// default it drops nothing, and fails with `ErrorKind::unsupported`.
  virtual void purge(const TableName& name);
};

struct CatalogOptions {
  /// One SQLite file can hold several catalogs.
  std::string name = "default";

  /// The folder of new tables, or what a REST catalog calls the warehouse.
  std::string warehouse;
  StorageOptions storage;

  /// Iceberg's own settings: `token`, `credential`, `scope`, `oauth2-server-uri`, `prefix`,
  /// `rest.auth.type`, `rest.signing-name`, `rest.signing-region`, `header.NAME` and `s3.*`.
  Properties properties;

  /// Sets `name`, `warehouse`, `storage.NAME` or `properties.KEY` from text. Throws for a name or
  /// value that is wrong.
  void set(std::string_view option, std::string_view value);

  /// As `StorageOptions::is_secret`. A property is taken for one unless it is known not to be.
  static bool is_secret(std::string_view option);
};

/// `sqlite:///relative.db` or `sqlite:////absolute.db`, perhaps with `?timeout=SECONDS`; the
/// `http(s)://` URL of a REST catalog; a folder, local or `s3://`, which needs no server; or the
/// path or URL of a `*.metadata.json` file, which is read-only and answers to any name.
std::shared_ptr<Catalog> open_catalog(const std::string& uri, const CatalogOptions& options = {});

}  // namespace marquet::iceberg
