#include "remote/aws/hosts.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "remote/aws/settings.hpp"

namespace marquet {
namespace {

// The URLs are those of botocore's rules.
TEST(AwsHosts, FollowThePartitionAndTheVariant) {
  EXPECT_EQ(AwsHosts().url_of("s3", "eusc-de-east-1"), "https://s3.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(AwsHosts().url_of("sts", "us-iso-east-1"), "https://sts.us-iso-east-1.c2s.ic.gov");
  EXPECT_EQ(AwsHosts().url_of("s3", "us-isob-east-1"), "https://s3.us-isob-east-1.sc2s.sgov.gov");
  const AwsHosts fips{.fips = true};
  EXPECT_EQ(fips.url_of("s3", "us-gov-west-1"), "https://s3-fips.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(fips.url_of("sts", "us-gov-west-1"), "https://sts.us-gov-west-1.amazonaws.com");
  const AwsHosts both{.fips = true, .dual_stack = true};
  EXPECT_EQ(both.url_of("s3", "us-east-2"), "https://s3-fips.dualstack.us-east-2.amazonaws.com");
  EXPECT_EQ(both.url_of("portal.sso", "us-east-2"), "https://portal.sso-fips.us-east-2.api.aws");
}

TEST(AwsHosts, AreChosenByTheEnvironment) {
  const KeyValues variables = {{"AWS_ENDPOINT_URL_S3", "http://own.example"},
                               {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true"},
                               {"AWS_USE_FIPS_ENDPOINT", "True"},
                               {"AWS_USE_DUALSTACK_ENDPOINT", "true"}};
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  const AwsSettings found = AwsSettings::resolve({.anonymous = true});
  const AwsSettings given = AwsSettings::resolve({.endpoint = "given.example", .anonymous = true});
  for (const auto& variable : variables) ::unsetenv(variable.first.c_str());
  EXPECT_EQ(found.s3_endpoint, "");
  EXPECT_TRUE(found.hosts.fips && found.hosts.dual_stack);
  EXPECT_EQ(given.s3_endpoint, "https://given.example");
}

}  // namespace
}  // namespace marquet
