#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "marquet/iceberg/catalog.hpp"
#include "remote/http/http.hpp"
#include "remote/http/renewer.hpp"
#include "table/json.hpp"

namespace marquet::iceberg {

struct RestRequest {
  std::string method = "GET";
  std::string path;  ///< After `/v1/` and the prefix, already percent-encoded.
  std::string body;
  std::string token;  ///< A table's own, in place of the session's.
};

struct RestReply {
  Json json;  ///< Null if there is no body.
  Stats stats;
};

/// Where requests go once the server at `given` has sent its configuration: to the `uri` among its
/// overrides, unless that would take credentials out of TLS.
std::string catalog_url(const std::string& given, const Properties& overrides);

/// The configuration and credentials of one REST catalog. Blocks, and is safe from any thread.
class RestSession {
 public:
  /// Fetches the server's configuration.
  RestSession(const std::string& url, const CatalogOptions& options);

  /// The server's defaults, under the client's own properties, under the server's overrides.
  const Properties& properties() const noexcept { return properties_; }

  /// Throws for a reply that is no success, with 409 and 412 as `ErrorKind::conflict`. Only a GET
  /// is sent again after the server may have acted on it.
  RestReply send(const RestRequest& request);

 private:
  struct Token {
    std::string text;
    std::optional<std::chrono::system_clock::time_point> expires;

    friend bool is_blank(const Token& token) { return token.text.empty(); }
  };

  void configure(const CatalogOptions& options);
  RestReply send_to(const std::string& url, const RestRequest& request);
  HttpResponse exchange(const std::string& url, const RestRequest& request,
                        const std::string& token) const;
  std::string session_token(bool was_refused);
  Token fetch_token() const;
  Error refusal(const HttpResponse& response, const std::string& token) const;

  std::string url_;
  Properties properties_;
  HttpOptions http_;

  /// The token of the properties, which serves until it is refused.
  ForkSafe<std::string> given_token_;
  const Renewer<Token> fetched_token_{
      {.fetch = [this] { return fetch_token(); }, .runs = TokenSource<Token>::Runs::on_caller}};
};

}  // namespace marquet::iceberg
