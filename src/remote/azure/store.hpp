#pragma once

#include <memory>

#include "marquet/remote.hpp"

// Azure Blob Storage. Data Lake Storage is reached through the same service, whatever its URL says,
// so a folder there shows as an empty blob, which is passed over. A version is an ETag.
namespace marquet {

/// Reads, writes and lists `az://`, `abfs[s]://` and `wasb[s]://` URLs.
std::shared_ptr<Store> azure_store(const StorageOptions& options);

}  // namespace marquet
