#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/setters.hpp"
#include "base/text.hpp"
#include "compression/stream.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/catalog/table_store.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/updates.hpp"
#include "marquet/loop.hpp"
#include "remote/http/url.hpp"
#include "remote/stores.hpp"
#include "storage/local.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {
namespace {

std::string metadata_text(const Buffer& file) {
  constexpr std::size_t max_metadata_bytes = std::size_t{1} << 30;
  if (!file.text().starts_with("\x1F\x8B")) return std::string(file.text());
  BufferBuilder plain;
  decompress_whole(Stream::gzip, file.span(), max_metadata_bytes, plain);
  return std::string(as_text(plain.span()));
}

class MetadataFile final : public Catalog {
 public:
  MetadataFile(std::string location, const CatalogOptions& options)
      : location_(std::move(location)), store_(table_store(options)) {}

  TableVersion load(const TableName&) override { return read_version(store_, location_); }
  TableVersion create(const TableName&, const TableDefinition&) override { refuse(); }
  TableVersion commit(const TableName&, const TableVersion&, const TableChange&) override {
    refuse();
  }
  std::vector<TableName> list(const Namespace&) override { refuse(); }
  void drop(const TableName&) override { refuse(); }
  void purge(const TableName&) override { refuse(); }
  bool is_read_only() const override { return true; }

 private:
  [[noreturn]] static void refuse() {
    fail(ErrorKind::unsupported, "a bare metadata file can only be read (use a catalog)");
  }

  std::string location_;
  std::shared_ptr<Store> store_;
};

constexpr OptionSetter<CatalogOptions> catalog_setters[] = {
    {"name", [](auto& o, auto v) { o.name = v; }},
    {"warehouse", [](auto& o, auto v) { o.warehouse = v; }},
    {"storage.NAME", nullptr, [](auto& o, auto& name, auto v) { o.storage.set(name, v); }, true},
    {"properties.KEY", nullptr, [](auto& o, auto& key, auto v) { o.properties[key] = v; }, true},
};

constexpr std::string_view public_properties[] = {"prefix",
                                                  "scope",
                                                  "oauth2-server-uri",
                                                  "header.Polaris-Realm",
                                                  "rest.auth.type",
                                                  "rest.sigv4-enabled",
                                                  "rest.signing-name",
                                                  "rest.signing-region",
                                                  "s3.endpoint",
                                                  "s3.region",
                                                  "s3.path-style-access",
                                                  "s3.sse.type",
                                                  "adls.account-name",
                                                  "adls.account-host",
                                                  "adls.tenant-id",
                                                  "adls.client-id",
                                                  "adls.auth.shared-key.account.name",
                                                  "gcs.service.host"};

/// Secrets that were given come first, whichever kind they are.
CatalogOptions with_secrets_from_environment(CatalogOptions options) {
  if (options.properties.contains("token") || options.properties.contains("credential")) {
    return options;
  }
  for (const auto& [property, variable] : {std::pair{"token", "MARQUET_CATALOG_TOKEN"},
                                           std::pair{"credential", "MARQUET_CATALOG_CREDENTIAL"}}) {
    const char* secret = std::getenv(variable);
    if (secret != nullptr && *secret != '\0') options.properties.emplace(property, secret);
  }
  return options;
}

/// Whether `uri` names a folder, or a place where one may be made. A slip such as `catalog.db` or
/// `sqlite:catalog.db` must not start an empty catalog.
bool names_folder(const std::string& uri) {
  const std::string plain = plain_location(uri);
  const std::optional<StoreKind> kind = store_kind(plain);
  if (!kind || plain.empty()) return false;
  std::string path = plain;
  if (kind == StoreKind::bucket) {
    const std::optional<std::string> key = key_in_bucket(plain);
    if (!key) return false;
    path = *key;
  } else if (const LocalEntry entry = local_entry(plain); entry != LocalEntry::none) {
    return entry == LocalEntry::folder;
  } else if (split_once(path, '/').first.find(':') != path.npos) {
    return false;
  }
  return file_name_of(path).find('.', 1) == path.npos;
}

}  // namespace

