#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "marquet/schema.hpp"
#include "marquet/storage.hpp"

namespace marquet {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::optional<std::chrono::system_clock::time_point> expires;
};

/// How to reach a store or an HTTP(S) server. The address and the keys at the top are S3's, and
/// each other store has its own, so that none is ever sent another's secret. What is left empty
/// comes from the store's usual variables and files.
struct StorageOptions {
  std::string endpoint;
  std::string region;
  std::string profile;
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  bool anonymous = false;

  /// Whether the bucket goes in the URL's path rather than its host. By default it does for an
  /// `endpoint` of one's own, and for a name that cannot be part of a host.
  std::optional<bool> path_style;

  /// Asked at first use and again before what it gave expires, on the caller's loop.
  std::function<Credentials()> credentials;

  /// Sent with each request to the location's own host.
  KeyValues headers;
  std::string ca_bundle;

  std::chrono::milliseconds connect_timeout{5'000};
  std::chrono::milliseconds stall_timeout{15'000};
  int max_tries = 10;
  std::size_t connections = 64;
  bool hedge = true;

  /// The size of each part of an upload, from 5 MiB to 5 GiB. An S3 object has at most 10,000.
  std::uint64_t part_bytes = std::uint64_t{8} << 20;

  /// `set` names these `azure_account` and so on.
  struct Azure {
    /// That of `az://` URLs. If given, the endpoint and the key are for this account alone.
    std::string account;
    std::string endpoint;
    std::string account_key;

    /// By account. That of the empty name goes where the key would.
    std::map<std::string, std::string> sas_tokens;
    std::string token;  ///< Of Microsoft Entra ID.
    std::string tenant_id;
    std::string client_id;
    std::string client_secret;
  } azure;

  /// `set` names these `gcs_endpoint` and so on.
  struct Gcs {
    std::string endpoint;
    std::string credentials_file;  ///< JSON, as `GOOGLE_APPLICATION_CREDENTIALS` names.
    std::string token;             ///< Of OAuth2.
  } gcs;

  /// Hugging Face's. `set` names these `hf_endpoint` and `hf_token`.
  struct Hf {
    std::string endpoint;
    std::string token;
  } hf;

  /// Sets the option called `name` from text, with times in seconds and a header as
  /// `header.NAME`. Throws for a name or value that is wrong. Front ends all go through this.
  void set(std::string_view name, std::string_view value);

  /// Whether an option of this name may hold a secret, and so must not be saved or shown. True of
  /// a name that `set` does not take.
  static bool is_secret(std::string_view name);
};

/// The store for a path, or a URL such as `s3://`, `az://`, `abfss://`, `gs://`, `hf://`,
/// `https://` or `file://`. Makes no request.
std::shared_ptr<Store> store_for(std::string_view location, const StorageOptions& options = {});

}  // namespace marquet
