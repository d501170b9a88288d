#pragma once

#include <memory>

#include "marquet/remote.hpp"

// Google Cloud Storage, by its JSON API. A version is an object's generation, which is what a write
// can be conditional on.
namespace marquet {

/// Reads, writes and lists `gs://` and `gcs://` URLs.
std::shared_ptr<Store> gcs_store(const StorageOptions& options);

}  // namespace marquet
