#include "remote/azure/settings.hpp"

#include <gmock/gmock.h>

#include "remote/stores.hpp"
#include "support/errors.hpp"

// None of these makes a request.
namespace marquet {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

AzureAccount account_for(const char* location, StorageOptions::Azure azure) {
  return AzureSettings({.azure = std::move(azure)}).account_for(AzureLocation::parse(location));
}

TEST(AzureLocations, LeadToTheBlobServiceOfTheirCloud) {
  EXPECT_EQ(account_for("az://c/k", {.account = "one"}).endpoint,
            "https://one.blob.core.windows.net");
  EXPECT_EQ(account_for("abfss://c@two.dfs.core.chinacloudapi.cn/k", {.account = "one"}).endpoint,
            "https://two.blob.core.chinacloudapi.cn");
}

TEST(AzureLocations, NameNoHostButAzuresAndNoSecret) {
  for (const char* wrong : {"az://", "az://c:secret@a/k", "az://c?sig=secret", "az://c@/k",
                            "abfss://c@a.dfs.example.com/k", "abfss://c@a#.dfs.core.windows.net/k",
                            "abfss://c@a.dfs.core.windows.net.example.com/k"}) {
    const std::string error = test::error_of([&] { AzureLocation::parse(wrong); });
    EXPECT_THAT(error, StartsWith("invalid_argument")) << wrong;
    EXPECT_THAT(error, Not(HasSubstr("secret")));
  }
}

TEST(AzureLocations, AreSpelledOneWayForEachAccount) {
  EXPECT_EQ(usual_spelling("abfss://c@a.dfs.core.windows.net/x@y"), "az://c@a/x@y");
  EXPECT_EQ(usual_spelling("WASBS://c@A.blob.core.windows.net"), "az://c@a");
  EXPECT_EQ(without_account("az://c@a/x@y"), "az://c/x@y");
  EXPECT_EQ(without_account("az://c/x@y"), "az://c/x@y");
}

TEST(AzureSettings, GiveAnAccountsSecretsAndEndpointToNoOther) {
  const StorageOptions::Azure own{.account = "one",
                                  .endpoint = "https://own.example",
                                  .account_key = "a2V5",
                                  .sas_tokens = {{"", "sig=1"}, {"three", "sig=3"}}};
  EXPECT_EQ(account_for("az://c@one/k", own).key, "key");
  const AzureAccount other = account_for("az://c@two/k", own);
  EXPECT_EQ(other.endpoint, "https://two.blob.core.windows.net");
  EXPECT_EQ(other.key + other.sas_token, "");
  EXPECT_EQ(account_for("az://c@three/k", own).sas_token, "sig=3");
}

TEST(ConnectionStrings, GiveTheAccountAndItsEndpoint) {
  const auto keyed = parse_connection_string(
      "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=a2V5==;EndpointSuffix=x.cn;");
  EXPECT_EQ(keyed.endpoint, "https://a.blob.x.cn");
  EXPECT_EQ(keyed.account_key, "a2V5==");
  const auto shared = parse_connection_string(
      "BlobEndpoint=https://b.blob.core.windows.net/;SharedAccessSignature=sv=1&sig=2");
  EXPECT_EQ(shared.account, "b");
  EXPECT_EQ(shared.sas_tokens.at(""), "sv=1&sig=2");
}

}  // namespace
}  // namespace marquet
