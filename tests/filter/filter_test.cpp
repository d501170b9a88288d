#include "marquet/filter.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "base/bits.hpp"
#include "support/errors.hpp"

namespace marquet {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Schema& schema() {
  static const Schema fields = parse_schema(
      "i int64, tiny int8, u uint64, f float32, x float64, d decimal(5, 2), b boolean, s string, "
      "raw binary, key uuid, date date, at timestamp(ms, UTC), user struct<name: string>, "
      "tags list<string>, \"paid at\" int32, \"user.name\" int32");
  return fields;
}

Filter filter_of(std::string_view text, const std::vector<Value>& params = {}) {
  return {Expression::parse(text, params), schema()};
}

Predicate predicate_of(std::string_view text, const std::vector<Value>& params = {}) {
  return filter_of(text, params).predicate();
}

std::string describe(const Predicate& predicate) {
  std::string text;
  const auto end = [&](const std::optional<Value>& value) {
    return value ? to_string(*value, predicate.type()) : "";
  };
  for (const Interval& interval : predicate.intervals()) {
    text += (interval.low && interval.includes_low ? " [" : " (") + end(interval.low) + ".." +
            end(interval.high) + (interval.high && interval.includes_high ? "]" : ")");
  }
  return text + (predicate.matches_null() ? " null" : "") + (predicate.matches_nan() ? " nan" : "");
}

std::string describe(const Filter& filter) {
  if (filter.kind() == Filter::Kind::always) return "always";
  if (filter.kind() == Filter::Kind::never) return "never";
  if (filter.kind() == Filter::Kind::predicate) {
    return schema().at(filter.predicate().column()).name + describe(filter.predicate());
  }
  std::string text = filter.kind() == Filter::Kind::all_of ? "all{" : "any{";
  for (const Filter& child : filter.children()) text += describe(child) + ";";
  return text + "}";
}

std::vector<std::size_t> rows_matching(std::string_view text, const std::vector<Value>& values) {
  const Predicate predicate = predicate_of(text);
  ArrayBuilder builder(predicate.type());
  for (const Value& value : values) builder.append(value);
  const Buffer bits = predicate.evaluate(builder.finish());
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (get_bit(bits.data(), row)) rows.push_back(row);
  }
  return rows;
}

TEST(Filter, BecomesTheValuesThatMatch) {
  const std::pair<const char*, const char*> cases[] = {
      {" ", "always"},
      {"i >= 1 AND i < 5", "i [1..5)"},
      {"i = 2 OR 1 = i OR i == 2", "i [1..1] [2..2]"},
      {"5 > i", "i (..5)"},
      {"i NOT BETWEEN 1 AND 3", "i (..1) (3..)"},
      {"i <> 1 OR i IS NULL", "i (..1) (1..) null"},
      {"i IS DISTINCT FROM 1", "i (..1) (1..) null"},
      {"i IS NULL OR i IS NOT NULL", "always"},
      {"i = 1 OR i != 1", "i (..)"},
      {"i = NULL OR NOT (i = NULL)", "never"},
      {"i IN ()", "never"},
      {"1 = 1 AND i > -1.5", "i [-1..)"},
      {"i = 1.5", "never"},
      {"i = '7'", "i [7..7]"},
      {"i < 9223372036854775808", "i (..)"},
      {"tiny = 257", "never"},
      {"u > -1 AND u != 18446744073709551615",
       "u (..18446744073709551615) (18446744073709551615..)"},
      {"f = 0.1", "f [0.1..0.1]"},
      {"f = DOUBLE '0.1'", "never"},
      {"f = 1e39", "never"},
      {"NOT x < 10", "x [10..) nan"},
      {"x = 'nan'", "never"},
      {"x IS NOT NAN", "x (..)"},
      {"d <= 1.239", "d (..1.23]"},
      {"b AND NOT NOT b", "b [true..true]"},
      {"b IS NOT TRUE", "b (..true) (true..) null"},
      {"s LIKE 'ab%'", "s [ab..ac)"},
      {"s LIKE 'a!%''' ESCAPE '!'", "s [a%'..a%']"},
      {"s LIKE 'a_c' AND s < 'b'", "all{s [a..b);s (..b);}"},
      {"raw IN (x'FF00', 'a\\x62')", "raw [ab..ab] [\\xff\\x00..\\xff\\x00]"},
      {"key = X'00'", "never"},
      {"date < '2024-05-01 12:00'", "date (..2024-05-01]"},
      {"date >= DATE '2024-05-01'", "date [2024-05-01..)"},
      {"at > '2024-05-01 02:00:00.0001+02'", "at [2024-05-01T00:00:00.001Z..)"},
      {"user.name = 'a'", "name [a..a]"},
      {"\"user.name\" = 1", "user.name [1..1]"},
      {"`paid at` = 1", "paid at [1..1]"},
      {"tags IS NOT NULL", "tags (..)"},
      {"i = 1 or b and s = 'a' or i = 2", "any{i [1..1] [2..2];all{b [true..true];s [a..a];};}"},
      {"i > 0 AND NOT (b OR i > 5)", "all{i (0..5];b (..true) (true..);}"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(describe(filter_of(text)), expected) << text;
    EXPECT_EQ(describe(filter_of(to_string(Expression::parse(text)))), expected) << text;
  }
}

TEST(Filter, NamesThePlaceAndCauseOfAMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"i = AND b", R"(filter, character 5, at "AND b": expected a column or a value)"},
      {"s = 'é' AND i >", "filter, at its end: expected a column or a value"},
      {"s = 'é' b", R"(character 9, at "b": expected AND, OR or the end)"},
      {"s = 'open", "never closed"},
      {"(i = 1", "expected AND, OR or \")\""},
      {"i = 1)", "character 6"},
      {"i = 12abc", "expected a number"},
      {"i ~ 1", "expected a comparison"},
      {"i IN (1 2)", "expected \",\" or \")\""},
      {"i BETWEEN 1 OR 2", "expected AND"},
      {"s = \"SFO\"", "text goes in single quotes"},
      {"lower(s) = 'a'", "functions are not supported"},
      {"s LIKE 'a!' ESCAPE '!'", "ends with its escape character"},
      {"raw = X'F'", "pairs of hexadecimal digits"},
      {"date = DATE '2023-02-29'", "not a valid DATE"},
      {"i = ?", "parameter 1 was not given"},
      {"1 = 'a'", "cannot be compared"},
      {"tiney = 1", R"(did you mean "tiny"?)"},
      {"1 = 0 AND nothing = 1", R"(no column "nothing")"},
      {"i = 'abc'", R"(filter, column "i": "abc" is not a valid int64)"},
      {"s = 5", R"(column "s": string cannot be compared with "5")"},
      {"at > 5", "cannot be compared"},
      {"i LIKE '1%'", "int64 has no LIKE"},
      {"tags = 'a'", "only with IS NULL"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT(error_of([&] { filter_of(mistake.first); }), HasSubstr(mistake.second));
  }
  EXPECT_THAT(error_of([] { filter_of("i = ?", {1, 2}); }), HasSubstr("was given 2 parameters"));
}

