#include "remote/azure/store.hpp"

#include <pugixml.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/azure/signing.hpp"
#include "remote/azure/upload.hpp"
#include "remote/http/object_version.hpp"
#include "remote/http/url.hpp"
#include "remote/objects/bucket_store.hpp"

namespace marquet {
namespace {

constexpr std::time_t year_2200 = 7'258'118'400;  // The clock holds little more.

bool stands_for_folder(const HttpResponse& head) {
  return head.header("x-ms-resource-type") == "directory" ||
         equal_ignoring_case(head.header("x-ms-meta-hdi_isfolder"), "true");
}

ListingPage parse_blobs(const HttpResponse& response) {
  pugi::xml_document document;
  const bool whole = document.load_buffer(response.body.data(), response.body.size(),
                                          pugi::parse_default | pugi::parse_ws_pcdata_single);
  const pugi::xml_node root = document.child("EnumerationResults");
  if (!whole || !root) fail(ErrorKind::io, "the server's reply is not a listing of blobs");
  ListingPage page{.next_token = root.child_value("NextMarker")};
  for (const pugi::xml_node blob : root.child("Blobs").children("Blob")) {
    const pugi::xml_node properties = blob.child("Properties");
    if (std::string_view(properties.child_value("ResourceType")) == "directory") continue;
    ObjectVersion object{.location = blob.child_value("Name"),
                         .version = quoted_tag(properties.child_value("Etag"))};
    if (blob.child("Name").attribute("Encoded").as_bool()) {
      object.location = percent_decode(object.location);
    }
    object.size = listed_size(properties.child_value("Content-Length"), object.location);
    const std::time_t time = parse_http_date(properties.child_value("Last-Modified"));
    if (time >= 0 && time < year_2200)
      object.modified = std::chrono::system_clock::from_time_t(time);
    page.objects.push_back(std::move(object));
  }
  return page;
}

/// It never starts at a landmark. A page holds 5,000 blobs, and an account with real folders lists
/// them in an order of its own, in which a stretch between two names could miss some.
ListingProtocol blob_listing(const std::string& container_url) {
  const auto url_of = [container_url](const PageQuery& page) {
    return container_url + '?' +
           query_of({{"restype", "container"},
                     {"comp", "list"},
                     {"prefix", page.prefix},
                     {"delimiter", page.recursive ? "" : "/"},
                     {"marker", page.token}});
  };
  return {.url_of = url_of, .parse = parse_blobs};
}

class AzureStore final : public BucketStore {
 public:
  explicit AzureStore(const StorageOptions& options)
      : BucketStore(options),
        settings_(options),
        http_(http_options(options)),
        upload_headers_(options.headers),
        headers_(without_blob_settings(options.headers)) {}

 private:
  Place locate(const std::string& location) const override {
    const AzureLocation parsed = AzureLocation::parse(location);
    AzureAccount account = settings_.account_for(parsed);
    const std::string container_url = account.endpoint + '/' + parsed.object.bucket;
    const auto authorizer = std::make_shared<AzureAuthorizer>(std::move(account));
    Server server{
        .http = http_,
        .headers = headers_,
        .explain = [authorizer](const HttpResponse& reply) { return authorizer->explain(reply); },
        .version_header = "etag",
        .takes_suffixes = false,
        .is_folder = stands_for_folder};
    server.http.authorizer = authorizer;
    return {.object = parsed.object,
            .bucket_identity = "azure " + container_url,
            .url = container_url + parsed.object.target(),
            .server = std::move(server),
            .listing = blob_listing(container_url)};
  }

  std::unique_ptr<UploadProtocol> uploading(const Place& place,
                                            const UploadOptions& options) const override {
    return azure_upload(place.server, place.url, upload_headers_, options);
  }

  const AzureSettings settings_;
  const HttpOptions http_;
  const KeyValues upload_headers_;
  const KeyValues headers_;
};

}  // namespace

std::shared_ptr<Store> azure_store(const StorageOptions& options) {
  return std::make_shared<AzureStore>(options);
}

}  // namespace marquet
