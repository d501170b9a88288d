#pragma once

#include <atomic>
#include <ctime>
#include <memory>

#include "remote/azure/settings.hpp"

namespace marquet {

/// Gives each request to one account its date, the protocol's version and the credentials.
class AzureAuthorizer final : public Authorizer {
 public:
  explicit AzureAuthorizer(AzureAccount account);

  void authorize(HttpRequest request, const Call& call, Callback<HttpRequest> done) override;

  /// For an expired token and a wrong clock.
  bool learn_from(const HttpResponse& refusal) override;

  /// What a refusal means.
  Error explain(const HttpResponse& refusal) const;

 private:
  struct ServerClock {
    std::atomic<std::time_t> seconds_ahead = 0;
  };

  const AzureAccount account_;
  const std::shared_ptr<ServerClock> clock_;
};

}  // namespace marquet
