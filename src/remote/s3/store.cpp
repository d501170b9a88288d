#include "base/fail.hpp"
#include "remote/http/url.hpp"
#include "remote/objects/bucket_store.hpp"
#include "remote/s3/bucket.hpp"
#include "remote/s3/listing.hpp"
#include "remote/s3/upload.hpp"

namespace marquet {
namespace {

class S3Store final : public BucketStore {
 public:
  explicit S3Store(const StorageOptions& options)
      : BucketStore(options),
        settings_(AwsSettings::resolve(options)),
        signer_(std::make_shared<Signer>(settings_.credentials, "s3")),
        upload_headers_(options.headers),
        headers_(without_object_settings(options.headers)) {}

 private:
  Place locate(const std::string& location) const override {
    if (const std::string scheme = scheme_of(location); scheme != "s3" && scheme != "s3a") {
      fail(ErrorKind::invalid_argument, "not an s3:// URL");
    }
    const ObjectLocation object = ObjectLocation::parse(location);
    const auto bucket = std::make_shared<Bucket>(settings_, signer_, object.bucket);
    Server server{
        .http = settings_.http,
        .headers = headers_,
        .explain = [bucket](const HttpResponse& refusal) { return bucket->explain(refusal); }};
    server.http.authorizer = bucket;
    return {.object = object,
            .bucket_identity = bucket->identity(),
            .url = object.target(),
            .server = std::move(server),
            .listing = s3_listing()};
  }

  std::unique_ptr<UploadProtocol> uploading(const Place& place,
                                            const UploadOptions& options) const override {
    const bool on_google = Bucket(settings_, signer_, place.object.bucket).is_on_google();
    return s3_upload(place.server,
                     {.url = place.url, .headers = upload_headers_, .on_google = on_google},
                     options);
  }

  const AwsSettings settings_;
  const std::shared_ptr<Signer> signer_;
  const KeyValues upload_headers_;
  const KeyValues headers_;
};

}  // namespace

std::shared_ptr<Store> s3_store(const StorageOptions& options) {
  return std::make_shared<S3Store>(options);
}

}  // namespace marquet
