#include "iceberg/catalog/rest_session.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/properties.hpp"
#include "marquet/loop.hpp"
#include "remote/aws/signer.hpp"
#include "remote/http/url.hpp"
#include "table/waiting.hpp"

namespace marquet::iceberg {
namespace {

HttpResponse send_in_time(HttpRequest request, HttpOptions options) {
  const auto start = [&](const Call& call, Callback<HttpResponse> done) {
    send(std::move(request), std::move(options), call, std::move(done));
  };
  return wait_for<HttpResponse>(start, {.timeout = TimeLimit::left()});
}

bool is_unauthorized(const HttpResponse& response) {
  return response.status == 401 || response.status == 419;
}

ErrorKind kind_of(const HttpResponse& response) {
  if (is_unauthorized(response)) return ErrorKind::permission_denied;
  switch (response.status) {
    case 400:
    case 422: return ErrorKind::invalid_argument;
    case 403: return ErrorKind::permission_denied;
    case 404: return ErrorKind::not_found;
    case 405:
    case 406: return ErrorKind::unsupported;
    case 409:
    case 412: return ErrorKind::conflict;
    default: return ErrorKind::io;
  }
}

/// What the server says, as Iceberg, OAuth2 or AWS lays it out.
std::string message_in(const Buffer& body) {
  const Result<std::string> message = attempt([&] {
    const Json json = parse_json(body.text());
    if (find_member(json, "error") == nullptr) {
      const std::string text =
          optional_text(json, json.contains("Message") ? "Message" : "message");
      // On a wrong signature, AWS goes on to repeat the request's headers, session token and all.
      return std::string(split_once(text, '\n').first);
    }
    const Json& error = member(json, "error");
    if (error.is_object()) return optional_text(error, "message");
    const std::string detail = optional_text(json, "error_description");
    return text_of(error, "error") + (detail.empty() ? "" : ": " + detail);
  });
  return message.ok() ? Result(message).value() : "";
}

std::string client_secret(const std::string& credential) {
  return credential.substr(credential.find(':') + 1);
}

std::string token_form(const Properties& properties) {
  const std::string credential = text_property(properties, "credential");
  std::string form = "grant_type=client_credentials";
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) form += fmt::format("&{}={}", name, percent_encode(value));
  };
  const std::size_t colon = credential.find(':');
  if (colon != std::string::npos) add("client_id", credential.substr(0, colon));
  add("client_secret", client_secret(credential));
  add("scope", text_property(properties, "scope", "catalog"));
  add("audience", text_property(properties, "audience"));
  add("resource", text_property(properties, "resource"));
  return form;
}

std::string base_url(const std::string& text) {
  Url url = Url::parse(text);
  if (!url.user_info.empty() || !url.query.empty()) {
    fail(ErrorKind::invalid_argument,
         "a catalog's URL takes no user or query (use the property token or credential)");
  }
  return without_final_slash(url.name());
}

std::string auth_type(const Properties& properties) {
  if (flag_property(properties, "rest.sigv4-enabled")) return "sigv4";
  return to_lower(text_property(properties, "rest.auth.type", "oauth2"));
}

/// As in Java's client, one that is not a whole URL is appended to the catalog's.
std::string token_url(const Properties& properties, const std::string& catalog) {
  std::string given = text_property(properties, "oauth2-server-uri", "v1/oauth/tokens");
  if (!scheme_of(given).empty()) return given;
  return catalog + (given.starts_with('/') ? "" : "/") + given;
}

void add_if_absent(KeyValues& headers, std::string_view name, std::string_view value) {
  const auto is_same = [&](const auto& header) { return equal_ignoring_case(header.first, name); };
  if (std::ranges::none_of(headers, is_same)) headers.emplace_back(name, value);
}

/// Those of `header.NAME`, where the request does not have its own.
void add_extra_headers(KeyValues& headers, const Properties& properties) {
  constexpr std::string_view prefix = "header.";
  for (const auto& [key, value] : properties) {
    if (key.starts_with(prefix)) add_if_absent(headers, key.substr(prefix.size()), value);
  }
}

}  // namespace

std::string catalog_url(const std::string& given, const Properties& overrides) {
  const std::string announced = text_property(overrides, "uri");
  // Behind a proxy that ends TLS, a server may take itself for plain HTTP.
  const bool drops_tls = scheme_of(given) == "https" && scheme_of(announced) == "http";
  if (announced.empty() || drops_tls) return given;
  try {
    return base_url(announced);
  } catch (const Error& error) {
    throw Error(ErrorKind::corrupt, error.what()).within(given + ": the uri in its configuration");
  }
}

RestSession::RestSession(const std::string& url, const CatalogOptions& options)
    : url_(base_url(url)),
      properties_(options.properties),
      http_(http_options(options.storage)),
      given_token_(text_property(properties_, "token")) {
  if (auth_type(properties_) == "sigv4") {
    StorageOptions signing = options.storage;
    signing.region = text_property(properties_, "rest.signing-region", signing.region);
    http_.authorizer =
        aws_authorizer(signing, text_property(properties_, "rest.signing-name", "execute-api"));
  }
  configure(options);
}

