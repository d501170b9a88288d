#pragma once

#include <string>
#include <string_view>

namespace marquet {

/// One of the checksums that S3 keeps with an object.
struct ChecksumKind {
  std::string_view name;                     ///< Such as `CRC32C`.
  std::string (*of)(std::string_view data);  ///< Gives the raw bytes.

  /// In any letter case. Throws for an unknown name.
  static const ChecksumKind& named(std::string_view name);
};

}  // namespace marquet
