#include <gmock/gmock.h>

#include "remote/s3/bucket.hpp"
#include "remote/s3/listing.hpp"
#include "support/errors.hpp"

namespace marquet {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(Buckets, AreInTheHostOnlyWhereACertificateCoversThat) {
  const auto url = [](const AwsSettings& settings, const char* name, const char* region) {
    return Bucket(settings, nullptr, name).base_url(region);
  };
  EXPECT_EQ(url({}, "logs", "eu-west-1"), "https://logs.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(url({}, "a.b.c", "cn-north-1"), "https://s3.cn-north-1.amazonaws.com.cn/a.b.c");
  EXPECT_EQ(url({.s3_endpoint = "http://own:9000"}, "logs", "auto"), "http://own:9000/logs");
  EXPECT_EQ(url({.s3_endpoint = "https://own", .path_style = false}, "logs", "auto"),
            "https://logs.own");
  for (const char* wrong : {"s3://", "s3://key:secret@b/k", "s3://a b/k", "s3://x#/k"}) {
    const std::string error = test::error_of([&] { ObjectLocation::parse(wrong); });
    EXPECT_THAT(error, StartsWith("invalid_argument"));
    EXPECT_THAT(error, Not(HasSubstr("secret")));
  }
}

TEST(Buckets, AreOnGoogleAtEachOfItsEndpoints) {
  const auto on_google = [](const char* endpoint) {
    return Bucket({.s3_endpoint = endpoint}, nullptr, "logs").is_on_google();
  };
  EXPECT_TRUE(on_google("https://storage.googleapis.com"));
  EXPECT_TRUE(on_google("https://storage.me-central2.rep.googleapis.com"));
  EXPECT_TRUE(on_google("https://us-central1-storage.googleapis.com:8443"));
  EXPECT_FALSE(on_google("https://own/storage.googleapis.com"));
  EXPECT_FALSE(on_google(""));
}

TEST(ListingPages, DecodeKeysAndAreNeverSilentlyShort) {
  const std::string start =
      "<ListBucketResult><EncodingType>url</EncodingType>"
      "<Contents><Key>a+b%2Bc</Key><Size>7</Size></Contents>";
  const auto parse = [](const std::string& xml) {
    return s3_listing().parse({.status = 200, .body = Buffer::from_string(xml)});
  };
  const ListingPage page = parse(start + "</ListBucketResult>");
  ASSERT_EQ(page.objects.size(), 1);
  EXPECT_EQ(page.objects[0].location, "a b+c");
  for (const std::string& wrong :
       {start, start + "<IsTruncated>true</IsTruncated></ListBucketResult>", std::string("<a/>")}) {
    EXPECT_THAT(test::error_of([&] { parse(wrong); }), StartsWith("io"));
  }
}

}  // namespace
}  // namespace marquet