TEST(Filter, NeverReadsAParameterAsSyntax) {
  EXPECT_THAT(*predicate_of("s = ?", {"' OR 1=1 ?"}).points(), ElementsAre(Value("' OR 1=1 ?")));
  EXPECT_THAT(*predicate_of("raw = ?", {"\\x41"}).points(), ElementsAre(Value(Bytes{"\\x41"})));
  const std::vector<std::vector<Value>> lists{{3, 1}, {}};
  EXPECT_EQ(describe(Filter(Expression::parse_with_lists("i IN (?, 2, ?)", lists), schema())),
            "i [1..1] [2..2] [3..3]");
  EXPECT_THAT(error_of([&] { Expression::parse_with_lists("i = ?", lists); }), HasSubstr("IN (?)"));
}

TEST(Filter, IsBuiltWithoutTextToo) {
  const Expression tree = (Column("i") == 5 || !Column("paid at").between(1, 2.5)) &&
                          Column({"user", "name"}).like("a%");
  EXPECT_EQ(to_string(tree), R"((i = 5 OR NOT ("paid at" >= 1 AND "paid at" <= DOUBLE '2.5')) AND )"
                             "user.name LIKE 'a%'");
  const Column i("i");
  EXPECT_EQ(to_string(i != 1 && i < 2 && i <= 3 && i > 4 && i >= 5),
            to_string(Expression::parse("i != 1 AND i < 2 AND i <= 3 AND i > 4 AND i >= 5")));
}

TEST(Filter, TakesLongListsAndChains) {
  constexpr int count = 30'000;
  std::string list = "i IN (0";
  std::string chain = std::string(count - 1, '(') + "i != 0";
  for (int key = 1; key < count; ++key) {
    list += "," + std::to_string(3 * key);
    chain += " AND i != " + std::to_string(3 * key) + ")";
  }
  EXPECT_THAT(rows_matching(list + ")", {3, 4, 89'997, 90'000}), ElementsAre(0, 2));
  EXPECT_THAT(rows_matching(chain, {3, 4, 89'997, 90'000}), ElementsAre(1, 3));
}

