#include "remote/gcs/credentials.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/base64.hpp"
#include "remote/http/digest.hpp"
#include "remote/http/json_fields.hpp"
#include "remote/tokens/services.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

constexpr const char* storage_scope = "https://www.googleapis.com/auth/devstorage.read_write";
/// What acting as another account, or exchanging a token, takes.
constexpr const char* platform_scope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* usual_token_url = "https://oauth2.googleapis.com/token";

std::string needed(const JsonFields& file, std::string_view name) {
  std::string value = file[name];
  if (value.empty()) fail(ErrorKind::invalid_argument, "it has no {}", name);
  return value;
}

std::string to_base64_url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

/// Trades a claim that the account's key has signed (RFC 7523).
BearerToken as_service_account(const JsonFields& file, const char* scope, const HttpOptions& http) {
  KeyValues header = {{"alg", "RS256"}, {"typ", "JWT"}};
  if (const std::string id = file["private_key_id"]; !id.empty()) header.emplace_back("kid", id);
  const std::time_t now = std::time(nullptr);
  const KeyValues names = {
      {"iss", needed(file, "client_email")}, {"scope", scope}, {"aud", usual_token_url}};
  const std::string claims =
      fmt::format(R"({{{},"iat":{},"exp":{}}})", json_members(names), now, now + 3600);
  const std::string text =
      to_base64_url('{' + json_members(header) + '}') + '.' + to_base64_url(claims);
  const std::string signature = sign_with_rsa(needed(file, "private_key"), text);
  return ask_for_token(first_set({file["token_uri"], usual_token_url}),
                       {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}},
                       {"assertion", text + '.' + to_base64_url(signature)}, http);
}

BearerToken as_user(const JsonFields& file, const HttpOptions& http) {
  return ask_for_token(first_set({file["token_uri"], usual_token_url}),
                       {{"grant_type", "refresh_token"},
                        {"client_id", needed(file, "client_id")},
                        {"client_secret", needed(file, "client_secret")}},
                       {"refresh_token", needed(file, "refresh_token")}, http);
}

/// The token that a workload has from its own platform.
std::string subject_token(const JsonFields& source, const HttpOptions& http) {
  if (!source["environment_id"].empty() || (source["file"].empty() && source["url"].empty())) {
    fail(ErrorKind::unsupported, "its credential_source is neither a file nor a plain URL");
  }
  std::string text;
  if (!source["file"].empty()) {
    text = read_small_file(source["file"]);
  } else {
    const HttpRequest request{.url = Url::parse(source["url"]).text(),
                              .headers = source.part("headers").strings()};
    text = ask_service(request, http).body.text();
  }
  if (source["format/type"] != "json") return std::string(trim(text));
  std::string token = JsonFields(text)[needed(source, "format/subject_token_field_name")];
  if (token.empty()) fail(ErrorKind::permission_denied, "its credential_source gave no token");
  return token;
}

BearerToken impersonate(const std::string& url, const BearerToken& own, const JsonFields& file,
                        const HttpOptions& http) {
  check_carries_secrets(Url::parse(url));
  std::string delegates;
  for (const std::string& name : file.part("delegates").texts()) {
    delegates += (delegates.empty() ? "" : ",") + json_string(name);
  }
  std::string body =
      fmt::format(R"({{"scope":["{}"],"delegates":[{}]}})", storage_scope, delegates);
  const HttpRequest request{
      "POST",
      Url::parse(url).text(),
      {{"authorization", "Bearer " + own.text}, {"content-type", "application/json"}},
      Buffer::from_string(std::move(body))};
  return token_in(send_to_service(request, http), own.text);
}

/// Workload identity federation, by a token exchange (RFC 8693).
BearerToken as_workload(const JsonFields& file, const HttpOptions& http) {
  const std::string project = file["workforce_pool_user_project"];
  return ask_for_token(
      needed(file, "token_url"),
      {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
       {"audience", needed(file, "audience")},
       {"scope", platform_scope},
       {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
       {"subject_token_type", needed(file, "subject_token_type")},
       {"options", project.empty() ? "" : '{' + json_members({{"userProject", project}}) + '}'}},
      {"subject_token", subject_token(file.part("credential_source"), http)}, http);
}

BearerToken own_token(const JsonFields& file, const char* scope, const HttpOptions& http) {
  const std::string type = needed(file, "type");
  if (type == "service_account") return as_service_account(file, scope, http);
  if (type == "authorized_user") return as_user(file, http);
  if (type == "external_account") return as_workload(file, http);
  fail(ErrorKind::unsupported, "credentials of type {} are not supported", quote(type));
}

BearerToken token_by(std::string_view json, const HttpOptions& http) {
  const JsonFields file(json);
  if (!file) fail(ErrorKind::invalid_argument, "it is not JSON");
  const std::string other = file["service_account_impersonation_url"];
  if (other.empty()) return own_token(file, storage_scope, http);
  const JsonFields source = file.part("source_credentials");
  return impersonate(other, own_token(source ? source : file, platform_scope, http), file, http);
}

BearerSource from_credentials_file(const std::string& path, const HttpOptions& http) {
  // A message would show it.
  if (trim(path).starts_with('{')) {
    fail(ErrorKind::invalid_argument, "Google's credentials must be the path of a file, not JSON");
  }
  const std::string json = read_small_file(path);
  const std::string place = "Google's credentials in " + printable(path);
  return {[=] { return attempt_on(place, [&] { return token_by(json, http); }).value(); },
          source_key({"google", json})};
}

bool means_no_account(const HttpResponse& answer) {
  return answer.status == 404 || answer.header("metadata-flavor") != "Google";
}

/// That of Compute Engine, Cloud Run, or a workload on Kubernetes Engine.
BearerSource from_machine() {
  const std::string host = first_set({environment({"GCE_METADATA_HOST"}), "169.254.169.254"});
  const auto ask = [host] {
    const std::string url =
        "http://" + host + "/computeMetadata/v1/instance/service-accounts/default/token";
    return ask_machine_for_token({.url = url, .headers = {{"metadata-flavor", "Google"}}},
                                 means_no_account);
  };
  return {[ask] { return attempt_on("the machine's Google account", ask).value(); },
          source_key({"google machine", host})};
}

/// Empty if there is none.
std::string default_credentials_file() {
  std::string named = environment({"GOOGLE_APPLICATION_CREDENTIALS"});
  if (!named.empty()) return named;
  const std::string gclouds =
      first_set({environment({"CLOUDSDK_CONFIG"}), environment({"HOME"}) + "/.config/gcloud"}) +
      "/application_default_credentials.json";
  return ::access(gclouds.c_str(), R_OK) == 0 ? gclouds : "";
}

}  // namespace

BearerSource google_tokens(const StorageOptions& options, bool options_only) {
  if (options.anonymous) return fixed_bearer({});
  if (!options.gcs.token.empty()) return fixed_bearer(options.gcs.token);
  const std::string path =
      first_set({options.gcs.credentials_file, options_only ? "" : default_credentials_file()});
  if (!path.empty()) return from_credentials_file(path, http_options(options));
  const bool asks_machine =
      !options_only && !equal_ignoring_case(environment({"NO_GCE_CHECK"}), "true");
  return asks_machine ? from_machine() : fixed_bearer({});
}

}  // namespace marquet
