#include <algorithm>
#include <atomic>
#include <ranges>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/catalog/table_store.hpp"
#include "iceberg/catalog/version_folder.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/updates.hpp"
#include "remote/http/url.hpp"
#include "remote/stores.hpp"
#include "table/objects.hpp"

// The catalog with no server. A name is a path under the warehouse, with a folder for each level,
// and version_folder.hpp does the rest.
namespace marquet::iceberg {
namespace {

class FolderCatalog final : public Catalog {
 public:
  FolderCatalog(std::string warehouse, const CatalogOptions& options)
      : warehouse_(std::move(warehouse)), store_(table_store(options)) {}

  TableVersion load(const TableName& table) override {
    const VersionFolder folder = folder_of(table);
    VersionFolder::Survey seen;
    const std::optional<TableVersion> version = folder.load(seen);
    if (!version) refuse_missing(table);
    // A writer that finds its commit here after a fault has yet to move the hint.
    if (has_written_) {
      const std::optional<Error> error = failure_of([&] { folder.mend_hint(seen); });
      if (error && error->kind() != ErrorKind::permission_denied) throw Error(*error);
    }
    return *version;
  }

  TableVersion create(const TableName& table, const TableDefinition& definition) override {
    TableDefinition placed = definition;
    if (!placed.location.empty()) check_place(table, placed.location);
    placed.location = location_of(table);
    const VersionFolder folder = writable_folder(table);
    try {
      const VersionFolder::Survey seen = folder.survey();
      if (!seen.has_table()) return folder.create(seen, TableMetadata::create(placed));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::conflict) throw;
    }
    fail(ErrorKind::already_exists, "the table {} already exists", quote(to_string(table)));
  }

  TableVersion commit(const TableName& table, const TableVersion& base,
                      const TableChange& change) override {
    return update(table, base, update_for(change, *base.metadata));
  }

  TableVersion update(const TableName& table, const TableVersion& base,
                      const TableUpdate& update) override {
    check_place(table, base.metadata->location);
    TableVersion next = writable_folder(table).commit(base, update);
    remove_unlogged_metadata(base, next);
    return next;
  }

  std::vector<TableName> list(const Namespace& space) override {
    const auto enter = [](std::string_view path) {
      const std::string_view inner = split_once(path, '/').second;
      return inner.empty() || inner == "metadata";
    };
    const std::string folder = location_of(space);
    std::map<std::string, VersionFolder::Survey> found;
    for (const ObjectVersion& object : list_objects(*store_, folder, {.enter = enter})) {
      const std::string relative = object.location.substr(plain_location(folder).size() + 1);
      const std::vector<std::string_view> parts = split(relative, '/');
      const std::uint64_t number = VersionFolder::number_of(relative);
      if (number != 0 && parts.size() == 3 && parts[1] == "metadata")
        found[percent_decode(parts[0])].versions[number] = object;
    }
    std::vector<TableName> tables;
    for (const auto& [name, seen] : found) {
      if (seen.has_table()) tables.push_back({space, name});
    }
    return tables;
  }

  void drop(const TableName& table) override {
    for (;; InterruptScope::poll()) {
      const VersionFolder::Survey seen = folder_of(table).survey();
      if (!seen.has_table()) refuse_missing(table);
      try {
        return writable_folder(table).drop(seen);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::conflict) throw;
      }
    }
  }

  std::vector<ObjectVersion> superseded(const TableName& table, bool mends_hint) {
    const VersionFolder folder = mends_hint ? writable_folder(table) : folder_of(table);
    if (mends_hint) folder.mend_hint(folder.survey());
    const VersionFolder::Survey seen = folder.survey();
    std::vector<ObjectVersion> older;
    for (const auto& [number, version] : std::views::reverse(seen.versions)) {
      if (VersionFolder::is_drop(version)) break;  // The rest are another table's.
      if (number < std::min(seen.hint.number, seen.newest())) older.push_back(version);
    }
    return older;
  }

  /// A copy of a table's folder still names the files of the first, which must not be changed.
  void check_place(const TableName& table, const std::string& location) const {
    const std::string own = location_of(table);
    if (canonical_location(without_final_slash(location)) == canonical_location(own)) return;
    fail(ErrorKind::invalid_argument,
         "the table {} has the location {}, but a catalog with no server writes it only at {}",
         quote(to_string(table)), quote(shown_name(location)), quote(own));
  }

 private:
  std::string location_of(const Namespace& space) const {
    std::string location = warehouse_;
    for (const std::string& level : space) location += "/" + folder_name(level);
    return location;
  }

  std::string location_of(const TableName& table) const {
    return location_of(table.space) + "/" + folder_name(table.name);
  }

  VersionFolder folder_of(const TableName& table) const { return {store_, location_of(table)}; }

  VersionFolder writable_folder(const TableName& table) {
    VersionFolder folder = folder_of(table);
    if (!has_written_ && store_kind(warehouse_) != StoreKind::local) {
      if (const auto error = failure_of([&] { folder.check_conditions(); }))
        throw Unchanged(*error);
    }
    has_written_ = true;
    return folder;
  }

  [[noreturn]] void refuse_missing(const TableName& table) const {
    fail(ErrorKind::not_found, "no table {} in {}", quote(to_string(table)), quote(warehouse_));
  }

  const std::string warehouse_;
  const std::shared_ptr<Store> store_;
  std::atomic<bool> has_written_ = false;  // Or tried to, on a store that enforces conditions.
};

}  // namespace

std::shared_ptr<Catalog> folder_catalog(const std::string& folder, const CatalogOptions& options) {
  const auto spelled = [](const std::string& location) {
    return without_final_slash(absolute_location(location));
  };
  if (!options.warehouse.empty() &&
      canonical_location(spelled(options.warehouse)) != canonical_location(spelled(folder))) {
    fail(ErrorKind::invalid_argument,
         "a catalog with no server is its own warehouse (leave the warehouse out)");
  }
  return std::make_shared<FolderCatalog>(spelled(folder), options);
}

void check_own_location(Catalog& catalog, const TableName& name, const TableMetadata& table) {
  if (const auto* own = dynamic_cast<FolderCatalog*>(&catalog))
    own->check_place(name, table.location);
}

std::vector<ObjectVersion> superseded_versions(Catalog& catalog, const TableName& name,
                                               bool mends_hint) {
  auto* own = dynamic_cast<FolderCatalog*>(&catalog);
  return own == nullptr ? std::vector<ObjectVersion>() : own->superseded(name, mends_hint);
}

}  // namespace marquet::iceberg
