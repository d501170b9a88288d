#include <atomic>
#include <optional>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/catalog/catalogs.hpp"
#include "iceberg/catalog/rest_session.hpp"
#include "iceberg/catalog/table_store.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/updates.hpp"
#include "remote/http/url.hpp"

namespace marquet::iceberg {
namespace {

using SystemClock = std::chrono::system_clock;

/// The storage properties that a loaded table comes with, by the prefix of the locations that they
/// are for. The empty prefix is always there.
std::map<std::string, Properties> storage_properties(const Json& result, Properties catalog) {
  Properties general = properties_member(result, "config");
  general.merge(catalog);
  std::map<std::string, Properties> by_prefix = {{"", general}};
  for (const Json& credential : array_member(result, "storage-credentials")) {
    Properties own = properties_member(credential, "config");
    for (const auto& [key, value] : general) {
      if (!key.starts_with("s3.session-token")) own.emplace(key, value);
    }
    by_prefix[text_member(credential, "prefix")] = std::move(own);
  }
  return by_prefix;
}

Credentials credentials_in(const Properties& properties) {
  Credentials credentials{text_property(properties, "s3.access-key-id"),
                          text_property(properties, "s3.secret-access-key"),
                          text_property(properties, "s3.session-token")};
  if (const auto expires = number_property(properties, "s3.session-token-expires-at-ms")) {
    constexpr std::chrono::milliseconds latest = std::chrono::years(250);
    credentials.expires =
        SystemClock::time_point(std::min(std::chrono::milliseconds(*expires), latest));
  }
  return credentials;
}

Json create_json(const TableName& table, const TableDefinition& definition) {
  Json body;
  body["name"] = table.name;
  if (!definition.location.empty()) body["location"] = definition.location;
  body["schema"] = schema_json(definition.schema);
  body["partition-spec"] = spec_json(definition.spec);
  body["write-order"] = sort_order_json(definition.sort_order);
  body["stage-create"] = false;
  body["properties"] = definition.properties;
  body["properties"]["format-version"] = "2";
  return body;
}

TableVersion version_in(const RestReply& reply, std::shared_ptr<Store> store) {
  auto metadata = TableMetadata::parse(dump_json(member(reply.json, "metadata")));
  return {optional_text(reply.json, "metadata-location"),
          std::make_shared<const TableMetadata>(std::move(metadata)), std::move(store),
          reply.stats};
}

/// Most servers choose a new table's location, and some allow no other. Glue must be given one.
bool asks_for_location(const Error& refusal) {
  return refusal.kind() == ErrorKind::invalid_argument &&
         to_lower(refusal.what()).find("location") != std::string::npos;
}

class RestCatalog final : public Catalog, public std::enable_shared_from_this<RestCatalog> {
 public:
  RestCatalog(const std::string& url, const CatalogOptions& options)
      : session_(url, options),
        storage_(with_store_properties(options.storage, options.properties)) {}

  TableVersion load(const TableName& table) override {
    return adopt(table, session_.send({.path = table_path(table)}));
  }

  TableVersion create(const TableName& table, const TableDefinition& definition) override {
    Result<RestReply> reply = try_create(table, definition);
    if (!reply.ok() && definition.location.empty() && asks_for_location(reply.error())) {
      TableDefinition placed = definition;
      placed.location = default_location(table, reply.error());
      reply = try_create(table, placed);
    }
    if (!reply.ok() && reply.error().kind() == ErrorKind::conflict) {
      fail(ErrorKind::already_exists, "the table {} already exists", quote(to_string(table)));
    }
    return adopt(table, reply.value());
  }

  TableVersion commit(const TableName& table, const TableVersion& base,
                      const TableChange& change) override {
    try {
      return update(table, base, update_for(change, *base.metadata));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::invalid_argument) check_sequence(table, change.snapshot);
      throw;
    }
  }

  TableVersion update(const TableName& table, const TableVersion& base,
                      const TableUpdate& update) override {
    Json body;
    body["requirements"] = parse_json(update.requirements);
    Json& steps = body["updates"] = Json::array();
    for (const Json& step : parse_json(update.updates)) {
      if (text_member(step, "action") != "remove-snapshots") {
        steps.push_back(step);
        continue;
      }
      // Servers on Java's library before 1.9 take only one snapshot in each.
      for (const Json& id : array_member(step, "snapshot-ids"))
        steps.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
    }
    body["identifier"]["namespace"] = table.space;
    body["identifier"]["name"] = table.name;
    Result<RestReply> reply = attempt([&] {
      return session_.send({"POST", table_path(table), dump_json(body), token_of(table)});
    });
    if (!reply.ok() && reply.error().kind() != ErrorKind::corrupt) throw Error(reply.error());
    try {
      return version_in(reply.value(), base.store);
    } catch (const Error& error) {  // Whatever its kind, it must not pass for a refusal.
      throw Error(ErrorKind::io, error.within("the reply to a commit").what(), true);
    }
  }

  std::vector<TableName> list(const Namespace& space) override {
    std::vector<TableName> tables;
    std::set<std::string> seen;
    std::string page;
    do {
      if (!seen.insert(page).second) fail(ErrorKind::corrupt, "the catalog's pages form a loop");
      const std::string query = page.empty() ? "" : "?pageToken=" + percent_encode(page);
      const Json json = session_.send({.path = namespace_path(space) + "/tables" + query}).json;
      for (const Json& item : array_member(json, "identifiers")) {
        tables.push_back({space, text_member(item, "name")});
      }
      page = optional_text(json, "next-page-token");
    } while (!page.empty());
    return tables;
  }