void RestSession::configure(const CatalogOptions& options) {
  const std::string query =
      options.warehouse.empty() ? "" : "?warehouse=" + percent_encode(options.warehouse);
  const Json config = send_to(url_ + "/v1/config" + query, {}).json;
  const bool has_token = properties_.contains("credential") || !given_token_.load().empty();
  Properties merged = properties_member(config, "overrides");
  url_ = catalog_url(url_, merged);
  merged.merge(properties_);
  merged.merge(properties_member(config, "defaults"));
  properties_ = std::move(merged);
  if (!has_token) given_token_.store(text_property(properties_, "token"));
}

RestReply RestSession::send(const RestRequest& request) {
  // Servers give it encoded. A user may not, and Nessie's has a `|` in it.
  const std::string prefix =
      percent_encode(without_final_slash(text_property(properties_, "prefix")), "%/:@!$&'()*+,;=");
  return send_to(fmt::format("{}/v1/{}{}{}", url_, prefix, prefix.empty() ? "" : "/", request.path),
                 request);
}

RestReply RestSession::send_to(const std::string& url, const RestRequest& request) {
  try {
    std::string token = request.token.empty() ? session_token(false) : request.token;
    HttpResponse response = exchange(url, request, token);
    if (is_unauthorized(response) &&
        (properties_.contains("credential") || !request.token.empty())) {
      token = session_token(request.token.empty());
      response = exchange(url, request, token);
    }
    if (!response.ok()) throw refusal(response, token);
    return {response.body.empty() ? Json() : parse_json(response.body.text()),
            {.requests = 1, .rounds = 1, .bytes_fetched = response.body.size()}};
  } catch (const Error& error) {
    throw error.within(url_);
  }
}

HttpResponse RestSession::exchange(const std::string& url, const RestRequest& request,
                                   const std::string& token) const {
  HttpRequest http{request.method, url, {}, Buffer::from_string(request.body)};
  if (!request.body.empty()) http.headers.emplace_back("Content-Type", "application/json");
  // A signature takes the usual header, and the token moves to where Java's client puts it.
  const char* token_header = http_.authorizer ? "Original-Authorization" : "Authorization";
  if (!token.empty()) http.headers.emplace_back(token_header, "Bearer " + token);
  add_extra_headers(http.headers, properties_);
  add_if_absent(http.headers, "X-Iceberg-Access-Delegation", "vended-credentials");

  HttpOptions options = http_;
  options.idempotent = request.method == "GET";
  return send_in_time(std::move(http), std::move(options));
}

std::string RestSession::session_token(bool was_refused) {
  if (!properties_.contains("credential")) return given_token_.load();
  if (was_refused) {
    given_token_.store({});
    fetched_token_.forget();
  }
  if (std::string given = given_token_.load(); !given.empty()) return given;
  const auto get = [this](const Call& call, Callback<Token> done) {
    fetched_token_.get(call, std::move(done));
  };
  return wait_for<Token>(get).text;
}

RestSession::Token RestSession::fetch_token() const {
  HttpOptions options = http_;
  options.authorizer = nullptr;
  using Clock = std::chrono::system_clock;
  const Clock::time_point asked = Clock::now();
  try {
    HttpRequest request{.method = "POST",
                        .url = token_url(properties_, url_),
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                        .body = Buffer::from_string(token_form(properties_))};
    add_extra_headers(request.headers, properties_);
    const HttpResponse response = send_in_time(std::move(request), std::move(options));
    if (response.status == 400)
      throw Error(ErrorKind::permission_denied, refusal(response, "").what());
    if (!response.ok()) throw refusal(response, "");
    const Json json = parse_json(response.body.text());
    Token token{text_member(json, "access_token")};
    if (const Json* life = find_member(json, "expires_in"); life != nullptr && life->is_number()) {
      constexpr double year = 365 * 86'400;
      const std::chrono::duration<double> span(std::clamp(life->get<double>(), 0.0, year));
      token.expires = asked + std::chrono::duration_cast<Clock::duration>(span);
    }
    return token;
  } catch (const Error& error) {
    throw error.within("asking for an OAuth2 token");
  }
}

Error RestSession::refusal(const HttpResponse& response, const std::string& token) const {
  std::string message = message_in(response.body);
  const std::string secret = client_secret(text_property(properties_, "credential"));
  for (const std::string& hidden : {token, secret, percent_encode(secret)}) {
    if (!hidden.empty() && message.find(hidden) != std::string::npos) message.clear();
  }
  const ErrorKind kind = kind_of(response);
  std::string text =
      fmt::format("HTTP {}{}", response.status, message.empty() ? "" : ": " + quote(message));
  const std::string type = auth_type(properties_);
  if (is_unauthorized(response) && type != "oauth2" && type != "sigv4" && type != "none") {
    text += fmt::format(" (the rest.auth.type {} is not supported: give header.Authorization)",
                        quote(type));
  }
  return {kind, text, kind == ErrorKind::conflict || is_transient(response)};
}

}  // namespace marquet::iceberg
