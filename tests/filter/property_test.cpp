// Random filters on random columns, judged by an interpreter that takes a row at a time and knows
// nothing of intervals.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "base/bits.hpp"
#include "marquet/filter.hpp"

namespace marquet {
namespace {

using Truth = std::optional<bool>;
using Row = std::vector<Value>;

struct Condition {
  std::string text;
  std::function<Truth(const Row&)> judge;
};

/// A column's values, and the literals that it is compared with: its values and more.
struct Domain {
  Field field;
  std::vector<Value> values;
  std::vector<Value> literals;
};

std::vector<Value> parse_all(const std::string& texts, const DataType& type) {
  std::vector<Value> values;
  for (std::size_t at = 0, end = 0; at <= texts.size(); at = end + 1) {
    end = std::min(texts.find(' ', at), texts.size());
    values.push_back(parse_value(texts.substr(at, end - at), type));
  }
  return values;
}

Domain domain(const DataType& type, const std::string& values,
              const std::vector<Value>& more = {}) {
  Domain made{{"", type}, parse_all(values, type), more};
  made.values.emplace_back();
  made.literals.insert(made.literals.end(), made.values.begin(), made.values.end());
  return made;
}

std::string series(int count, const std::string& prefix = "") {
  std::string text;
  for (int index = 0; index < count; ++index) text += " " + prefix + std::to_string(index * 3 / 2);
  return text;
}

std::vector<Domain> domains() {
  const std::vector<Value> numbers{-1e30, -129, -0.5, 0.1, 127.5, 256, 0x1p63, 1e30, std::nan("")};
  const std::vector<Value> floats{-1e300, -1e-300, 1e-300, 0.1, 65505.0, 1e300};
  const std::string special = "-inf -1.5 -0 0 0.1 1 65504 inf nan -nan";
  const std::vector<Value> instants{Timestamp{-1, TimeUnit::nano}, Timestamp{1}, Date{1},
                                    Date{2'000'000'000}};
  const std::string big = "99999999999999999999999999999999999999";
  return {
      domain({TypeId::boolean}, "true false"),
      domain({TypeId::int8}, "-128 -1 127" + series(80), numbers),
      domain({TypeId::uint8}, "127 128 255" + series(4), numbers),
      domain({TypeId::int16}, "-32768 32767" + series(90, "-"), numbers),
      domain({TypeId::uint32}, "2147483647 2147483648 4294967295" + series(90), numbers),
      domain({TypeId::int64}, "-9223372036854775808 9223372036854775807" + series(90), numbers),
      domain({TypeId::uint64}, "0 1 9223372036854775808 18446744073709551615", numbers),
      domain({TypeId::float16}, special, floats),
      domain({TypeId::float32}, special + series(90, "-"), floats),
      domain({TypeId::float64}, special + series(90), floats),
      domain(DataType::decimal(38, 0), big + " -1 -" + big + series(20), numbers),
      domain(DataType::decimal(76, 2), big + big.substr(2) + ".99 -0.01 0 0.1 -" + big, numbers),
      domain({TypeId::date}, "1969-12-31 1970-01-01 1970-01-02", instants),
      domain({TypeId::time, TimeUnit::milli}, "00:00 00:00:00.001 23:59",
             {Time{1}, Time{1'000'001}}),
      domain(DataType::timestamp(TimeUnit::nano), "1969-12-31 1970-01-01 1970-01-02", instants),
      domain({TypeId::duration, TimeUnit::second}, "-1 0 1", {Duration{1}, Duration{-1'000'000}}),
      domain({TypeId::string}, " a aa ab aab aba abab b é aé éb a% a_ a!"),
      domain({TypeId::string}, "a" + series(90, "a")),
      domain({TypeId::binary}, " \\x00 a a\\x00 a\\xff b \\xff \\xff\\xff é", {"aa"}),
      domain({.id = TypeId::fixed_binary, .width = 2}, "aa ab \\xff\\xff", {"a", "aba"}),
  };
}

bool like(std::string_view value, std::string_view pattern, bool is_text) {
  if (pattern.empty()) return value.empty();
  const std::size_t character = is_text && value.starts_with("é") ? 2 : 1;
  if (pattern[0] == '%') {
    return like(value, pattern.substr(1), is_text) ||
           (!value.empty() && like(value.substr(character), pattern, is_text));
  }
  if (value.empty()) return false;
  if (pattern[0] == '_') return like(value.substr(character), pattern.substr(1), is_text);
  if (pattern[0] == '!') pattern.remove_prefix(1);
  return value[0] == pattern[0] && like(value.substr(1), pattern.substr(1), is_text);
}

bool is_nan(const Value& value) { return value.get<double>() && std::isnan(*value.get<double>()); }

class Trial {
 public:
  Trial(unsigned seed, const std::vector<Domain>& all) : random_(seed) {
    for (const char* name : {"a", "b"}) {
      columns_.push_back(&pick(all));
      schema_.fields.push_back({name, columns_.back()->field.type});
    }
    rows_.resize(1 + below(below(2) == 0 ? 4 : 150));
    for (Row& row : rows_) row = {pick(columns_[0]->values), pick(columns_[1]->values)};
  }

  void run() {
    const Condition condition = draw(static_cast<int>(below(4)));
    const Expression expression = Expression::parse(condition.text, params_);
    SCOPED_TRACE(to_string(expression) + " on " + to_string(schema_.fields[0].type) + " and " +
                 to_string(schema_.fields[1].type));
    const Expression used = below(2) == 0 ? expression : Expression::parse(to_string(expression));
    const std::vector<bool> kept = evaluate(Filter(used, schema_));
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      ASSERT_EQ(kept[row], condition.judge(rows_[row]) == true)
          << to_string(rows_[row][0]) << ", " << to_string(rows_[row][1]);
    }
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  template <typename T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  Condition draw(int depth) {
    if (depth == 0) return draw_test(below(4) / 3);
    const Condition left = draw(depth - 1);
    if (below(3) == 0) {
      return {"NOT (" + left.text + ")", [=](const Row& row) {
                const Truth truth = left.judge(row);
                return truth ? Truth(!*truth) : truth;
              }};
    }
    const Condition right = draw(depth - 1);
    const bool decisive = below(2) == 0;
    return {"(" + left.text + (decisive ? " OR " : " AND ") + right.text + ")",
            [=](const Row& row) -> Truth {
              const Truth first = left.judge(row);
              const Truth second = right.judge(row);
              if (first == decisive || second == decisive) return decisive;
              return first && second ? Truth(!decisive) : std::nullopt;
            }};
  }

  Condition draw_test(std::size_t column) {
    const Field& field = schema_.fields[column];
    const std::size_t kind = below(8);
    Condition test;
    if (kind == 0) {
      return {field.name + " IS NULL", [=](const Row& row) { return row[column].is_null(); }};
    }
    if (kind == 1 && field.type.is_floating()) {
      test = {" IS NAN", [=](const Row& row) { return is_nan(row[column]); }};
    } else if (kind <= 3 && field.type.is_variable_length()) {
      test = draw_like(column);
    } else {
      test = kind >= 6 ? draw_list(column) : draw_comparison(column);
    }
    return {field.name + test.text,
            [=](const Row& row) { return row[column].is_null() ? std::nullopt : test.judge(row); }};
  }

  Condition draw_comparison(std::size_t column) {
    const Value literal = params_.emplace_back(pick(columns_[column]->literals));
    const std::string symbol = pick<std::string>({"=", "!=", "<", "<=", ">", ">="});
    return {" " + symbol + " ?", [=](const Row& row) -> Truth {
              if (literal.is_null()) return std::nullopt;
              const auto order = compare(row[column], literal);
              if (symbol == "!=") return order != 0;
              return (order < 0 && symbol[0] == '<') || (order > 0 && symbol[0] == '>') ||
                     (order == 0 && symbol.back() == '=');
            }};
  }

  Condition draw_list(std::size_t column) {
    std::vector<Value> literals(1 + below(below(2) == 0 ? 3 : 100));
    std::string marks;
    for (Value& literal : literals) {
      literal = params_.emplace_back(pick(columns_[column]->literals));
      marks += marks.empty() ? "?" : ", ?";
    }
    return {" IN (" + marks + ")", [=](const Row& row) -> Truth {
              Truth truth = false;
              for (const Value& literal : literals) {
                if (compare(row[column], literal) == 0) return true;
                if (literal.is_null()) truth = std::nullopt;
              }
              return truth;
            }};
  }

  Condition draw_like(std::size_t column) {
    std::string pattern;
    for (std::size_t left = below(6); left > 0; --left) {
      pattern += pick<std::string>({"a", "a", "b", "é", "1", "%", "%", "%", "_", "!%", "!_", "!!"});
    }
    return {" LIKE '" + pattern + "' ESCAPE '!'", [=](const Row& row) {
              const auto* text = row[column].get<std::string>();
              return like(text ? *text : row[column].get<Bytes>()->data, pattern, text != nullptr);
            }};
  }

  /// The column as it is, or as indices into all of its domain with junk under the nulls.
  Array array_of(std::size_t column) {
    ArrayBuilder builder(schema_.fields[column].type);
    for (const Row& row : rows_) builder.append(row[column]);
    Array array = builder.finish();
    if (below(2) == 0) return array;
    BufferBuilder indices;
    for (const Row& row : rows_) {
      indices.append_value(
          static_cast<std::int32_t>(row[column].is_null() ? -7 : builder.length()));
      if (!row[column].is_null()) builder.append(row[column]);
    }
    return {.length = array.length,
            .null_count = array.null_count,
            .validity = array.validity,
            .values = indices.finish(),
            .dictionary = std::make_shared<Array>(builder.finish())};
  }

  /// True statistics, with some parts left out.
  Statistics statistics_of(std::size_t column) {
    Statistics known{.null_count = 0, .nan_count = 0, .value_count = std::ssize(rows_)};
    for (const Row& row : rows_) {
      const Value& value = row[column];
      if (value.is_null() || is_nan(value)) {
        ++*(value.is_null() ? known.null_count : known.nan_count);
        continue;
      }
      if (!known.min || compare(value, *known.min) < 0) known.min = value;
      if (!known.max || compare(value, *known.max) > 0) known.max = value;
    }
    for (auto* bound : {&known.min, &known.max}) {
      if (below(6) == 0) bound->reset();
    }
    for (auto* count : {&known.null_count, &known.nan_count, &known.value_count}) {
      if (below(6) == 0) count->reset();
    }
    return known;
  }

  std::vector<bool> evaluate(const Predicate& predicate) {
    const std::size_t column = predicate.column().front();
    const Array array = array_of(column);
    const Buffer bits = predicate.evaluate(array);
    EXPECT_EQ(bits.text(), predicate.evaluate(array).text());
    std::vector<bool> kept;
    for (const Row& row : rows_) {
      kept.push_back(get_bit(bits.data(), kept.size()));
      EXPECT_EQ(predicate.matches(row[column]), kept.back());
    }
    const std::size_t matches = count_bits(bits.data(), 0, 8 * bits.size());
    const Statistics statistics = statistics_of(column);
    EXPECT_TRUE(predicate.may_match(statistics) || matches == 0);
    EXPECT_TRUE(!predicate.must_match(statistics) || matches == rows_.size());
    return kept;
  }

  std::vector<bool> evaluate(const Filter& filter) {
    if (filter.kind() == Filter::Kind::predicate) return evaluate(filter.predicate());
    const bool neutral =
        filter.kind() == Filter::Kind::always || filter.kind() == Filter::Kind::all_of;
    std::vector<bool> kept(rows_.size(), neutral);
    for (const Filter& child : filter.children()) {
      const std::vector<bool> part = evaluate(child);
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (part[row] != neutral) kept[row] = part[row];
      }
    }
    return kept;
  }

  std::mt19937 random_;
  std::vector<const Domain*> columns_;
  Schema schema_;
  std::vector<Row> rows_;
  std::vector<Value> params_;
};

TEST(FilterProperty, KeepsTheRowsThatANaiveInterpreterKeepsOnEveryCpuTarget) {
  const std::vector<Domain> all = domains();
  const auto targets = hwy::SupportedAndGeneratedTargets();
  for (unsigned seed = 0; seed < 6000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    hwy::SetSupportedTargetsForTest(targets[seed % targets.size()]);
    Trial(seed, all).run();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace marquet
