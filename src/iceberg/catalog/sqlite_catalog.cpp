#include <charconv>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/catalog/sqlite.hpp"
#include "iceberg/catalog/table_store.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/updates.hpp"
#include "table/objects.hpp"
#include "table/unique.hpp"
#include "table/written_files.hpp"

namespace marquet::iceberg {
namespace {

constexpr const char* create_tables = R"(
    CREATE TABLE IF NOT EXISTS iceberg_tables (
      catalog_name VARCHAR(255) NOT NULL,
      table_namespace VARCHAR(255) NOT NULL,
      table_name VARCHAR(255) NOT NULL,
      metadata_location VARCHAR(1000),
      previous_metadata_location VARCHAR(1000),
      iceberg_type VARCHAR(5),
      PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr const char* create_namespaces = R"(
    CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
      catalog_name VARCHAR(255) NOT NULL,
      namespace VARCHAR(255) NOT NULL,
      property_key VARCHAR(255) NOT NULL,
      property_value VARCHAR(1000) NOT NULL,
      PRIMARY KEY (catalog_name, namespace, property_key)))";

constexpr const char* add_namespace = R"(
    INSERT INTO iceberg_namespace_properties SELECT ?1, ?2, 'exists', 'true' WHERE NOT EXISTS
      (SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2))";

/// Older catalogs have no `iceberg_type`, and in newer ones it tells tables from views.
bool has_types(Sqlite& database) {
  return !database
              .run("SELECT 1 FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type'")
              .empty();
}

std::string where_in_namespace(Sqlite& database) {
  const std::string where = " WHERE catalog_name = ?1 AND table_namespace = ?2";
  return has_types(database) ? where + " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : where;
}

std::string where_table(Sqlite& database) {
  return where_in_namespace(database) + " AND table_name = ?3";
}

/// The number that the name of a metadata file starts with.
std::uint64_t version_number(const std::string& location) {
  std::uint64_t number = 0;
  std::from_chars(location.data() + (location.rfind('/') + 1), location.data() + location.size(),
                  number);
  return number;
}

class SqliteCatalog final : public Catalog {
 public:
  SqliteCatalog(SqliteAddress address, const CatalogOptions& options)
      : address_(std::move(address)),
        name_(options.name),
        warehouse_(options.warehouse.empty()
                       ? address_.path.substr(0, address_.path.rfind('/')) + "/warehouse"
                       : absolute_location(options.warehouse)),
        store_(table_store(options)) {}

  TableVersion load(const TableName& table) override {
    std::vector<std::string> rows;
    Sqlite::transact(address_, Access::read, [&](Sqlite& database) {
      rows = database.run("SELECT metadata_location FROM iceberg_tables" + where_table(database),
                          {name_, dotted(table.space), table.name});
    });
    if (rows.empty() || rows[0].empty()) no_such_table(table);
    return read_version(store_, rows[0]);
  }

  TableVersion create(const TableName& table, const TableDefinition& definition) override {
    TableDefinition placed = definition;
    Sqlite::transact(address_, Access::create, [&](Sqlite& database) {
      database.run(create_tables);
      database.run(create_namespaces);
      if (definition.location.empty()) placed.location = default_location(database, table);
    });
    placed.location = without_final_slash(placed.location);
    return publish(
        TableMetadata::create(placed), 0,
        [&](Sqlite& database, const std::string& location) { insert(database, table, location); });
  }

  TableVersion commit(const TableName& table, const TableVersion& base,
                      const TableChange& change) override {
    return update(table, base, update_for(change, *base.metadata));
  }

  TableVersion update(const TableName& table, const TableVersion& base,
                      const TableUpdate& update) override {
    const auto swap = [&](Sqlite& database, const std::string& location) {
      database.run(
          "UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = ?4" +
              where_table(database) + " AND metadata_location = ?4",
          {name_, dotted(table.space), table.name, base.metadata_location, location});
      if (database.changes() == 1) return;
      throw Unchanged({ErrorKind::conflict, "another writer committed first", true});
    };
    TableVersion next = publish(base.metadata->updated(update, base.metadata_location),
                                version_number(base.metadata_location) + 1, swap);
    remove_unlogged_metadata(base, next);
    return next;
  }

