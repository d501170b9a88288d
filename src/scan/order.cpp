#include "scan/order.hpp"

#include <xxhash.h>

#include "arrow/value_kinds.hpp"
#include "base/fail.hpp"
#include "filter/predicate.hpp"
#include "filter/relax.hpp"
#include "storage/stored_source.hpp"

namespace marquet {

namespace {

using Rank = Place::Part::Rank;

// Each takes seven characters of a cursor.
constexpr std::size_t most_tied_files = 64;

std::uint64_t hash_of(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

/// A caller's set gives its values in another order in each process.
Expression with_sorted_lists(const Expression& where) {
  return replace_conditions(where, [](ColumnCondition condition) {
    if (auto* list = std::get_if<InList>(&condition.test)) {
      std::ranges::sort(list->literals, [](const Value& left, const Value& right) {
        return sorting::key_of({&left, 1}) < sorting::key_of({&right, 1});
      });
    }
    return expression_of(std::move(condition));
  });
}

/// What is the same on each machine: a local file's time of change, or an object's entity tag.
std::string_view lasting_part(std::string_view version) {
  if (const std::size_t tag = version.find('"'); tag != version.npos)
    return version.substr(tag, version.find('"', tag + 1) - tag);
  return version.substr(version.rfind('-') + 1);
}

std::weak_ordering compare_values(const Value& left, const Value& right) {
  if (is_nan(left) || is_nan(right)) return is_nan(left) <=> is_nan(right);
  const std::partial_ordering order = compare(left, right);
  return order < 0   ? std::weak_ordering::less
         : order > 0 ? std::weak_ordering::greater
                     : std::weak_ordering::equivalent;
}

}  // namespace

Order::Order(const Schema& stored, const ReadOptions& options, const Expression& where) {
  FieldFinder fields(stored.fields);
  std::string read = to_string(with_sorted_lists(where));
  const auto add = [this](OutputColumn column, DataType type, SortKey key) {
    key.column = std::to_string(columns_.size());
    type.dictionary.reset();
    columns_.push_back(std::move(column));
    schema_.fields.push_back({key.column, std::move(type)});
    sort_keys_.push_back(std::move(key));
  };
  for (const SortKey& key : options.order_by) {
    auto [column, field] = resolve_column(stored, fields, key.column, Variants::stored);
    if (column.route && column.route->inside) {
      fail(ErrorKind::invalid_argument,
           "cannot sort by {}: values in JSON or a variant may be of any type", quote(key.column));
    }
    const sorting::KeyEncoder has_order({{field}}, {key});
    add(std::move(column), std::move(field.type), key);
    read += fmt::format("\n{:d}{:d}{}", key.descending, key.nulls_first, key.column);
  }
  add({OutputColumn::Origin::task_number}, {TypeId::int64}, {});
  add({OutputColumn::Origin::row_number}, {TypeId::int64}, {});
  encoder_.emplace(schema_, sort_keys_);
  read_ = static_cast<std::uint32_t>(hash_of(read));
  if (options.after.empty()) return;

  const Cursor cursor = Cursor::parse(options.after);
  if (cursor.read != read_ || cursor.keys.size() != size()) {
    fail(ErrorKind::invalid_argument, "the cursor is from a read with another where or order_by");
  }
  start_ = {.task = INT64_MAX};
  after_ = cursor;
  for (const Value& key : cursor.keys) {
    const std::size_t at = start_->keys.size();
    const DataType& type = schema_.fields[at].type;
    const std::optional<Value> value =
        key.is_null() || (is_nan(key) && type.is_floating()) ? key : exactly_as(key, type);
    if (!value) {
      fail(ErrorKind::invalid_argument, "the cursor is from a read in which {} was not {}",
           quote(options.order_by[at].column), to_string(type));
    }
    start_->keys.push_back(part_of(at, *value));
  }
}

const FieldPath* Order::field_of(std::size_t key) const {
  const OutputColumn& column = columns_[key];
  return column.origin == OutputColumn::Origin::field && !column.route ? &column.path : nullptr;
}

Place::Part Order::part_of(std::size_t key, Value value) const {
  if (!value.is_null()) return {Rank::value, std::move(value)};
  return {sort_keys_[key].nulls_first ? Rank::first_null : Rank::last_null};
}

sorting::KeyBytes Order::encode(const Batch& rows) const { return encoder_->encode(rows); }

Place Order::place_of(const Batch& rows, std::size_t row) const {
  Place place{.task = rows.columns[size()].values.as<std::int64_t>()[row],
              .row = rows.columns[size() + 1].values.as<std::int64_t>()[row]};
  for (std::size_t key = 0; key < size(); ++key) {
    place.keys.push_back(part_of(key, value_at(rows.columns[key], schema_.fields[key].type, row)));
  }
  return place;
}

std::vector<std::uint32_t> Order::between(const sorting::KeyBytes& keys, std::string_view after,
                                          std::string_view before) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row + 1 < keys.offsets.size(); ++row) {
    if ((before.empty() || keys[row] < before) && keys[row] > after) rows.push_back(row);
  }
  return rows;
}

std::string Order::encode(const Place& row) const {
  Batch one{1};
  for (std::size_t key = 0; key < size(); ++key)
    one.columns.push_back(repeat(row.keys[key].value, schema_.fields[key].type, 1));
  for (const std::int64_t number : {row.task, row.row})
    one.columns.push_back(repeat(number, {TypeId::int64}, 1));
  return std::string(encode(one)[0]);
}

