#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "remote/http/http.hpp"
#include "remote/http/renewer.hpp"

// OAuth2's access tokens, as Azure and Google give and take them.
namespace marquet {

struct BearerToken {
  std::string text;
  std::optional<std::chrono::system_clock::time_point> expires;
};

/// Requests then go without one.
inline bool is_blank(const BearerToken& token) { return token.text.empty(); }

using BearerSource = TokenSource<BearerToken>;

/// Always gives `text`, which may be empty.
BearerSource fixed_bearer(std::string text);

/// The token in a service's answer. Throws for a refusal, whose words are left out if they repeat
/// any of `secret`.
BearerToken token_in(const HttpResponse& answer, std::string_view secret = {});

/// Posts a grant to a token endpoint. `secret` is the field that proves who asks. Blocks.
BearerToken ask_for_token(const std::string& url, KeyValues fields,
                          const std::pair<std::string, std::string>& secret,
                          const HttpOptions& http);

/// Asks a machine's metadata service. The token is blank, for a while, if none answers or if the
/// answer `means_none`, as that of another cloud's service at the same address must. Blocks.
BearerToken ask_machine_for_token(const HttpRequest& request,
                                  const std::function<bool(const HttpResponse&)>& means_none);

/// Sends one source's token with each request, and fetches another when that is refused.
class BearerAuthorizer final : public Authorizer {
 public:
  explicit BearerAuthorizer(BearerSource source) : tokens_(std::move(source)) {}

  void authorize(HttpRequest request, const Call& call, Callback<HttpRequest> done) override;
  bool learn_from(const HttpResponse& refusal) override;

  /// Whether requests have been going without a token.
  bool found_none() const { return tokens_.found_none(); }

 private:
  const Renewer<BearerToken> tokens_;
};

}  // namespace marquet
