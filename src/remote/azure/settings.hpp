#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "marquet/remote.hpp"
#include "remote/objects/location.hpp"
#include "remote/tokens/bearer.hpp"

// Where an Azure location leads, and with which credentials. A table's metadata may name any
// location, so a host that a URL names must be Azure's, and a key goes only to its own account.
namespace marquet {

/// The parts of `az://container/key`, or of `abfss://container@account.dfs.core.windows.net/key`.
struct AzureLocation {
  ObjectLocation object;
  std::string account;  ///< Empty if the URL names none.
  std::string domain;   ///< Of the account's cloud.

  /// Throws without repeating what may be a secret.
  static AzureLocation parse(std::string_view location);
};

/// The way to one account. At most one kind of credentials is set.
struct AzureAccount {
  std::string name;
  std::string endpoint;  ///< Of its blob service, with no last slash.
  std::string key;       ///< Decoded.
  std::string sas_token;
  std::shared_ptr<BearerAuthorizer> bearer;
};

/// What the options and the environment say, in that order of precedence.
class AzureSettings {
 public:
  explicit AzureSettings(const StorageOptions& options);

  AzureAccount account_for(const AzureLocation& location) const;

 private:
  const bool is_anonymous_;
  const StorageOptions::Azure given_;
  const StorageOptions::Azure from_environment_;
  const std::shared_ptr<BearerAuthorizer> bearer_;
};

/// The account, endpoint, key and SAS that a connection string gives.
StorageOptions::Azure parse_connection_string(std::string_view text);

/// The account that an endpoint such as `https://NAME.blob.core.windows.net` names. Else empty.
std::string account_at(std::string_view endpoint);

}  // namespace marquet
