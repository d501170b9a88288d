#pragma once

#include <memory>
#include <string>

#include "remote/objects/upload.hpp"

namespace marquet {

struct S3Destination {
  std::string url;    ///< As the server's authorizer takes it.
  KeyValues headers;  ///< For the request that creates the object.
  std::size_t most_parts = 10'000;

  /// Google's store has its own header for a conditional write, and none for one in parts.
  bool on_google = false;
};

/// Leaves out the headers that describe a new object, such as its encryption or storage class. A
/// store takes them on the request that creates the object, and refuses them on others.
KeyValues without_object_settings(const KeyValues& headers);

/// A PUT, or a multipart upload.
std::unique_ptr<UploadProtocol> s3_upload(Server server, S3Destination destination,
                                          UploadOptions options);

}  // namespace marquet