  std::vector<TableName> list(const Namespace& space) override {
    std::vector<std::string> names;
    Sqlite::transact(address_, Access::read, [&](Sqlite& database) {
      const std::string where = where_in_namespace(database);
      names = database.run("SELECT table_name FROM iceberg_tables" + where + " ORDER BY table_name",
                           {name_, dotted(space)});
    });
    std::vector<TableName> tables;
    tables.reserve(names.size());
    for (std::string& table : names) tables.push_back({space, std::move(table)});
    return tables;
  }

  void drop(const TableName& table) override {
    Sqlite::transact(address_, Access::write, [&](Sqlite& database) {
      database.run("DELETE FROM iceberg_tables" + where_table(database),
                   {name_, dotted(table.space), table.name});
      if (database.changes() == 0) no_such_table(table);
    });
  }

  bool is_read_only() const override { return address_.read_only; }

 private:
  using Access = Sqlite::Access;

  [[noreturn]] void no_such_table(const TableName& table) const {
    fail(ErrorKind::not_found, "no table {} in the catalog {} of {}", quote(to_string(table)),
         quote(name_), quote(address_.path));
  }

  std::string default_location(Sqlite& database, const TableName& table) const {
    const std::string space = dotted(table.space);
    const auto own = database.run(
        "SELECT property_value FROM iceberg_namespace_properties"
        " WHERE catalog_name = ?1 AND namespace = ?2 AND property_key = 'location'",
        {name_, space});
    const std::string folder = own.empty()
                                   ? without_final_slash(warehouse_) + "/" + folder_name(space)
                                   : without_final_slash(own[0]);
    return folder + "/" + folder_name(table.name);
  }

  void insert(Sqlite& database, const TableName& table, const std::string& location) const {
    const std::string space = dotted(table.space);
    const bool typed = has_types(database);
    database.run(add_namespace, {name_, space});
    database.run(fmt::format("INSERT OR IGNORE INTO iceberg_tables (catalog_name, table_namespace, "
                             "table_name, metadata_location{}) VALUES (?1, ?2, ?3, ?4{})",
                             typed ? ", iceberg_type" : "", typed ? ", 'TABLE'" : ""),
                 {name_, space, table.name, location});
    if (database.changes() == 1) return;
    throw Unchanged({ErrorKind::already_exists,
                     fmt::format("the table {} already exists", quote(to_string(table)))});
  }

  /// Writes the metadata file, and has `record` name it in the catalog.
  TableVersion publish(TableMetadata metadata, std::uint64_t number,
                       const std::function<void(Sqlite&, const std::string&)>& record) const {
    const std::string location =
        fmt::format("{}/{:05}-{}.metadata.json", metadata_folder(metadata), number, random_uuid());
    WrittenFiles written(store_);
    try {
      try {
        put_text(written.create(location), metadata.json);
      } catch (const Error& error) {
        throw Unchanged(error);
      }
      Sqlite::transact(address_, Access::write,
                       [&](Sqlite& database) { record(database, location); });
    } catch (const Unchanged& error) {
      written.remove_after(error);
      throw;
    }
    return {location, std::make_shared<const TableMetadata>(std::move(metadata)), store_};
  }

  const SqliteAddress address_;
  const std::string name_;
  const std::string warehouse_;
  const std::shared_ptr<Store> store_;
};

}  // namespace

std::shared_ptr<Catalog> sqlite_catalog(const std::string& address, const CatalogOptions& options) {
  return std::make_shared<SqliteCatalog>(SqliteAddress::parse(address), options);
}

}  // namespace marquet::iceberg
