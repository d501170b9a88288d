#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "marquet/remote.hpp"
#include "remote/objects/location.hpp"

// The data sets of the Hugging Face Hub. The hub lists a repository, and redirects a download to a
// signed URL on another host, which later reads go to at once and which never sees the token.
namespace marquet {

/// The parts of `hf://datasets/owner/name@revision/path`. The bucket is `owner/name`.
struct HubLocation {
  ObjectLocation object;
  std::string revision;

  static HubLocation parse(std::string_view location);
};

/// Reads and lists `hf://` URLs.
std::shared_ptr<Store> hf_store(const StorageOptions& options);

}  // namespace marquet
