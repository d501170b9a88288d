#pragma once

#include <string>
#include <string_view>

namespace marquet {

/// The parts of a URL such as `s3://bucket/key`. The key is literal: nothing in it is an escape.
struct ObjectLocation {
  std::string root;  ///< All that goes before a key, as it was spelled, with its last slash.
  std::string bucket;
  std::string key;

  /// For `scheme://bucket/key`. Throws without repeating what may be a secret.
  static ObjectLocation parse(std::string_view location);

  /// `/key`, as a URL has it.
  std::string target() const;
};

/// Throws unless `name` can stand in a URL as it is. `what` is such as `a bucket`.
void check_plain_name(std::string_view name, std::string_view what);

}  // namespace marquet
