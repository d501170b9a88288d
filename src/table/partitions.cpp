#include "table/partitions.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "arrow/names.hpp"
#include "arrow/value_text.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "filter/accepted.hpp"
#include "filter/predicate.hpp"
#include "filter/relax.hpp"
#include "marquet/filter.hpp"
#include "remote/http/url.hpp"

namespace marquet {
namespace {

constexpr std::string_view null_text = "__HIVE_DEFAULT_PARTITION__";

bool is_written_as(const std::string& text, const DataType& type) {
  const std::optional<Value> like = parse_like(text, type);
  const std::optional<Value> value = like ? exactly_as(*like, type) : std::nullopt;
  return value && to_string(*value) == text;
}

/// As DuckDB, Python and pandas spell it. Among words, such a word is one of them.
bool may_mean_null(std::string_view text) {
  return text.empty() || equal_ignoring_case(text, "null") || text == "None" || text == "nan";
}

/// Each text with its value, in the order of the values, if all are of `type`.
std::vector<std::pair<std::string, Value>> values_of(const std::set<std::string>& texts,
                                                     const DataType& type) {
  std::vector<std::pair<std::string, Value>> meant;
  for (const std::string& text : texts) {
    const std::optional<Value> like = parse_like(text, type);
    const std::optional<Value> value = like ? exactly_as(*like, type) : std::nullopt;
    if (!value || compare(*value, *value) != 0) return {};
    meant.emplace_back(text, *value);
  }
  std::ranges::sort(meant, [](const auto& left, const auto& right) {
    return compare(left.second, right.second) < 0;
  });
  return meant;
}

bool spells_a_value_twice(const std::vector<std::pair<std::string, Value>>& meant) {
  const auto are_same = [](const auto& left, const auto& right) {
    return compare(left.second, right.second) == 0;
  };
  return std::ranges::adjacent_find(meant, are_same) != meant.end();
}

/// Whether a test on text should go by the text alone.
bool is_about_spelling(const ColumnCondition& condition, bool may_be_names) {
  const auto* comparison = std::get_if<ComparedWith>(&condition.test);
  const auto* list = std::get_if<InList>(&condition.test);
  if (comparison == nullptr && list == nullptr) return true;
  const bool is_equality = list != nullptr || comparison->comparison == Comparison::equal ||
                           comparison->comparison == Comparison::not_equal;
  const auto is_text = [](const Value& literal) { return literal.get<std::string>() != nullptr; };
  return may_be_names && is_equality &&
         (list != nullptr ? std::ranges::all_of(list->literals, is_text)
                          : is_text(comparison->literal));
}

/// Spark decodes each `%XX` as one character, so what is not ASCII has to stay as it is.
std::string escaped(std::string_view text, bool also_first) {
  std::string out;
  for (const char& byte : text) {
    if (out.empty() && also_first) {
      out = fmt::format("%{:02X}", byte);
    } else {
      out += is_ascii({&byte, 1}) ? percent_encode({&byte, 1}) : std::string(1, byte);
    }
  }
  return out;
}

}  // namespace

std::string partition_folder(const Field& column, const Value& value) {
  constexpr std::size_t longest_name = 255;
  const std::string text = value.is_null() ? std::string(null_text) : to_string(value, column.type);
  if (!is_utf8(text) || (text == null_text && !value.is_null())) {
    fail_at({.column = column.name}, ErrorKind::invalid_argument, "{} cannot name a folder: {}",
            quote(text), text == null_text ? "that name stands for null" : "it is not UTF-8");
  }
  // Readers pass over names with such a start, and DuckDB takes a plain `NULL` for null.
  const bool would_hide = column.name.starts_with('.') || column.name.starts_with('_');
  std::string folder =
      escaped(column.name, would_hide) + '=' + escaped(text, equal_ignoring_case(text, "null"));
  if (folder.size() > longest_name) {
    fail_at({.column = column.name}, ErrorKind::limit_exceeded,
            "{} would make a folder's name of {} bytes, and the limit is {}", quote(text),
            folder.size(), longest_name);
  }
  return folder;
}

std::string partition_record(const Schema& columns) { return to_hex(columns.save().text()); }

Schema recorded_partitions(const KeyValues& keys) {
  const auto entry = std::ranges::find(keys, partition_columns_key, &KeyValues::value_type::first);
  if (entry == keys.end()) return {};
  const Buffer saved = Buffer::from_string(from_hex(entry->second).value_or(""));
  Result<Schema> columns = attempt([&] { return Schema::load(saved.span()); });
  return columns.ok() ? std::move(columns).value() : Schema();
}

void forget_partition_record(KeyValues& keys) {
  std::erase_if(keys, [](const auto& entry) { return entry.first == partition_columns_key; });
}

DataType Partitions::find_type(Column& column) {
  std::set<std::string> distinct;
  for (const auto& text : column.texts) {
    if (text && *text != null_text) distinct.insert(*text);
  }
  const bool is_text = std::ranges::all_of(distinct, is_utf8);
  std::erase_if(distinct, may_mean_null);

  column.has_other_nulls = !distinct.empty();
  for (const TypeId id : {TypeId::int64, TypeId::date, TypeId::boolean}) {
    const auto fits = [&](const std::string& text) { return is_written_as(text, {.id = id}); };
    if (!distinct.empty() && std::ranges::all_of(distinct, fits)) return {.id = id};
  }
  for (const DataType& type :
       {DataType{TypeId::int64}, DataType{TypeId::float64}, DataType{TypeId::boolean},
        DataType::timestamp(TimeUnit::micro), DataType{TypeId::time}}) {
    column.meant = values_of(distinct, type);
    if (column.meant.empty()) continue;
    column.meaning = type;
    column.may_be_names =
        type.is_floating() || (type.is_integer() && spells_a_value_twice(column.meant));
    return {TypeId::string};
  }
  column.has_other_nulls = false;
  return {is_text ? TypeId::string : TypeId::binary};
}

Partitions::Partitions(const std::vector<std::string_view>& paths) : files_(paths.size()) {
  std::map<std::string, std::size_t> columns;
  for (std::size_t file = 0; file < files_; ++file) {
    std::vector<std::string_view> folders = split(paths[file], '/');
    folders.pop_back();
    for (const std::string_view folder : folders) {
      const auto [key, text] = split_once(folder, '=');
      const std::string name = percent_decode(key);
      if (key.empty() || key.size() == folder.size() || !is_utf8(name)) continue;
      const auto [column, added] = columns.try_emplace(name, columns.size());
      if (columns.size() > most_partition_columns) {
        fail(ErrorKind::limit_exceeded, "the folders name over {} partition columns",
             most_partition_columns);
      }
      if (added) {
        schema_.fields.push_back({.name = name});
        columns_.emplace_back().texts.resize(files_);
      }
      columns_[column->second].texts[file] = percent_decode(text);
    }
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    schema_.fields[column].type = find_type(columns_[column]);
  }
}

std::optional<Partitions> Partitions::with_recorded_types(const KeyValues& keys) const {
  const Schema recorded = recorded_partitions(keys);
  if (recorded.fields.empty()) return std::nullopt;
  Partitions typed = *this;
  FieldFinder finder(schema_.fields);
  for (const Field& field : recorded.fields) {
    const std::optional<std::size_t> place = finder.position(field.name);
    if (!place) continue;
    Column column{.texts = columns_[*place].texts,
                  .has_other_nulls = !field.type.is_text() && !field.type.is_floating()};
    const std::set<std::optional<std::string>> distinct(column.texts.begin(), column.texts.end());
    const auto fits = [&](const std::optional<std::string>& text) {
      return !text || *text == null_text || (column.has_other_nulls && may_mean_null(*text)) ||
             (is_utf8(*text) && attempt([&] { return parse_value(*text, field.type); }).ok());
    };
    if (!std::ranges::all_of(distinct, fits)) continue;
    typed.columns_[*place] = std::move(column);
    typed.schema_.fields[*place].type = field.type;
  }
  return typed;
}

Value Partitions::value(std::size_t file, std::size_t column, const DataType& type) const {
  const std::optional<std::string>& text = columns_[column].texts[file];
  if (!text || *text == null_text) return {};
  if (columns_[column].has_other_nulls && may_mean_null(*text)) return {};
  return type.id == TypeId::binary ? Value(Bytes{*text}) : parse_value(*text, type);
}

/// Nothing if the test is one of text after all, such as `ts >= '2024-05'`.
std::optional<Expression> Partitions::texts_that_pass(const Column& column,
                                                      const ColumnCondition& condition) {
  if (!column.meaning || is_about_spelling(condition, column.may_be_names)) return std::nullopt;
  const auto predicate_for = [&](bool outcome) {
    return make_predicate({}, *column.meaning, values_giving(outcome, condition, *column.meaning));
  };
  Result<Predicate> passes = attempt([&] { return predicate_for(true); });
  if (!passes.ok()) return std::nullopt;
  const Predicate fails = predicate_for(false);

  InList list;
  bool has_unknown = false;
  for (const auto& [text, value] : column.meant) {
    if (passes.value().matches(value)) {
      list.literals.emplace_back(text);
    } else {
      has_unknown |= !fails.matches(value);
    }
  }
  if (has_unknown) list.literals.emplace_back();
  // No value of such a column is empty, and an empty list would be false of null too.
  if (list.literals.empty()) list.literals.emplace_back("");
  return expression_of(ColumnCondition{condition.column, std::move(list)});
}

Expression Partitions::interpret(const Expression& where,
                                 std::span<const std::size_t> columns) const {
  const auto has_meaning = [&](std::size_t column) { return columns_[column].meaning.has_value(); };
  if (std::ranges::none_of(columns, has_meaning)) return where;
  return replace_conditions(where, [&](const ColumnCondition& condition) {
    const auto column = std::ranges::find(columns, dotted(condition.column),
                                          [&](std::size_t at) { return schema_.fields[at].name; });
    const std::optional<Expression> listed = column == columns.end() || !condition.is_dotted()
                                                 ? std::nullopt
                                                 : texts_that_pass(columns_[*column], condition);
    return listed ? *listed : expression_of(condition);
  });
}

std::vector<bool> Partitions::may_match(const Expression& where) const {
  std::vector<bool> matches(files_, true);
  std::vector<std::size_t> all(columns_.size());
  std::iota(all.begin(), all.end(), 0);
  Result<Filter> filter =
      attempt([&] { return Filter(interpret(relax(where, schema_), all), schema_); });
  // The files may give a column another type, and if they do not, the read reports this error.
  if (!filter.ok()) return matches;
  for (std::size_t file = 0; file < files_; ++file) {
    matches[file] = filter.value().may_match([&](const Predicate& predicate) {
      // A file outside the column's folders may store it.
      const std::size_t column = predicate.column().front();
      return !has_folder(file, column) || predicate.matches(value(file, column, predicate.type()));
    });
  }
  return matches;
}

}  // namespace marquet