TableVersion read_version(std::shared_ptr<Store> store, const std::string& metadata_location) {
  const std::shared_ptr<Source> source = store->open(metadata_location, std::nullopt);
  std::optional<Call> reading;
  const auto file = wait_for<Buffer>(
      [&](const Call& call, Callback<Buffer> done) {
        reading = call;
        read_object(source, call, std::move(done));
      },
      {.timeout = TimeLimit::left()});
  TableVersion version = parse_version(std::move(store), metadata_location, file);
  version.stats = reading->stats();
  return version;
}

TableVersion parse_version(std::shared_ptr<Store> store, const std::string& metadata_location,
                           const Buffer& file) {
  try {
    return {metadata_location,
            std::make_shared<const TableMetadata>(TableMetadata::parse(metadata_text(file))),
            std::move(store)};
  } catch (const Error& error) {
    throw error.within(shown_name(metadata_location));
  }
}

void remove_unlogged_metadata(const TableVersion& before, const TableVersion& after) {
  const TableMetadata& table = *after.metadata;
  if (!flag_property(table.properties, "write.metadata.delete-after-commit.enabled") ||
      !may_remove_files(table)) {
    return;
  }
  const std::optional<Error> error = failure_of([&] {
    const std::vector<std::string> logged = logged_metadata(table);
    const std::set<std::string_view> kept(logged.begin(), logged.end());
    const OwnFolders own(table);
    for (const std::string& location : logged_metadata(*before.metadata)) {
      if (!kept.contains(location) && own.hold(location)) after.store->remove(location);
    }
  });
  if (error && (error->kind() == ErrorKind::cancelled || error->kind() == ErrorKind::external))
    throw Error(*error);
}

Namespace parse_namespace(std::string_view text) {
  Namespace levels;
  for (const std::string_view level : split(text, '.')) {
    if (level.empty() || !is_utf8(level) || level.find_first_of("\0\x1F", 0, 2) != level.npos) {
      fail(ErrorKind::invalid_argument, "{} is not a valid name", quote(text));
    }
    levels.emplace_back(level);
  }
  return levels;
}

TableName TableName::parse(std::string_view text) {
  Namespace levels = parse_namespace(text);
  if (levels.size() < 2) {
    fail(ErrorKind::invalid_argument, "the table's name {} has no namespace (try {})", quote(text),
         quote("db." + levels[0]));
  }
  std::string name = std::move(levels.back());
  levels.pop_back();
  return {std::move(levels), std::move(name)};
}

std::string to_string(const TableName& name) { return dotted(name.space) + "." + name.name; }

void CatalogOptions::set(std::string_view option, std::string_view value) {
  OptionTable<CatalogOptions>{catalog_setters}.set(*this, option, value);
}

bool CatalogOptions::is_secret(std::string_view option) {
  const auto [group, item] = split_once(option, '.');
  if (group == "storage") return StorageOptions::is_secret(item);
  if (group == "properties") return std::ranges::count(public_properties, item) == 0;
  return OptionTable<CatalogOptions>{catalog_setters}.find(option) == nullptr;
}

TableVersion Catalog::update(const TableName&, const TableVersion&, const TableUpdate&) {
  fail(ErrorKind::unsupported, "this catalog takes no commit but one that adds a snapshot");
}

void Catalog::purge(const TableName& name) {
  fail(
      ErrorKind::unsupported,
      "the table {} was not dropped: only a REST catalog can purge (a plain drop leaves its files)",
      quote(to_string(name)));
}

std::shared_ptr<Catalog> open_catalog(const std::string& uri, const CatalogOptions& options) {
  constexpr std::string_view sqlite = "sqlite:///";
  if (uri.starts_with(sqlite) && uri.size() > sqlite.size() && !uri.ends_with(":memory:")) {
    return sqlite_catalog(uri.substr(sqlite.size()), options);
  }
  const bool is_http = store_kind(uri) == StoreKind::web;
  const std::string path = is_http ? Url::parse(uri).path : uri;
  if (path.ends_with(".json") || path.ends_with(".json.gz")) {
    return std::make_shared<MetadataFile>(absolute_location(uri), options);
  }
  if (is_http) return rest_catalog(uri, with_secrets_from_environment(options));
  if (names_folder(uri)) return folder_catalog(uri, options);
  // The text is left out, since a database's URI often holds a password.
  fail(ErrorKind::invalid_argument,
       "a catalog is sqlite:///FILE, the URL of a REST catalog, a *.metadata.json file, or a "
       "folder, local or in a bucket (end it with a slash if its name has a dot)");
}

}  // namespace marquet::iceberg
