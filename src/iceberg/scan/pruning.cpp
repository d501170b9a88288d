#include "iceberg/scan/pruning.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "arrow/value_kinds.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/transform.hpp"

namespace marquet::iceberg {
namespace {

using Kind = Transform::Kind;

bool is_less(const Value& left, const Value& right) { return compare(left, right) < 0; }

using StoredBound = std::optional<std::string>;

constexpr std::size_t uuid_bytes = 16;
constexpr std::size_t usual_cut_bytes = 16;

std::optional<Value> decoded_bound(const StoredBound& bytes, const DataType& type) {
  if (!bytes || (type.id == TypeId::uuid && bytes->size() != uuid_bytes)) return std::nullopt;
  Result<Value> value = attempt([&] { return decode_value(*bytes, type); });
  return value.ok() ? std::optional(std::move(value).value()) : std::nullopt;
}

/// A bound above everything that starts with `prefix`, if there is one.
StoredBound past_prefix(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (prefix.empty()) return std::nullopt;
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

/// An upper bound of `cut_bytes` or more may have been cut and not rounded up.
Statistics with_bounds(const StoredBound& lower, StoredBound upper, const DataType& type,
                       std::size_t cut_bytes) {
  if (upper && type.id == TypeId::fixed_binary && std::ssize(*upper) < type.width) {
    upper = past_prefix(std::move(*upper));
  } else if (upper && type.is_variable_length() && upper->size() >= cut_bytes) {
    // No UTF-8 has that byte.
    upper = type.is_text() ? *upper + '\xFF' : past_prefix(std::move(*upper));
  }
  Statistics statistics{.min = decoded_bound(lower, type), .max = decoded_bound(upper, type)};
  const auto& [min, max] = std::tie(statistics.min, statistics.max);
  // Whoever let a NaN in, or put them out of order, did not compare as we do.
  if ((min && is_nan(*min)) || (max && is_nan(*max)) || (min && max && is_less(*max, *min))) {
    statistics = {};
  }
  if (!type.is_floating()) statistics.nan_count = 0;
  return statistics;
}

/// Java orders UUIDs as pairs of signed numbers. If its bounds are in our order too, their first
/// halves have one sign and are right. Their second halves need not be.
Statistics with_uuid_summary(StoredBound lower, StoredBound upper, const DataType& type) {
  if (!lower || !upper || lower->size() != uuid_bytes || upper->size() != uuid_bytes) {
    return {.nan_count = 0};
  }
  if (lower != upper) {
    std::fill(lower->begin() + uuid_bytes / 2, lower->end(), '\x00');
    std::fill(upper->begin() + uuid_bytes / 2, upper->end(), '\xFF');
  }
  return with_bounds(lower, upper, type, 0);
}

Statistics statistics_of_summary(const PartitionSummary& summary, const DataType& type) {
  Statistics statistics =
      type.id == TypeId::uuid
          ? with_uuid_summary(summary.lower_bound, summary.upper_bound, type)
          : with_bounds(summary.lower_bound, summary.upper_bound, type, usual_cut_bytes);
  if (summary.contains_nan == false) statistics.nan_count = 0;
  if (!summary.contains_null) {
    statistics.null_count = 0;
  } else if (!summary.lower_bound && !summary.upper_bound && statistics.nan_count == 0) {
    statistics.null_count = statistics.value_count = 1;
  }
  return statistics;
}

Statistics statistics_of_value(const Value& value) {
  Statistics statistics{
      .null_count = value.is_null(), .nan_count = is_nan(value), .value_count = 1};
  if (!value.is_null() && !is_nan(value)) statistics.min = statistics.max = value;
  return statistics;
}

/// The value `step` away, of a date, a timestamp or a count of periods, unless that overflows.
Value moved(const Value& value, int step) {
  const auto move = [&](auto number) {
    decltype(number) result;
    return __builtin_add_overflow(number, step, &result) ? number : result;
  };
  if (const auto* date = value.get<Date>()) return Date{move(date->days)};
  if (const auto* time = value.get<Timestamp>())
    return Timestamp{move(time->count), time->unit, time->utc};
  return move(std::get<std::int64_t>(value.variant()));
}

Value last_period(const Interval& interval, const Transform& transform, const DataType& type) {
  const Value period =
      transformed(transform, moved(*interval.high, interval.includes_high ? 0 : -1), type);
  // Java before 0.11 put some times before 1970 one period too late.
  const bool is_early = is_less(period, period.get<Date>() != nullptr ? Value(Date{0}) : Value(0));
  return is_early ? moved(period, 1) : period;
}

}  // namespace

Projection::Projection(Predicate predicate, const Transform& transform)
    : predicate_(std::move(predicate)), kind_(transform.kind) {
  if (kind_ == Kind::identity) return;
  for (const Interval& interval : predicate_.intervals()) {
    kind_ == Kind::bucket ? add_bucket(interval, transform) : add_ordered(interval, transform);
  }
  if (kind_ != Kind::bucket) return;
  const auto is_unbounded = [](const Interval& interval) { return !interval.low; };
  if (std::any_of(intervals_.begin(), intervals_.end(), is_unbounded)) intervals_.assign(1, {});
  std::sort(intervals_.begin(), intervals_.end(), [](const Interval& left, const Interval& right) {
    return is_less(*left.low, *right.low);
  });
}

void Projection::add_bucket(const Interval& interval, const Transform& transform) {
  Interval& buckets = intervals_.emplace_back();
  if (!interval.low || !interval.high || compare(*interval.low, *interval.high) != 0) return;
  if (const auto value = exactly_as(*interval.low, predicate_.type())) {
    buckets.low = buckets.high = transformed(transform, *value, predicate_.type());
  }
}

void Projection::add_ordered(const Interval& interval, const Transform& transform) {
  const DataType& type = predicate_.type();
  Interval& projected = intervals_.emplace_back();
  if (kind_ != Kind::truncate) {
    if (interval.low) {
      projected.low =
          transformed(transform, moved(*interval.low, interval.includes_low ? 0 : 1), type);
    }
    if (interval.high) projected.high = last_period(interval, transform, type);
    return;
  }
  // Truncation never raises a value, except where it wraps below an integer type's least.
  projected.high = interval.high;
  if (interval.low) projected.low = transformed(transform, *interval.low, type);
  if (!type.is_integer()) return;
  if (interval.low && is_less(*interval.low, *projected.low)) projected.low.reset();
  // A long column may have been an int when its older files were written.
  const auto note_wrap = [&](auto least, TypeId id) {
    const Value wrapped = transformed(transform, least, {.id = id});
    const Value last_to_wrap = std::int64_t{least} + (transform.parameter - 1);
    if (is_less(least, wrapped) && !(interval.low && is_less(last_to_wrap, *interval.low)) &&
        std::count(wrapped_.begin(), wrapped_.end(), wrapped) == 0) {
      wrapped_.push_back(wrapped);
    }
  };
  note_wrap(std::numeric_limits<std::int32_t>::min(), TypeId::int32);
  note_wrap(std::numeric_limits<std::int64_t>::min(), TypeId::int64);
}

bool Projection::may_match(const Statistics& values) const {
  if (kind_ == Kind::identity) return predicate_.may_match(values);
  if (predicate_.matches_null() && values.null_count != 0) return true;
  if (values.value_count && values.value_count == values.null_count) return false;
  if (!values.min || !values.max) return !intervals_.empty();
  for (const Value& wrapped : wrapped_) {
    if (!is_less(wrapped, *values.min) && !is_less(*values.max, wrapped)) return true;
  }
  const auto first = std::partition_point(
      intervals_.begin(), intervals_.end(),
      [&](const Interval& one) { return one.high && is_less(*one.high, *values.min); });
  return first != intervals_.end() && !(first->low && is_less(*values.max, *first->low));
}

Pruner::Pruner(const Filter& filter, const Schema& schema, const PartitionSpec& spec,
               std::vector<Field> partition_type, std::string data_folder)
    : partition_type_(std::move(partition_type)),
      data_folder_(std::move(data_folder)),
      root_(compile(filter, schema, spec)) {}

std::optional<std::size_t> Pruner::add_column(const Schema& schema, const FieldPath& path) {
  const Field& field = schema.at(path);
  // The parts of a variant have no ids, and the bounds of shapes are the corners of a box.
  if (field.type.is_nested() || !field.field_id || !field.type.annotation.empty())
    return std::nullopt;
  const auto place = static_cast<std::size_t>(
      std::ranges::find(columns_, *field.field_id, &MetricsColumn::id) - columns_.begin());
  if (place == columns_.size()) columns_.push_back({*field.field_id, field.type, path.size() > 1});
  return place;
}

Pruner::Node Pruner::compile(const Filter& filter, const Schema& schema,
                             const PartitionSpec& spec) {
  Node node{.kind = filter.kind()};
  for (const Filter& child : filter.children())
    node.children.push_back(compile(child, schema, spec));
  if (filter.kind() != Filter::Kind::predicate) return node;

  const Predicate& predicate = node.predicate.emplace(filter.predicate());
  const Field& field = schema.at(predicate.column());
  node.column = add_column(schema, predicate.column());
  if (!node.column) return node;
  for (std::size_t index = 0; index < spec.fields.size(); ++index) {
    const Transform& transform = spec.fields[index].transform;
    if (spec.fields[index].source_id == field.field_id && transform.kind != Kind::always_null &&
        accepts(transform, field.type)) {
      node.projections.emplace_back(index, Projection(predicate, transform));
    }
  }
  return node;
}

bool Pruner::evaluate(const Node& node, std::span<const Statistics> partition,
                      std::span<const Statistics> columns) {
  const auto child_may_match = [&](const Node& child) {
    return evaluate(child, partition, columns);
  };
  switch (node.kind) {
    case Filter::Kind::always: return true;
    case Filter::Kind::never: return false;
    case Filter::Kind::all_of:
      return std::all_of(node.children.begin(), node.children.end(), child_may_match);
    case Filter::Kind::any_of:
      return std::any_of(node.children.begin(), node.children.end(), child_may_match);
    case Filter::Kind::predicate: break;
  }
  for (const auto& [index, projection] : node.projections) {
    if (index < partition.size() && !projection.may_match(partition[index])) return false;
  }
  return !node.column || columns.empty() || node.predicate->may_match(columns[*node.column]);
}

std::vector<std::int32_t> Pruner::column_ids() const {
  std::vector<std::int32_t> ids;
  for (const MetricsColumn& column : columns_) ids.push_back(column.id);
  return ids;
}

std::vector<Statistics> Pruner::statistics_of(const DataFile& file) const {
  if (file.content != FileContent::data) return {};
  std::vector<Statistics> result(columns_.size());
  const bool is_ours = !columns_.empty() && is_own_data_file(file.path, data_folder_);
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const MetricsColumn& column = columns_[index];
    const auto metrics =
        std::find_if(file.columns.begin(), file.columns.end(),
                     [&](const ColumnMetrics& one) { return one.field_id == column.id; });
    if (metrics == file.columns.end()) continue;
    Statistics& statistics = result[index];
    // Java merges the bounds of row groups in its own order of UUIDs, which can leave them in ours
    // and too narrow.
    if (column.type.id != TypeId::uuid || is_ours || file.split_offsets.size() == 1) {
      statistics = with_bounds(metrics->lower_bound, metrics->upper_bound, column.type,
                               is_ours ? usual_cut_bytes : 0);
    }
    if (column.type.is_floating() && metrics->nan_count >= 0)
      statistics.nan_count = metrics->nan_count;
    // Java leaves the rows of null structs out of a field's counts. Counts that cover every row
    // cannot have that fault.
    if ((column.in_struct || metrics->value_count) && metrics->value_count != file.record_count)
      continue;
    if (metrics->null_count >= 0) statistics.null_count = metrics->null_count;
    if (metrics->value_count >= 0) statistics.value_count = metrics->value_count;
  }
  return result;
}

bool Pruner::may_match(const ManifestFile& manifest) const {
  if (manifest.added_files == 0 && manifest.existing_files == 0) return false;
  std::vector<Statistics> partition;
  if (manifest.partitions.size() == partition_type_.size()) {
    for (std::size_t index = 0; index < partition_type_.size(); ++index) {
      partition.push_back(
          statistics_of_summary(manifest.partitions[index], partition_type_[index].type));
    }
  }
  return evaluate(root_, partition, {});
}

bool Pruner::may_match(std::span<const Value> partition,
                       std::span<const Statistics> columns) const {
  if (!evaluate(root_, {}, columns)) return false;
  std::vector<Statistics> values;
  for (const Value& value : partition) values.push_back(statistics_of_value(value));
  return evaluate(root_, values, columns);
}

}  // namespace marquet::iceberg
