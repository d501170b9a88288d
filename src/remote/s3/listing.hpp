#pragma once

#include "remote/objects/listing.hpp"

namespace marquet {

/// ListObjectsV2, with URLs as a `Bucket` takes them.
ListingProtocol s3_listing();

}  // namespace marquet
