#include <gmock/gmock.h>

#include <thread>

#include "iceberg/catalog/rest_session.hpp"
#include "marquet/iceberg/table.hpp"
#include "support/errors.hpp"
#include "support/loopback_server.hpp"
#include "support/scratch.hpp"
#include "table/json.hpp"

namespace marquet::iceberg {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// A REST catalog of one table, which wants a token from its OAuth2 endpoint.
class RestCatalogs : public testing::Test {
 protected:
  test::Reply answer(const test::Request& request) {
    if (request.path.ends_with("/tokens")) {
      return {test::http_reply(200, dump_json({{"access_token", std::to_string(++tokens)}}))};
    }
    if (request.header("Authorization") != "Bearer " + std::to_string(tokens))
      return {test::http_reply(401, "")};
    if (request.path == "/v1/config") return {test::http_reply(200, "{}")};
    if (request.method == "POST") {
      const Json body = parse_json(request.body);
      const TableUpdate update{dump_json(body["requirements"]), dump_json(body["updates"])};
      Result<TableMetadata> next = attempt([&] { return metadata.updated(update, "m"); });
      if (!next.ok()) return {test::http_reply(409, "")};
      metadata = next.value();
      if (std::exchange(loses_reply, false)) return {test::http_reply(502, "")};
    }
    return {test::http_reply(200, dump_json({{"metadata", parse_json(metadata.json)}}))};
  }

  Table load() { return Table::load(catalog, name); }

  Snapshot append(Table& table) const {
    return table.append(*read_batches(schema, {{1, {repeat(1, schema.fields[0].type, 1)}}}));
  }

  const test::Scratch folder;
  const Schema schema = parse_schema("id int64");
  const TableName name = TableName::parse("db.t");
  TableMetadata metadata = TableMetadata::create({.schema = TableSchema::from(schema),
                                                  .properties = {{"commit.retry.max-wait-ms", "5"}},
                                                  .location = folder.path()});
  int tokens = 0;
  bool loses_reply = false;
  test::LoopbackServer server{[this](const test::Request& request) { return answer(request); }};
  const std::shared_ptr<Catalog> catalog =
      open_catalog(server.endpoint(), {.properties = {{"credential", "me:secret"}}});
};

TEST_F(RestCatalogs, TakeEveryCommitOfThreadsThatShareAHandle) {
  Table table = load();
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = 0; round < 3; ++round) append(table);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(table.read().count(), 9);
}

TEST_F(RestCatalogs, RenewARefusedTokenAndFindACommitWhoseReplyWasLost) {
  Table table = load();
  if (const auto paused = server.pause()) std::tie(tokens, loses_reply) = std::pair(5, true);
  append(table);
  EXPECT_EQ(load().read().count(), 1);
  const auto paused = server.pause();
  EXPECT_EQ(tokens, 6);
}

TEST_F(RestCatalogs, AreFollowedWhenTheyGoBackToAnEarlierVersion) {
  Table table = load();
  append(table);
  const TableMetadata earlier = *table.version().metadata;
  append(table);
  if (const auto paused = server.pause()) metadata = earlier;
  table.refresh();
  EXPECT_EQ(table.read().count(), 1);
}

TEST(CatalogUrl, IsTheOneThatTheServerAnnouncesUnlessThatLeavesTls) {
  EXPECT_EQ(catalog_url("https://a/main", {}), "https://a/main");
  EXPECT_EQ(catalog_url("https://a/main", {{"uri", "https://b/"}}), "https://b");
  EXPECT_EQ(catalog_url("http://a/main", {{"uri", "http://a/"}}), "http://a");
  EXPECT_EQ(catalog_url("https://a/main", {{"uri", "HTTP://a/"}}), "https://a/main");
  EXPECT_THAT(test::error_of([] { catalog_url("https://a", {{"uri", "https://me:hush@b"}}); }),
              testing::AllOf(StartsWith("corrupt: https://a: the uri in its configuration"),
                             testing::Not(HasSubstr("hush"))));
}

TEST_F(RestCatalogs, AndSqliteTakeAnyUpdateWhoseRequirementsHold) {
  const auto sqlite = open_catalog("sqlite:///" + folder / "catalog.db");
  Table::create(sqlite, name, schema, {.location = folder / "other"});
  for (const std::shared_ptr<Catalog>& each : {catalog, sqlite}) {
    Table table = Table::load(each, name);
    const std::string id = std::to_string(append(table).id);
    const TableUpdate tag{
        R"([{"type": "assert-ref-snapshot-id", "ref": "v1", "snapshot-id": null}])",
        R"([{"action": "set-snapshot-ref", "ref-name": "v1", "type": "tag", "snapshot-id": )" + id +
            "}]"};
    const TableVersion tagged = each->update(name, table.version(), tag);
    EXPECT_EQ(std::to_string(each->load(name).metadata->refs.at("v1")), id);
    EXPECT_THAT(test::error_of([&] { each->update(name, tagged, tag); }), StartsWith("conflict"));
  }
  EXPECT_THAT(test::error_of([&] {
                sqlite->update(name, sqlite->load(name), {.updates = R"([{"action": "x"}])"});
              }),
              HasSubstr("the update \"x\" is not supported"));
}

}  // namespace
}  // namespace marquet::iceberg