Place Order::bound(End end, std::span<const Statistics> known, std::int64_t task,
                   std::int64_t row) const {
  const bool is_first = end == End::first;
  Place place{.task = task, .row = row};
  for (std::size_t key = 0; key < size(); ++key) {
    const Statistics& values = known[key];
    const DataType& type = schema_.fields[key].type;
    const bool is_high = is_first == sort_keys_[key].descending;
    const std::optional<Value>& edge = is_high ? values.max : values.min;
    const bool is_all_null = values.value_count && values.null_count == values.value_count;
    if (is_all_null || (is_first == sort_keys_[key].nulls_first && values.null_count != 0)) {
      place.keys.push_back(part_of(key, {}));
    } else if (is_high && type.is_floating() && values.nan_count != 0) {
      place.keys.push_back(part_of(key, std::numeric_limits<double>::quiet_NaN()));
    } else if (edge && is_comparable(*edge, type)) {
      place.keys.push_back(part_of(key, *edge));
    } else {
      place.keys.push_back({is_first ? Rank::before_all : Rank::after_all});
    }
  }
  return place;
}

bool Order::is_bounded(const Place& first) {
  const Place::Part& key = first.keys.front();
  return key.rank >= Rank::value && !is_nan(key.value);
}

std::weak_ordering Order::compare_keys(const Place& left, const Place& right) const {
  for (std::size_t key = 0; key < size(); ++key) {
    const Place::Part& one = left.keys[key];
    const Place::Part& other = right.keys[key];
    if (one.rank != other.rank) return one.rank <=> other.rank;
    if (one.rank != Rank::value) continue;
    const std::weak_ordering order = compare_values(one.value, other.value);
    if (order != 0) return sort_keys_[key].descending ? 0 <=> order : order;
  }
  return std::weak_ordering::equivalent;
}

std::weak_ordering Order::compare(const Place& left, const Place& right) const {
  const std::weak_ordering order = compare_keys(left, right);
  return order != 0 ? order : std::tie(left.task, left.row) <=> std::tie(right.task, right.row);
}

Filter Order::within(End end, const Place& row) const {
  const FieldPath* field = field_of(0);
  const DataType& type = schema_.fields.front().type;
  if (field == nullptr || type.id == TypeId::null) return {};
  const Value& edge = row.keys.front().value;
  const bool keeps_nulls = (end == End::last) == sort_keys_.front().nulls_first;
  const bool keeps_lower = (end == End::last) != sort_keys_.front().descending;
  ValueSet values{.has_null = keeps_nulls || edge.is_null()};
  if (edge.is_null()) {
    if (!keeps_nulls) return {};
  } else if (is_nan(edge)) {
    values.has_nan = true;
    if (keeps_lower) values.intervals.emplace_back();
  } else {
    values.has_nan = !keeps_lower;
    const std::optional<Interval> held =
        narrowed(keeps_lower ? Interval{.high = edge} : Interval{.low = edge}, type);
    if (!held) return {};
    values.intervals.push_back(*held);
  }
  return filter_of(make_predicate(*field, type, Accepted{std::move(values)}));
}

std::optional<Place> Order::start_among(std::span<const TaskIdentity> tasks,
                                        std::vector<std::uint32_t>& tied_files) const {
  const std::optional<Cursor::Tie>& tie = after_.tie;
  if (!tie) return start_;
  const bool are_there = std::ranges::all_of(after_.tied_files, [&](std::uint32_t mark) {
    return std::ranges::find(tasks, mark, &TaskIdentity::mark) != tasks.end();
  });
  std::uint64_t repeat = 0;
  for (std::size_t task = 0; are_there && task < tasks.size(); ++task) {
    if (tasks[task].file != tie->file || repeat++ != tie->repeat) continue;
    tied_files = after_.tied_files;
    return Place{start_->keys, static_cast<std::int64_t>(task), tie->row};
  }
  if (!after_.is_inside_tie) return start_;
  fail(ErrorKind::changed,
       "the cursor lies among rows that tie, in a file that is gone or was rewritten (start again; "
       "with a unique column last in order_by, cursors outlive their files)");
}

std::string Order::cursor(const Place& last, const std::optional<Place>& next,
                          std::span<const TaskIdentity> tasks,
                          std::span<const std::uint32_t> tied_files) const {
  Cursor cursor{.read = read_, .is_inside_tie = next && compare_keys(last, *next) == 0};
  for (const Place::Part& key : last.keys) cursor.keys.push_back(key.value);
  if (tied_files.size() > most_tied_files && !cursor.is_inside_tie) return cursor.text();
  const auto own = tasks.begin() + last.task;
  cursor.tie = {own->file,
                static_cast<std::uint64_t>(
                    std::ranges::count(tasks.begin(), own, own->file, &TaskIdentity::file)),
                last.row};
  cursor.tied_files.assign(
      tied_files.end() - std::ssize(tied_files.last(std::min(tied_files.size(), most_tied_files))),
      tied_files.end());
  return cursor.text();
}

TaskIdentity identity_of(const FileTask& task, const Dataset::State& dataset) {
  const auto identity = [](const std::string& file, std::string_view version) {
    return TaskIdentity{hash_of(file), static_cast<std::uint32_t>(
                                           hash_of(file + std::string(lasting_part(version))))};
  };
  if (dataset.single_file) {
    const Metadata& file = dataset.single_file->metadata();
    return identity(fmt::format("{} {}", file.file_bytes(), file.num_rows()),
                    file.object_version());
  }
  const Source& source = task.file.source();
  const auto* stored = dynamic_cast<const StoredSource*>(&source);
  const std::string location = stored != nullptr ? stored->location() : "";
  return identity(
      fmt::format("{} {}", location.empty() ? source.name() : location, task.num_rows.value_or(0)),
      task.version);
}

}  // namespace marquet
