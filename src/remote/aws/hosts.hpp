#pragma once

#include <string>
#include <string_view>

namespace marquet {

/// Whether it is safe as part of a host's name and of a signature's scope.
bool is_region_name(std::string_view text);

/// The group of regions, such as `aws-cn`, within which a bucket's name is unique.
std::string aws_partition(std::string_view region);

/// Which of AWS's own hosts are to be used.
struct AwsHosts {
  bool fips = false;
  bool dual_stack = false;

  /// `service` is how its hosts' names start, such as `s3` or `portal.sso`.
  std::string url_of(std::string_view service, std::string_view region) const;
};

}  // namespace marquet
