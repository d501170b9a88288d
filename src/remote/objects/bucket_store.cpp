#include "remote/objects/bucket_store.hpp"

#include "base/fail.hpp"
#include "base/process.hpp"
#include "storage/source.hpp"

namespace marquet {

std::shared_ptr<Source> BucketStore::open(const std::string& location,
                                          std::optional<std::uint64_t> size) {
  Place place = locate_object(location);
  for (const auto& header : place.download_headers) place.server.headers.push_back(header);
  return object_source(server_of(place),
                       {.url = place.download_url.empty() ? place.url : place.download_url,
                        .name = printable(location),
                        .location = location,
                        .identity = place.bucket_identity + '/' + place.object.key,
                        .size = size});
}

std::unique_ptr<Sink> BucketStore::create(const std::string& location, CreateOptions options) {
  return upload(location, {.overwrite = options.overwrite});
}

std::unique_ptr<Sink> BucketStore::replace(const std::string& location,
                                           const std::string& version) {
  return upload(location, {.replaces = version});
}

void BucketStore::list(const std::string& location, ListOptions options, const Call& call,
                       Callback<FoundObjects> done) {
  list_versions(location, std::move(options), call, without_versions(std::move(done)));
}

void BucketStore::list_versions(const std::string& location, ListOptions options, const Call& call,
                                Callback<FoundVersions> done) {
  Result<Place> folder = attempt([&] { return locate(location); });
  if (!folder.ok()) return done(folder.error());
  list_bucket(server_of(folder.value()), folder.value().listing, folder.value().object,
              std::move(options), call, std::move(done));
}

void BucketStore::remove(const std::string& location) {
  const Place place = locate_object(location);
  try {
    const HttpResponse response = send_and_wait(
        {.method = "DELETE", .url = place.url, .headers = place.server.headers}, place.server.http);
    if (!response.ok() && response.status != 404) throw place.server.explain(response);
  } catch (const Error& error) {
    throw error.within(printable(location));
  }
}

/// A request with no key would act on the bucket itself.
BucketStore::Place BucketStore::locate_object(const std::string& location) const {
  Place place = locate(location);
  if (place.object.key.empty() || place.object.key.ends_with('/')) {
    fail(ErrorKind::invalid_argument, "{}: it is a folder, not an object", printable(location));
  }
  return place;
}

std::shared_ptr<const Server> BucketStore::server_of(const Place& place) const {
  auto server = std::make_shared<Server>(place.server);
  server->hedge = hedge_;
  server->meter = shared_for<LinkMeter>(place.bucket_identity);
  return server;
}

std::unique_ptr<Sink> BucketStore::upload(const std::string& location,
                                          UploadOptions options) const {
  const Place place = locate_object(location);
  options.name = printable(location);
  options.part_bytes = part_bytes_;
  auto protocol = attempt_on(options.name, [&] { return uploading(place, options); }).value();
  return upload_by(std::move(protocol), server_of(place), std::move(options));
}

Error noting_no_credentials(const Error& error, std::string_view cloud) {
  if (error.kind() != ErrorKind::permission_denied) return error;
  return {error.kind(), fmt::format("{}; it was sent without {} credentials", error.what(), cloud)};
}

}  // namespace marquet
