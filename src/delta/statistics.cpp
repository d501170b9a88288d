#include "delta/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "arrow/value_text.hpp"
#include "base/text.hpp"

namespace marquet::delta {

namespace {

/// A float may have been one of 32 bits, and a decimal may have been written as a float.
constexpr double relative_error = 1e-6;

std::optional<std::int64_t> as_count(const JsonValue* value) {
  const auto count = value != nullptr ? parse_unsigned(value->text) : std::nullopt;
  return count && *count <= INT64_MAX ? std::optional(static_cast<std::int64_t>(*count))
                                      : std::nullopt;
}

/// Text is cut short. Spark then adds a character that is meant to be above all others and is not,
/// perhaps after half of a surrogate pair.
std::string widened_text(std::string_view text, bool is_upper) {
  for (const std::string_view mark : {"\x7F", "\U0010FFFF", "\uFFFD", "\uFFFD", "?"}) {
    if (text.ends_with(mark)) text.remove_suffix(mark.size());
  }
  return std::string(text) + (is_upper ? "\xFF" : "");
}

std::optional<Value> widened_number(std::string_view text, const DataType& type, int direction) {
  const std::optional<Value> parsed = parse_like(text, {TypeId::float64});
  const double* number = parsed ? parsed->get<double>() : nullptr;
  if (number == nullptr || !std::isfinite(*number)) return std::nullopt;
  const double least =
      type.is_floating() ? std::numeric_limits<float>::min() : std::pow(10.0, -type.scale);
  const double bound = *number + direction * (std::abs(*number) * relative_error + least);
  if (type.id == TypeId::decimal) {
    const std::optional<Decimal> exact = Decimal::parse(fmt::format("{:.{}f}", bound, type.scale));
    return exact ? exactly_as(*exact, type) : std::nullopt;
  }
  return type.id == TypeId::float32 ? parse_like(fmt::format("{}", bound), type) : bound;
}

std::optional<Value> widened(const JsonValue* given, const DataType& type, bool is_upper) {
  if (given == nullptr || given->span != 1 || type.id == TypeId::binary) return std::nullopt;
  const int direction = is_upper ? 1 : -1;
  if (type.id == TypeId::string) return widened_text(given->text, is_upper);
  if (type.is_floating() || type.id == TypeId::decimal)
    return widened_number(given->text, type, direction);
  const std::optional<Value> like = parse_like(given->text, type);
  std::optional<Value> bound = like ? exactly_as(*like, type) : std::nullopt;
  if (!bound || type.id != TypeId::timestamp) return bound;
  // Times are cut to milliseconds, and zones to minutes, which all have been whole since 1973.
  constexpr std::int64_t start_of_1973 = 94'694'400'000'000;
  Timestamp time = *bound->get<Timestamp>();
  const std::int64_t error = time.count < start_of_1973 ? 60'000'000 : 1'000;
  if (__builtin_add_overflow(time.count, direction * error, &time.count)) return std::nullopt;
  return time;
}

const JsonValue* value_for(const JsonValue& statistics, std::string_view kind,
                           const TableSchema& schema, const FieldPath& path) {
  const JsonValue* value = member_of(statistics, kind);
  const std::vector<Field>* fields = &schema.columns.fields;
  for (const std::size_t at : path) {
    if (value != nullptr) value = member_of(*value, schema.physical_name((*fields)[at]));
    fields = &(*fields)[at].type.children;
  }
  return value;
}

}  // namespace

void add_statistics(std::string_view json, const TableSchema& schema,
                    std::span<const FieldPath> columns, JsonParser& parser, FileTask& task) {
  const JsonValue* statistics = nullptr;
  if (json.empty() || failure_of([&] { statistics = &parser.parse(json); })) return;
  task.num_rows = as_count(member_of(*statistics, "numRecords"));
  for (const FieldPath& path : columns) {
    const DataType& type = schema.columns.at(path).type;
    if (type.is_nested() || type.id == TypeId::binary || type.id == TypeId::null ||
        std::ranges::any_of(task.bounds, [&](const auto& known) { return known.first == path; }))
      continue;
    Statistics known{.min = widened(value_for(*statistics, "minValues", schema, path), type, false),
                     .max = widened(value_for(*statistics, "maxValues", schema, path), type, true)};
    if (known.min && known.max && !(compare(*known.min, *known.max) <= 0)) known = {};
    if (!type.is_floating()) known.nan_count = 0;
    // With a deletion vector, only these two counts mean anything.
    const std::optional<std::int64_t> nulls =
        as_count(value_for(*statistics, "nullCount", schema, path));
    if (nulls == 0) known.null_count = 0;
    if (nulls > 0 && nulls == task.num_rows) known.null_count = known.value_count = nulls;
    task.bounds.emplace_back(path, std::move(known));
  }
}

}  // namespace marquet::delta
