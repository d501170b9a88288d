#include "marquet/rows.hpp"

#include <gmock/gmock.h>

#include "marquet/filter.hpp"
#include "support/errors.hpp"

namespace marquet {
namespace {

using test::error_of;
using testing::HasSubstr;
using enum TypeId;

std::string type_of(std::initializer_list<TypeInference::Seen> values) {
  TypeInference rows;
  for (const auto& seen : values) rows.field("c").add(seen);
  return to_string(rows.schema().fields.at(0).type);
}

TEST(TypeInference, WidensNumbersAndTimesToHoldAll) {
  EXPECT_EQ(type_of({{int8}, {null}}), "int8");
  EXPECT_EQ(type_of({{int8}, {uint64}}), "uint64");
  EXPECT_EQ(type_of({{.kind = int8, .is_negative = true}, {uint64}}), "int64");
  EXPECT_EQ(type_of({{int64}, {float32}}), "float64");
  EXPECT_EQ(type_of({{int64}, {.kind = decimal, .scale = 3}, {decimal}}), "decimal(38, 3)");
  EXPECT_EQ(type_of({{.kind = decimal, .scale = 90}}), "decimal(38, 38)");
  EXPECT_EQ(type_of({{timestamp, TimeUnit::nano}, {timestamp, TimeUnit::micro, true}}),
            "timestamp(ns, UTC)");
  EXPECT_EQ(type_of({{list}}), "list<null>");
}

TEST(TypeInference, NamesTheColumnThatNoTypeHolds) {
  EXPECT_THAT(error_of([] { type_of({{string}, {decimal}, {int64}}); }),
              HasSubstr("column \"c\" holds decimal and string: give a schema"));
  TypeInference rows;
  rows.field("a").add({structure});
  rows.field("a").field("b").add_untyped("Socket");
  EXPECT_THAT(error_of([&] { rows.schema(); }),
              HasSubstr("column \"a.b\" holds values of Socket, which has no type"));
}

TEST(TypeInference, KnownColumnsKeepTheirTypesAndTheirStructsGainFields) {
  TypeInference rows(parse_schema("id int32 not null, stops list<struct<city: string>>"));
  rows.field("new").add({boolean});
  rows.field("id").add({string});
  rows.field("stops").items().field("km").add({float64});
  EXPECT_TRUE(rows.field("id").is_settled());
  EXPECT_EQ(rows.schema(),
            parse_schema("id int32 not null, stops list<struct<city: string, km: float64>>, "
                         "new boolean"));
}

TEST(TimesAsWritten, AreRoundedDownToTheirColumn) {
  Schema schema = parse_schema("ms timestamp(ms), ns timestamp(ns), s timestamp(ms), t time(ms)");
  schema.fields[2].metadata = {{std::string(whole_seconds_key), "true"}};
  const auto meaning = [&](const std::string& column) {
    const Expression where = Column(column) == Timestamp{-1'500'500, TimeUnit::micro};
    const Filter filter(with_times_as_written(where, std::chrono::hours(-2)), schema);
    return to_string(filter.predicate().points().value().at(0));
  };
  EXPECT_EQ(meaning("ms"), "1969-12-31T23:59:58.499");
  EXPECT_THAT(meaning("ns"), HasSubstr("23:59:58.4995"));
  EXPECT_EQ(meaning("s"), "1969-12-31T23:59:58");
  EXPECT_EQ(meaning("t"), "21:59:58.499");
}

}  // namespace
}  // namespace marquet