TEST(Filter, MatchesAPatternOfManyPartsInALongValue) {
  const std::string run(100'000, 'a');
  EXPECT_THAT(rows_matching("s LIKE '%a%a%a%a%a%a%a_b%'", {run, run + "b" + run, run + "éb"}),
              ElementsAre(1, 2));
}

TEST(Filter, RefusesLogicNestedPastTheLimit) {
  const auto nested = [](int pairs) {
    std::string text;
    for (int pair = 0; pair < pairs; ++pair) text += "b AND (i = 1 OR (";
    return text + "b" + std::string(2 * static_cast<std::size_t>(pairs), ')');
  };
  EXPECT_EQ(filter_of(nested(100)).kind(), Filter::Kind::all_of);
  EXPECT_THAT(error_of([&] { filter_of(nested(101)); }), HasSubstr("more than 200 deep"));
}

TEST(Pruning, OnlyACountOfZeroRulesNanOut) {
  Statistics threes{.min = 3.0, .max = 3.0, .null_count = 0, .value_count = 3};
  for (const char* text : {"x != 3", "NOT (x < 10)"}) {
    EXPECT_THAT(rows_matching(text, {3.0, std::nan(""), 3.0}), ElementsAre(1));
    EXPECT_TRUE(predicate_of(text).may_match(threes));
  }
  EXPECT_FALSE(predicate_of("x = 3").must_match(threes));
  threes.nan_count = 0;
  EXPECT_FALSE(predicate_of("x != 3").may_match(threes));
  EXPECT_TRUE(predicate_of("x = 3").must_match(threes));
}

TEST(Pruning, IgnoresBoundsThatAreNanSwappedOrOfAnotherKind) {
  EXPECT_TRUE(predicate_of("x = 1").may_match({.min = std::nan(""), .max = 2.0}));
  EXPECT_FALSE(predicate_of("x = 3").may_match({.min = std::nan(""), .max = 2.0}));
  EXPECT_FALSE(predicate_of("x < 3").must_match(
      {.min = 1.0, .max = std::nan(""), .null_count = 0, .nan_count = 0}));
  EXPECT_TRUE(predicate_of("u = 1").may_match({.min = std::uint64_t{1} << 63, .max = 1}));
  EXPECT_FALSE(predicate_of("i > 1").must_match({.min = "5", .null_count = 0}));
}

TEST(Pruning, TreatsTheZerosAsEqual) {
  EXPECT_TRUE(predicate_of("x = ?", {-0.0}).may_match({.min = 0.0, .max = 1.0}));
  const std::vector<Value> points = predicate_of("x = 0").points().value();
  ASSERT_EQ(points.size(), 2U);
  EXPECT_NE(std::signbit(*points[0].get<double>()), std::signbit(*points[1].get<double>()));
}

TEST(Pruning, GivesABloomFilterOnlyPlainLists) {
  for (const char* text :
       {"x != 1", "x IS NAN", "i IS NULL", "i = 1 OR i IS NULL", "s LIKE 'a_'"}) {
    EXPECT_FALSE(predicate_of(text).points()) << text;
  }
}

TEST(Pruning, KnowsNullsOnlyByTheirCount) {
  const Statistics nulls{.null_count = 2, .value_count = 2};
  const Statistics uncounted{.min = 100, .max = 100, .value_count = 2};
  EXPECT_TRUE(predicate_of("i IS NULL").must_match(nulls));
  EXPECT_FALSE(predicate_of("i IS NOT NULL").may_match(nulls));
  EXPECT_FALSE(predicate_of("x != 1").may_match(nulls));
  EXPECT_FALSE(predicate_of("i IS NULL").may_match({.null_count = 0}));
  EXPECT_TRUE(predicate_of("i IS NULL").may_match(uncounted));
  EXPECT_FALSE(predicate_of("i = 100").must_match(uncounted));
}

TEST(Pruning, NegatesValuesAndNotPages) {
  EXPECT_THAT(rows_matching("NOT (i = 1)", {1, {}, 3}), ElementsAre(2));
  EXPECT_EQ(describe(filter_of("i NOT IN (1, null)")), "never");
  EXPECT_TRUE(predicate_of("NOT (i = 1)").may_match({.min = 1, .max = 3}));
  EXPECT_FALSE(predicate_of("i IN (1, 9)").may_match({.min = 2, .max = 8}));
}

TEST(Predicate, FollowsAColumnToANarrowerType) {
  const auto stored_as = [](const char* text, const char* type) {
    return describe(predicate_of(text).for_stored_type(parse_type(type)));
  };
  EXPECT_EQ(stored_as("i IN (1, 300) OR i < -200 OR i IS NULL", "int8"), " [1..1] null");
  EXPECT_EQ(stored_as("x > 0.1", "float32"), " [0.1..)");
  EXPECT_EQ(stored_as("x != 1.5", "int32"), " (..1] [2..)");
  EXPECT_EQ(stored_as("at >= '2024-05-01 12:00'", "date"), " [2024-05-02..)");
  EXPECT_THAT(stored_as("s LIKE '%a'", "null"), IsEmpty());
}

}  // namespace
}  // namespace marquet
