#include "remote/s3/bucket.hpp"

#include "base/fail.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "remote/http/url.hpp"
#include "remote/objects/bucket_store.hpp"

namespace marquet {
namespace {

/// A dot would make a name that the certificate for `*.s3...` does not cover.
bool fits_in_host(const std::string& bucket) {
  return bucket.size() >= 3 && bucket.size() <= 63 && bucket == to_lower(bucket) &&
         bucket.find_first_of("._~") == std::string::npos;
}

/// The bucket's region, if `refusal` is about that.
std::string region_in(const HttpResponse& refusal) {
  if (refusal.status != 301 && refusal.status != 307 && refusal.status != 400) return {};
  // The reply to a HEAD has no body, and so no code.
  const std::string code = error_code(refusal);
  if (refusal.status == 400 && !code.empty() && code != "AuthorizationHeaderMalformed" &&
      code != "IllegalLocationConstraintException" && code != "InvalidRegion") {
    return {};
  }
  const std::string_view header = refusal.header("x-amz-bucket-region");
  return header.empty() ? xml_text(refusal, "Error/Region") : std::string(header);
}

}  // namespace

Bucket::Bucket(const AwsSettings& settings, std::shared_ptr<Signer> signer, std::string name)
    : name_(std::move(name)),
      endpoint_(settings.s3_endpoint),
      default_region_(settings.region),
      hosts_(settings.hosts),
      path_style_(settings.path_style),
      identity_(fmt::format("s3 {} {}",
                            endpoint_.empty() ? aws_partition(default_region_) : endpoint_, name_)),
      signer_(std::move(signer)),
      region_(shared_for<Region>(identity_)) {}

std::string Bucket::base_url(std::string_view region) const {
  const std::string endpoint = endpoint_.empty() ? hosts_.url_of("s3", region) : endpoint_;
  if (path_style_.value_or(!endpoint_.empty() || !fits_in_host(name_))) {
    return endpoint + '/' + name_;
  }
  return std::string(endpoint).insert(endpoint.find("://") + 3, name_ + '.');
}

void Bucket::authorize(HttpRequest request, const Call& call, Callback<HttpRequest> done) {
  std::string region = default_region_;
  if (const auto lock = lock_against_fork(); !region_->learned.empty()) region = region_->learned;
  if (request.url.starts_with('/')) request.url.insert(0, base_url(region));
  signer_->sign(std::move(request), std::move(region), call, std::move(done));
}

bool Bucket::learn_from(const HttpResponse& refusal) {
  std::string region = region_in(refusal);
  if (!is_region_name(region)) return signer_->learn_from(refusal);
  const auto lock = lock_against_fork();
  region_->learned = std::move(region);
  return true;
}

bool Bucket::is_on_google() const {
  if (endpoint_.empty()) return false;
  return Url::parse(endpoint_).host_without_port().ends_with(".googleapis.com");
}

Error Bucket::explain(const HttpResponse& refusal) const {
  const Error error = error_of(refusal);
  return signer_->credentials().found_none() ? noting_no_credentials(error, "AWS") : error;
}

}  // namespace marquet
