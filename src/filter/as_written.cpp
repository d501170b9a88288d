#include "filter/as_written.hpp"

#include <algorithm>

#include "arrow/calendar.hpp"
#include "filter/relax.hpp"
#include "marquet/rows.hpp"

namespace marquet {

namespace {

TimeUnit unit_kept_by(const Field& field) {
  const bool is_marked = std::ranges::any_of(
      field.metadata, [](const auto& entry) { return entry.first == whole_seconds_key; });
  return is_marked ? TimeUnit::second : field.type.unit;
}

void round_as_written(Value& literal, const Field& field, const AsWritten& rule) {
  const auto* given = literal.get<Timestamp>();
  const bool is_clock = field.type.id == TypeId::time && rule.utc_offset;
  if (given == nullptr || (field.type.id != TypeId::timestamp && !is_clock)) return;
  Timestamp at = *given;
  at.unit = std::min(given->unit, unit_kept_by(field));
  at.count = floor_divide(at.count, units_per_second(given->unit) / units_per_second(at.unit));
  literal = at;
  if (!is_clock) return;
  const std::int64_t per_day = seconds_per_day * units_per_second(at.unit);
  const std::int64_t shift = rule.utc_offset->count() % seconds_per_day * units_per_second(at.unit);
  literal = Time{floor_modulo(at.count % per_day + shift, per_day) * nanos_per_unit(at.unit)};
}

}  // namespace

ColumnCondition with_times_of(const Field& field, ColumnCondition test) {
  const AsWritten& rule = test.as_written.value();
  if (auto* compared = std::get_if<ComparedWith>(&test.test)) {
    round_as_written(compared->literal, field, rule);
  } else if (auto* list = std::get_if<InList>(&test.test)) {
    for (Value& literal : list->literals) round_as_written(literal, field, rule);
  }
  return test;
}

Expression with_times_as_written(const Expression& where,
                                 std::optional<std::chrono::seconds> utc_offset) {
  return replace_conditions(where, [&](ColumnCondition test) {
    test.as_written = AsWritten{utc_offset};
    return expression_of(std::move(test));
  });
}

}  // namespace marquet
