#pragma once

#include <memory>

#include "marquet/remote.hpp"

namespace marquet {

/// Reads `http://` and `https://` URLs.
std::shared_ptr<Store> http_store(const StorageOptions& options);

/// Reads, writes and lists `s3://` and `s3a://` URLs.
std::shared_ptr<Store> s3_store(const StorageOptions& options);

}  // namespace marquet
