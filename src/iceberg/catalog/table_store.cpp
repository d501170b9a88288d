#include "iceberg/catalog/table_store.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "remote/azure/settings.hpp"
#include "remote/http/url.hpp"
#include "remote/stores.hpp"

namespace marquet::iceberg {
namespace {

/// Catalogs name an account's Data Lake host, and marquet's requests are for its Blob host.
std::string blob_host(std::string host) {
  if (const std::size_t at = host.find(".dfs."); at != host.npos) host.replace(at, 5, ".blob.");
  return host;
}

using Azure = StorageOptions::Azure;

constexpr std::string_view encryption_header = "x-amz-server-side-encryption";

bool is_about_encryption(const std::pair<std::string, std::string>& header) {
  return to_lower(header.first).starts_with(encryption_header);
}

void ask_for_encryption(StorageOptions& options, const Properties& properties) {
  const std::string type = to_lower(text_property(properties, "s3.sse.type", "none"));
  const std::string key = text_property(properties, "s3.sse.key");
  const auto set = [&](const char* suffix, const std::string& value) {
    if (!value.empty()) options.set(fmt::format("header.{}{}", encryption_header, suffix), value);
  };
  if (type == "s3") {
    set("", "AES256");
  } else if (type == "kms" || type == "dsse-kms") {
    set("", type == "kms" ? "aws:kms" : "aws:kms:dsse");
    set("-aws-kms-key-id", key);
  } else if (type == "custom") {
    const std::string digest = text_property(properties, "s3.sse.md5");
    if (key.empty() || digest.empty()) {
      fail(ErrorKind::invalid_argument, "s3.sse.type custom needs s3.sse.key and s3.sse.md5");
    }
    set("-customer-algorithm", "AES256");
    set("-customer-key", key);
    set("-customer-key-md5", digest);
  } else if (type != "none") {
    fail(ErrorKind::unsupported, "s3.sse.type is not none, s3, kms, dsse-kms or custom");
  }
}

void fill(std::string& option, const Properties& properties, const char* key) {
  if (option.empty()) option = text_property(properties, key);
}

/// Whether a bucket's name can go before its host, as it cannot before an IP address.
bool has_host_name(const std::string& endpoint) {
  const std::string host = Url::parse(normal_endpoint(endpoint)).host_without_port();
  return host.find_first_not_of("0123456789.") != host.npos && host.find(':') == host.npos;
}

void take_s3_properties(StorageOptions& options, const Properties& properties) {
  fill(options.endpoint, properties, "s3.endpoint");
  fill(options.region, properties, "s3.region");
  fill(options.region, properties, "client.region");
  if (!options.path_style && properties.contains("s3.path-style-access")) {
    // On AWS itself the bucket is in the host wherever it can be.
    const bool in_path = flag_property(properties, "s3.path-style-access");
    if (in_path || (!options.endpoint.empty() && has_host_name(options.endpoint))) {
      options.path_style = in_path;
    }
  }
  if (options.access_key_id.empty() && options.profile.empty() && !options.credentials &&
      !options.anonymous) {
    fill(options.access_key_id, properties, "s3.access-key-id");
    fill(options.secret_access_key, properties, "s3.secret-access-key");
    fill(options.session_token, properties, "s3.session-token");
  }
  if (std::ranges::none_of(options.headers, is_about_encryption)) {
    ask_for_encryption(options, properties);
  }
}

/// Java's names are followed by an account or its host, and PyIceberg's stand alone.
Azure azure_in(const Properties& properties) {
  Azure azure = parse_connection_string(text_property(properties, "adls.connection-string"));
  for (const auto& [key, value] : properties) {
    if (!key.starts_with("adls.")) continue;
    const auto [name, host] = split_once(split_once(key, '.').second, '.');
    const std::string account = to_lower(split_once(host, '.').first);
    if (name == "sas-token") azure.sas_tokens[account] = value;
    if (name == "connection-string" && !account.empty() && azure.endpoint.empty()) {
      // Despite its name, Java takes it as a URL.
      azure.endpoint =
          scheme_of(value).empty() ? parse_connection_string(value).endpoint : blob_host(value);
      azure.account = account;
    }
  }
  for (const char* key : {"adls.account-name", "adls.auth.shared-key.account.name"}) {
    fill(azure.account, properties, key);
  }
  for (const char* key : {"adls.account-key", "adls.auth.shared-key.account.key"}) {
    fill(azure.account_key, properties, key);
  }
  if (std::string host = text_property(properties, "adls.account-host"); !host.empty()) {
    host = blob_host(host);
    if (azure.account.empty()) azure.account = account_at(host);
    if (azure.endpoint.empty()) azure.endpoint = host;
  }
  fill(azure.token, properties, "adls.token");
  fill(azure.tenant_id, properties, "adls.tenant-id");
  fill(azure.client_id, properties, "adls.client-id");
  fill(azure.client_secret, properties, "adls.client-secret");
  return azure;
}

void take_azure_properties(Azure& own, const Properties& properties) {
  Azure theirs = azure_in(properties);
  const bool has_credentials = !own.account_key.empty() || !own.sas_tokens.empty() ||
                               !own.token.empty() || !own.client_secret.empty();
  // What they say of one account must not be taken for another.
  if (!own.account.empty() && !theirs.account.empty() && own.account != theirs.account) {
    theirs.endpoint = theirs.account_key = "";
    theirs.sas_tokens.erase("");
  }
  const auto take = [&](std::string Azure::* setting) {
    if ((own.*setting).empty()) own.*setting = theirs.*setting;
  };
  for (const auto setting :
       {&Azure::account, &Azure::endpoint, &Azure::tenant_id, &Azure::client_id})
    take(setting);
  if (has_credentials) return;
  for (const auto setting : {&Azure::account_key, &Azure::token, &Azure::client_secret})
    take(setting);
  own.sas_tokens = theirs.sas_tokens;
}

}  // namespace

std::shared_ptr<Store> table_store(std::map<std::string, StorageOptions> by_prefix) {
  // A table may name a file on any web server, which must not get the key.
  StorageOptions& general = by_prefix.at("");
  if (std::ranges::any_of(general.headers, is_about_encryption)) {
    for (const char* bucket_scheme : {"s3", "S3"}) by_prefix.try_emplace(bucket_scheme, general);
    std::erase_if(general.headers, is_about_encryption);
  }
  return routing_store(std::move(by_prefix), plain_location);
}

std::shared_ptr<Store> table_store(const CatalogOptions& options) {
  return table_store({{"", with_store_properties(options.storage, options.properties)}});
}

StorageOptions with_store_properties(StorageOptions options, const Properties& properties) {
  take_s3_properties(options, properties);
  take_azure_properties(options.azure, properties);
  fill(options.gcs.endpoint, properties, "gcs.service.host");
  if (options.gcs.credentials_file.empty()) fill(options.gcs.token, properties, "gcs.oauth2.token");
  return options;
}

}  // namespace marquet::iceberg
