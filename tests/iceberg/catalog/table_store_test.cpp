#include "iceberg/catalog/table_store.hpp"

#include <gmock/gmock.h>

namespace marquet::iceberg {
namespace {

TEST(StorageProperties, PutTheBucketInTheHostWhereThatCanWork) {
  const auto path_style = [](const char* endpoint, const char* asked) {
    return with_store_properties({}, {{"s3.endpoint", endpoint}, {"s3.path-style-access", asked}})
        .path_style;
  };
  EXPECT_EQ(path_style("https://oss.example", "false"), false);
  EXPECT_EQ(path_style("https://oss.example", "true"), true);
  EXPECT_EQ(path_style("http://10.0.0.1:9000", "false"), std::nullopt);
  EXPECT_EQ(path_style("", "false"), std::nullopt);
}

TEST(StorageProperties, NameTheBlobHostWhereACatalogNamesTheDataLakeOne) {
  const Properties vended = {{"adls.connection-string.a", "https://a.dfs.core.windows.net"}};
  EXPECT_EQ(with_store_properties({}, vended).azure.endpoint, "https://a.blob.core.windows.net");
}

TEST(StorageProperties, YieldToTheCallersOwnCredentials) {
  const Properties vended = {{"adls.sas-token.a.dfs.core.windows.net", "sig=theirs"},
                             {"adls.account-host", "a.dfs.core.windows.net"},
                             {"gcs.oauth2.token", "theirs"}};
  const StorageOptions taken = with_store_properties({}, vended);
  EXPECT_EQ(taken.azure.sas_tokens.at("a"), "sig=theirs");
  EXPECT_EQ(taken.azure.account, "a");
  EXPECT_EQ(taken.azure.endpoint, "a.blob.core.windows.net");
  EXPECT_EQ(taken.gcs.token, "theirs");

  const StorageOptions own = with_store_properties(
      {.azure = {.account = "b", .token = "mine"}, .gcs = {.credentials_file = "mine"}}, vended);
  EXPECT_TRUE(own.azure.sas_tokens.empty());
  EXPECT_EQ(own.azure.endpoint, "");
  EXPECT_EQ(own.gcs.token, "");
}

}  // namespace
}  // namespace marquet::iceberg
