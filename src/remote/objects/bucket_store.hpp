#pragma once

#include <memory>
#include <string>

#include "remote/objects/listing.hpp"
#include "remote/objects/location.hpp"
#include "remote/objects/upload.hpp"

namespace marquet {

/// A store of objects by key, over HTTP. Reading, listing, uploading and removing work alike on all
/// of them, so each kind says only where a location is and how requests are spelled there.
class BucketStore : public Store {
 public:
  std::shared_ptr<Source> open(const std::string& location,
                               std::optional<std::uint64_t> size) final;
  std::unique_ptr<Sink> create(const std::string& location, CreateOptions options) final;
  std::unique_ptr<Sink> replace(const std::string& location, const std::string& version) final;
  void list(const std::string& location, ListOptions options, const Call& call,
            Callback<FoundObjects> done) final;
  void list_versions(const std::string& location, ListOptions options, const Call& call,
                     Callback<FoundVersions> done) final;
  void remove(const std::string& location) override;

 protected:
  /// Where a location leads.
  struct Place {
    ObjectLocation object;

    /// Differs between buckets, and between stores with a bucket of the same name.
    std::string bucket_identity;

    // These are as the server's authorizer takes them.
    std::string url;
    std::string download_url;  ///< Empty if it is `url`.
    KeyValues download_headers;

    /// All but its `hedge` and `meter`. Its headers are those that any request may carry.
    Server server;
    ListingProtocol listing;
  };

  explicit BucketStore(const StorageOptions& options)
      : hedge_(options.hedge), part_bytes_(options.part_bytes) {}

 private:
  /// Throws for a location that is not of this store. Makes no request.
  virtual Place locate(const std::string& location) const = 0;

  virtual std::unique_ptr<UploadProtocol> uploading(const Place& place,
                                                    const UploadOptions& options) const = 0;

  Place locate_object(const std::string& location) const;
  std::shared_ptr<const Server> server_of(const Place& place) const;
  std::unique_ptr<Sink> upload(const std::string& location, UploadOptions options) const;

  const bool hedge_;
  const std::uint64_t part_bytes_;
};

/// Adds to a denial that the request had no credentials of `cloud`.
Error noting_no_credentials(const Error& error, std::string_view cloud);

}  // namespace marquet