  void drop(const TableName& table) override {
    session_.send({"DELETE", table_path(table) + "?purgeRequested=false"});
  }

  void purge(const TableName& table) override {
    session_.send({"DELETE", table_path(table) + "?purgeRequested=true"});
  }

 private:
  std::string namespace_path(const Namespace& space) const {
    const std::string separator =
        text_property(session_.properties(), "namespace-separator", "%1F");
    std::string path;
    for (const std::string& level : space) {
      path += (path.empty() ? "" : separator) + percent_encode(level);
    }
    return "namespaces/" + path;
  }

  std::string table_path(const TableName& table) const {
    return namespace_path(table.space) + "/tables/" + percent_encode(table.name);
  }

  Result<RestReply> try_create(const TableName& table, const TableDefinition& definition) {
    const RestRequest request{"POST", namespace_path(table.space) + "/tables",
                              dump_json(create_json(table, definition))};
    Result<RestReply> reply = attempt([&] { return session_.send(request); });
    if (reply.ok() || reply.error().kind() != ErrorKind::not_found) return reply;
    create_namespace(table.space);
    return attempt([&] { return session_.send(request); });
  }

  /// In the namespace's folder. If it has none, this throws `refusal` with the way out.
  std::string default_location(const TableName& table, const Error& refusal) {
    std::string folder;
    try {
      const Json space = session_.send({.path = namespace_path(table.space)}).json;
      folder = text_property(properties_member(space, "properties"), "location");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found && error.kind() != ErrorKind::permission_denied)
        throw;
    }
    if (folder.empty()) {
      fail(refusal.kind(), "{} (give the table a location, or the namespace {} one)",
           refusal.what(), quote(dotted(table.space)));
    }
    return without_final_slash(folder) + "/" + folder_name(table.name);
  }

  /// From the outermost level in. A server may refuse a level that exists with 403, to a user who
  /// may create only below it. So that counts only if the last level then lacks its parent.
  void create_namespace(const Namespace& space) {
    std::optional<Error> denial;
    for (auto end = space.begin(); end != space.end();) {
      Json body;
      body["namespace"] = Namespace(space.begin(), ++end);
      body["properties"] = Json::object();
      try {
        session_.send({"POST", "namespaces", dump_json(body)});
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::permission_denied && end != space.end()) {
          denial = error;
        } else if (error.kind() != ErrorKind::conflict) {
          throw Error(denial && error.kind() == ErrorKind::not_found ? *denial : error);
        }
      }
    }
  }

  /// A commit to another branch takes a sequence number but breaks no requirement, so servers
  /// answer the next commit that has the number with 400 rather than 409.
  void check_sequence(const TableName& table, const Snapshot& refused) {
    Result<TableVersion> now = attempt([&] { return load(table); });
    if (now.ok() && now.value().metadata->last_sequence_number >= refused.sequence_number) {
      throw Error(ErrorKind::conflict, "another writer committed first", true);
    }
  }

  std::string token_of(const TableName& table) {
    const std::string path = table_path(table);
    const auto lock = lock_against_fork();
    const auto found = tokens_.find(path);
    return found == tokens_.end() ? "" : found->second;
  }

  /// Takes over the token and the storage credentials that a table comes with.
  TableVersion adopt(const TableName& table, const RestReply& reply) {
    const Properties config = properties_member(reply.json, "config");
    if (text_property(config, "scan-planning-mode") == "server") {
      fail(ErrorKind::unsupported, "scan planning on the server is not supported");
    }
    std::map<std::string, StorageOptions> storage;
    for (const auto& [prefix, properties] : storage_properties(reply.json, session_.properties())) {
      storage[prefix] = storage_for(table, prefix, properties);
    }
    TableVersion version = version_in(reply, table_store(std::move(storage)));
    const std::string path = table_path(table);
    const auto lock = lock_against_fork();
    tokens_.erase(path);
    if (config.contains("token")) tokens_[path] = config.at("token");
    return version;
  }

  StorageOptions storage_for(const TableName& table, const std::string& prefix,
                             const Properties& properties) {
    StorageOptions options = with_store_properties(storage_, properties);
    const Credentials vended = credentials_in(properties);
    const bool is_temporary = vended.expires || !vended.session_token.empty();
    if (!is_temporary || options.access_key_id == storage_.access_key_id) return options;
    options.access_key_id = options.secret_access_key = options.session_token = "";
    options.credentials = [self = shared_from_this(), table, prefix, vended,
                           used = std::make_shared<std::atomic<bool>>()] {
      constexpr std::chrono::minutes margin(20);  // More than the S3 store allows itself.
      const bool is_fresh = !vended.expires || SystemClock::now() + margin < *vended.expires;
      // A store asks again when they have expired, whether or not the catalog said when they would.
      if (!used->exchange(true) && is_fresh) return vended;
      const Json result = self->session_.send({.path = self->table_path(table)}).json;
      auto fresh = storage_properties(result, self->session_.properties());
      return credentials_in(fresh[fresh.contains(prefix) ? prefix : ""]);
    };
    return options;
  }

  RestSession session_;
  const StorageOptions storage_;

  std::map<std::string, std::string> tokens_;  // By the table's path. Under `lock_against_fork`.
};

}  // namespace

std::shared_ptr<Catalog> rest_catalog(const std::string& url, const CatalogOptions& options) {
  return std::make_shared<RestCatalog>(url, options);
}

}  // namespace marquet::iceberg
