#pragma once

#include <memory>
#include <optional>
#include <string>

#include "remote/http/http.hpp"
#include "remote/http/link_meter.hpp"

namespace marquet {

/// How the objects of one server are asked for.
struct Server {
  HttpOptions http;
  KeyValues headers;
  bool hedge = true;
  std::shared_ptr<LinkMeter> meter;

  /// What a refusal means.
  std::function<Error(const HttpResponse&)> explain = error_of;

  /// The header whose value changes with every write. Empty for an ETag that may not.
  std::string_view version_header;

  /// Whether it can be asked for the last so many bytes.
  bool takes_suffixes = true;

  bool signs_ranges = false;  ///< See `DownloadOptions`.

  /// Whether what it sent stands for a folder, and is no object. May be null.
  bool (*is_folder)(const HttpResponse& success) = nullptr;
};

struct RemoteObject {
  std::string url;  ///< As the server's authorizer takes it.
  std::string name;
  std::string location;  ///< See `StoredSource`.
  std::string identity;

  /// If given, the object is one of many.
  std::optional<std::uint64_t> size;
};

/// An object that is read by HTTP range requests.
std::shared_ptr<Source> object_source(std::shared_ptr<const Server> server, RemoteObject object);

/// Reads `http://` and `https://` URLs.
std::shared_ptr<Store> http_store(const StorageOptions& options);

}  // namespace marquet
