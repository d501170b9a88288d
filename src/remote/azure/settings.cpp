#include "remote/azure/settings.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/base64.hpp"
#include "remote/azure/identity.hpp"
#include "remote/tokens/services.hpp"

namespace marquet {
namespace {

using Azure = StorageOptions::Azure;

constexpr std::string_view azure_domains[] = {"core.windows.net", "core.chinacloudapi.cn",
                                              "core.usgovcloudapi.net", "fabric.microsoft.com"};

Azure azure_in_environment() {
  Azure found = parse_connection_string(environment({"AZURE_STORAGE_CONNECTION_STRING"}));
  if (!found.account.empty() || !found.endpoint.empty()) return found;
  return {.account = environment({"AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"}),
          .account_key = environment({"AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"}),
          .sas_tokens = {{"", environment({"AZURE_STORAGE_SAS_TOKEN"})}}};
}

std::string sas_for(const Azure& settings, const std::string& account) {
  const auto found = settings.sas_tokens.find(account);
  const std::string token = found == settings.sas_tokens.end() ? "" : found->second;
  return token.substr(token.starts_with('?') ? 1 : 0);
}

bool is_about(const Azure& settings, const std::string& account) {
  return settings.account.empty() || equal_ignoring_case(settings.account, account);
}

/// Whether `settings` has a key or a SAS for the account.
bool take_secret(const Azure& settings, AzureAccount& account) {
  const bool applies = is_about(settings, account.name);
  if (applies && !settings.account_key.empty()) {
    const std::optional<std::string> key = from_base64(trim(settings.account_key));
    if (!key) fail(ErrorKind::invalid_argument, "the key of the Azure account is not base64");
    account.key = *key;
    return true;
  }
  account.sas_token =
      first_set({sas_for(settings, account.name), applies ? sas_for(settings, "") : ""});
  return !account.sas_token.empty();
}

}  // namespace

AzureLocation AzureLocation::parse(std::string_view location) {
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) fail(ErrorKind::invalid_argument, "not an az:// or abfss:// URL");
  const auto [authority, key] = split_once(location.substr(scheme.size() + 3), '/');
  const auto [container, host] = split_once(authority, '@');
  if (authority.find_first_of(":?") != std::string_view::npos) {
    fail(ErrorKind::invalid_argument,
         "an Azure URL names a container, with no port or credentials (those are storage options)");
  }
  // The names of Azure's own containers, such as `$web`, start with a dollar.
  check_plain_name(container.substr(container.starts_with('$') ? 1 : 0), "a container");
  AzureLocation parsed{
      .object = {fmt::format("{}://{}/", location.substr(0, scheme.size()), authority),
                 std::string(container), std::string(key)},
      .domain = std::string(azure_domains[0])};
  if (container.size() == authority.size()) return parsed;

  const std::string name = to_lower(host);
  const auto [account, rest] = split_once(name, '.');
  const auto [service, domain] = split_once(rest, '.');
  if (!rest.empty() &&
      ((service != "dfs" && service != "blob") || std::ranges::count(azure_domains, domain) == 0)) {
    fail(ErrorKind::invalid_argument,
         "{} is not a host of Azure's storage (use az:// with the option azure_endpoint)",
         quote(host));
  }
  check_plain_name(account, "an account");
  parsed.account = account;
  if (!rest.empty()) parsed.domain = domain;
  return parsed;
}

AzureSettings::AzureSettings(const StorageOptions& options)
    : is_anonymous_(options.anonymous),
      given_(options.azure),
      from_environment_(azure_in_environment()),
      bearer_(std::make_shared<BearerAuthorizer>(entra_tokens(options))) {}

AzureAccount AzureSettings::account_for(const AzureLocation& location) const {
  AzureAccount account{
      .name = to_lower(first_set({location.account, given_.account, from_environment_.account}))};
  for (const Azure* settings : {&given_, &from_environment_}) {
    if (account.endpoint.empty() && is_about(*settings, account.name)) {
      account.endpoint = normal_endpoint(settings->endpoint);
    }
  }
  const bool names_identity =
      !given_.token.empty() || !given_.client_id.empty() || !given_.client_secret.empty();
  const bool has_secret =
      !is_anonymous_ && (take_secret(given_, account) ||
                         (!names_identity && take_secret(from_environment_, account)));
  if (!has_secret) account.bearer = bearer_;
  if (account.name.empty() && (account.endpoint.empty() || !account.key.empty())) {
    fail(ErrorKind::invalid_argument,
         "{}: it names no account (set azure_account or AZURE_STORAGE_ACCOUNT)",
         printable(location.object.root));
  }
  if (account.endpoint.empty()) {
    check_plain_name(account.name, "an account");
    account.endpoint = fmt::format("https://{}.blob.{}", account.name, location.domain);
  }
  return account;
}

Azure parse_connection_string(std::string_view text) {
  KeyValues fields;
  for (const std::string_view field : split(text, ';')) {
    const auto [name, value] = split_once(field, '=');
    fields.emplace_back(trim(name), trim(value));
  }
  const auto field = [&](std::string_view name) { return std::string(find_value(fields, name)); };
  Azure found{.account = field("AccountName"),
              .endpoint = field("BlobEndpoint"),
              .account_key = field("AccountKey")};
  if (const std::string sas = field("SharedAccessSignature"); !sas.empty()) {
    found.sas_tokens[""] = sas;
  }
  if (found.endpoint.empty() && !found.account.empty() && !field("EndpointSuffix").empty()) {
    found.endpoint =
        fmt::format("{}://{}.blob.{}", first_set({field("DefaultEndpointsProtocol"), "https"}),
                    found.account, field("EndpointSuffix"));
  }
  // One with a SAS names its account only in the endpoint.
  if (found.account.empty()) found.account = account_at(found.endpoint);
  return found;
}

std::string account_at(std::string_view endpoint) {
  const std::size_t end = endpoint.find(".blob.");
  if (end == std::string_view::npos) return {};
  return std::string(split_once(endpoint.substr(endpoint.rfind('/', end) + 1), '.').first);
}

}  // namespace marquet
