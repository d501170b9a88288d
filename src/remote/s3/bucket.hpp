#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "remote/aws/settings.hpp"
#include "remote/aws/signer.hpp"

namespace marquet {

// S3 and the stores that speak its protocol. A bucket gives each request its address and signature
// at every try, so it can learn its region from a refusal.

/// Addresses and signs the requests to one bucket, whose URLs are `/key?query`, and follows the
/// bucket to its region.
class Bucket final : public Authorizer {
 public:
  Bucket(const AwsSettings& settings, std::shared_ptr<Signer> signer, std::string name);

  void authorize(HttpRequest request, const Call& call, Callback<HttpRequest> done) override;
  bool learn_from(const HttpResponse& refusal) override;

  /// What goes before `/key` in a URL.
  std::string base_url(std::string_view region) const;

  /// Differs between buckets, and between stores with a bucket of the same name.
  const std::string& identity() const noexcept { return identity_; }
  bool is_on_google() const;

  /// What a refusal means.
  Error explain(const HttpResponse& refusal) const;

 private:
  struct Region {
    std::string learned;  // Under `lock_against_fork`.
  };

  const std::string name_;
  const std::string endpoint_;
  const std::string default_region_;
  const AwsHosts hosts_;
  const std::optional<bool> path_style_;
  const std::string identity_;
  const std::shared_ptr<Signer> signer_;
  const std::shared_ptr<Region> region_;
};

/// Reads, writes and lists `s3://` and `s3a://` URLs.
std::shared_ptr<Store> s3_store(const StorageOptions& options);

}  // namespace marquet
