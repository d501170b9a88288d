#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/http/object_source.hpp"
#include "remote/objects/location.hpp"

namespace marquet {

/// What one page of a listing is to hold.
struct PageQuery {
  std::string prefix;
  bool recursive = true;

  /// The page starts with the key after this one, or with this one. Only where there is no `token`.
  std::string after;
  std::string token;  ///< From the page before.
};

struct ListingPage {
  std::vector<ObjectVersion> objects;  ///< Each `location` is a bare key.
  std::string next_token;              ///< Empty on the last page.
};

/// How one kind of store lists.
struct ListingProtocol {
  /// As the server's authorizer takes it.
  std::function<std::string(const PageQuery&)> url_of;

  /// Throws unless it is a whole page.
  ListingPage (*parse)(const HttpResponse& success) = nullptr;

  /// Whether it takes `PageQuery::after`, and lists in the order of the keys' bytes.
  bool starts_anywhere = false;

  /// Whether a refusal means only that there is no such folder. May be null.
  bool (*is_empty)(const HttpResponse& refusal) = nullptr;
};

/// As `Store::list_versions`.
void list_bucket(std::shared_ptr<const Server> server, ListingProtocol protocol,
                 const ObjectLocation& folder, ListOptions options, const Call& call,
                 Callback<FoundVersions> done);

/// An object's size, as a listing gives it. Throws if it is no number.
std::uint64_t listed_size(std::string_view text, std::string_view key);

/// A time of RFC 3339.
std::optional<std::chrono::system_clock::time_point> parse_instant(std::string_view text);

}  // namespace marquet
