#pragma once

#include <memory>
#include <string>

#include "remote/objects/upload.hpp"

namespace marquet {

/// Leaves out the headers that describe a new blob, such as its tier or metadata.
KeyValues without_blob_settings(KeyValues headers);

/// A block blob, put whole or block by block. `headers` go on the request that creates it.
std::unique_ptr<UploadProtocol> azure_upload(Server server, std::string url, KeyValues headers,
                                             UploadOptions options);

}  // namespace marquet
