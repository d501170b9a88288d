#include "remote/objects/location.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/url.hpp"

namespace marquet {

ObjectLocation ObjectLocation::parse(std::string_view location) {
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) fail(ErrorKind::invalid_argument, "not the URL of a bucket");
  const auto [bucket, key] = split_once(location.substr(scheme.size() + 3), '/');
  if (bucket.find_first_of(":@?") != std::string_view::npos) {
    fail(ErrorKind::invalid_argument,
         "{} {}:// URL names a bucket, with no port or credentials (those are storage options)",
         scheme.starts_with('g') ? "a" : "an", scheme);
  }
  check_plain_name(bucket, "a bucket");
  return {fmt::format("{}://{}/", location.substr(0, scheme.size()), bucket), std::string(bucket),
          std::string(key)};
}

std::string ObjectLocation::target() const { return '/' + percent_encode(key, "/"); }

void check_plain_name(std::string_view name, std::string_view what) {
  if (name.empty() || percent_encode(name) != name) {
    fail(ErrorKind::invalid_argument, "{} is not the name of {}", quote(name), what);
  }
}

}  // namespace marquet
