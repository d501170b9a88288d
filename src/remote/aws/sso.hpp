#pragma once

#include <string>

#include "remote/aws/profiles.hpp"
#include "remote/http/http.hpp"

// Roles through IAM Identity Center. Signing in is left to `aws sso login`, which keeps a token in
// a file. That token buys a role's credentials, and is renewed in its file as the CLI would do it.
namespace marquet {

struct SsoRole {
  std::string profile;
  std::string account;
  std::string name;
  std::string region;
  std::string token_file;

  std::string portal;         ///< The URL of the service that gives credentials.
  std::string token_service;  ///< And of the one that renews the token.

  /// All but the URLs. Throws if a setting is missing.
  static SsoRole of(const Profile& profile, const Profiles& profiles);
};

/// Blocks.
Credentials ask_sso_portal(const SsoRole& role, const HttpOptions& http);

}  // namespace marquet
