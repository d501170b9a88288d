#include "remote/azure/identity.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/json_fields.hpp"
#include "remote/tokens/services.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

constexpr const char* storage_resource = "https://storage.azure.com/";

/// An application, and what it proves itself with.
struct Principal {
  std::string authority;
  std::string tenant;
  std::string client;
  std::string secret;
  std::string token_file;  // Read at each use, since the platform replaces it.

  BearerToken ask(const HttpOptions& http) const {
    if (tenant.empty() || client.empty()) {
      fail(ErrorKind::invalid_argument, "it needs both a tenant id and a client id");
    }
    const std::string url =
        fmt::format("{}/{}/oauth2/v2.0/token", normal_endpoint(authority), percent_encode(tenant));
    KeyValues grant = {{"grant_type", "client_credentials"},
                       {"client_id", client},
                       {"scope", std::string(storage_resource) + ".default"}};
    if (!secret.empty()) return ask_for_token(url, grant, {"client_secret", secret}, http);
    grant.emplace_back("client_assertion_type",
                       "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    const std::string assertion(trim(read_small_file(token_file)));
    return ask_for_token(url, grant, {"client_assertion", assertion}, http);
  }
};

BearerSource from_principal(const Principal& principal, const HttpOptions& http) {
  const char* place =
      principal.secret.empty() ? "Azure's workload identity" : "Azure's service principal";
  return {[=] { return attempt_on(place, [&] { return principal.ask(http); }).value(); },
          source_key({"entra", principal.authority, principal.tenant, principal.client,
                      principal.secret, principal.token_file})};
}

BearerSource from_managed_identity(const std::string& client, HttpOptions http) {
  // App Service, Functions and Container Apps have a service of their own.
  const std::string hosted = environment({"IDENTITY_ENDPOINT"});
  const std::string proof = environment({"IDENTITY_HEADER"});
  const bool is_hosted = !hosted.empty() && !proof.empty();
  const std::string machine =
      first_set({environment({"AZURE_POD_IDENTITY_AUTHORITY_HOST"}), "http://169.254.169.254"});
  const std::string query = query_of({{"api-version", is_hosted ? "2019-08-01" : "2018-02-01"},
                                      {"resource", storage_resource},
                                      {"client_id", client}});
  http.direct = true;
  const auto ask = [=] {
    if (is_hosted) {
      const HttpRequest request{.url = Url::parse(hosted).name() + '?' + query,
                                .headers = {{"x-identity-header", proof}}};
      return token_in(send_to_service(request, http), proof);
    }
    // A 400 says that there is no such identity, which is a mistake only if one was named.
    const auto means_none = [&](const HttpResponse& answer) {
      return (answer.status == 400 && client.empty()) ||
             (!is_transient(answer) && !JsonFields(answer.body.text()));
    };
    return ask_machine_for_token(
        {.url = normal_endpoint(machine) + "/metadata/identity/oauth2/token?" + query,
         .headers = {{"metadata", "true"}}},
        means_none);
  };
  return {[ask] { return attempt_on("Azure's managed identity", ask).value(); },
          source_key({"managed", hosted, proof, machine, client})};
}

/// Azure's libraries take this variable as the part of their chain to use.
bool may_use_managed_identity() {
  const std::string chosen = to_lower(trim(environment({"AZURE_TOKEN_CREDENTIALS"})));
  return chosen.empty() || chosen == "prod" || chosen == "managedidentitycredential";
}

}  // namespace

BearerSource entra_tokens(const StorageOptions& options) {
  const StorageOptions::Azure& given = options.azure;
  if (options.anonymous) return fixed_bearer({});
  if (!given.token.empty()) return fixed_bearer(given.token);
  Principal principal{
      .authority =
          first_set({environment({"AZURE_AUTHORITY_HOST"}), "https://login.microsoftonline.com"}),
      .tenant = first_set({given.tenant_id, environment({"AZURE_TENANT_ID"})}),
      .client = first_set({given.client_id, environment({"AZURE_CLIENT_ID"})}),
      .secret = first_set({given.client_secret, environment({"AZURE_CLIENT_SECRET"})}),
      .token_file = environment({"AZURE_FEDERATED_TOKEN_FILE"})};
  // As in Azure's SDKs, a credential that is named here is the only one of the environment's.
  const std::string chosen = to_lower(trim(environment({"AZURE_TOKEN_CREDENTIALS"})));
  const bool is_managed = chosen == "managedidentitycredential";
  if (is_managed || chosen == "workloadidentitycredential") principal.secret = given.client_secret;
  if (is_managed) principal.token_file.clear();
  if (!principal.secret.empty() || !principal.token_file.empty()) {
    return from_principal(principal, http_options(options));
  }
  if (!may_use_managed_identity()) return fixed_bearer({});
  return from_managed_identity(principal.client, http_options(options));
}

}  // namespace marquet
