#pragma once

#include <optional>
#include <string>

#include "remote/aws/hosts.hpp"
#include "remote/http/http.hpp"
#include "remote/http/renewer.hpp"

namespace marquet {

// AWS's settings and credentials, found in botocore's order: the options, the environment, the
// profile, and then the services of a container or an instance. Nothing is fetched until a request
// needs it, and no secret reaches a message or a key of the shared cache.

/// Requests then go unsigned.
inline bool is_blank(const Credentials& credentials) { return credentials.access_key_id.empty(); }

using CredentialSource = TokenSource<Credentials>;
using CredentialProvider = Renewer<Credentials>;

/// What the options, the environment and the profile say together, in that order of precedence.
struct AwsSettings {
  std::string region;
  std::string s3_endpoint;  ///< Empty for AWS itself.
  AwsHosts hosts;
  std::optional<bool> path_style;
  HttpOptions http;
  CredentialSource credentials;

  static AwsSettings resolve(const StorageOptions& options);
};

}  // namespace marquet
