#include "remote/aws/hosts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "remote/http/url.hpp"

namespace marquet {
namespace {

struct AwsPartition {
  std::string_view region_start;
  std::string_view name;
  std::string_view domain;
  std::string_view dual_stack_domain;
};

constexpr AwsPartition aws_partitions[] = {
    {"cn-", "aws-cn", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    {"eusc-", "aws-eusc", "amazonaws.eu", "api.amazonwebservices.eu"},
    {"us-gov-", "aws-us-gov", "amazonaws.com", "api.aws"},
    {"us-iso-", "aws-iso", "c2s.ic.gov", "api.aws.ic.gov"},
    {"us-isob-", "aws-iso-b", "sc2s.sgov.gov", "api.aws.scloud"},
    {"eu-isoe-", "aws-iso-e", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    {"us-isof-", "aws-iso-f", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    {"", "aws", "amazonaws.com", "api.aws"},
};

const AwsPartition& partition_with(std::string_view region) {
  return *std::ranges::find_if(aws_partitions, [&](const AwsPartition& partition) {
    return region.starts_with(partition.region_start);
  });
}

}  // namespace

bool is_region_name(std::string_view text) {
  return !text.empty() && text.size() < 64 && percent_encode(text) == text &&
         text.find('.') == std::string_view::npos;
}

std::string aws_partition(std::string_view region) {
  return std::string(partition_with(region).name);
}

std::string AwsHosts::url_of(std::string_view service, std::string_view region) const {
  const AwsPartition& partition = partition_with(region);
  const bool is_s3 = service == "s3";
  // GovCloud's plain hosts meet FIPS already, and only S3 has others too.
  const bool is_plain = partition.name == "aws-us-gov" && !is_s3 && !dual_stack;
  return fmt::format("https://{}{}{}.{}.{}", service, fips && !is_plain ? "-fips" : "",
                     dual_stack && is_s3 ? ".dualstack" : "", region,
                     dual_stack && !is_s3 ? partition.dual_stack_domain : partition.domain);
}

}  // namespace marquet
