#include "scan/query.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "arrow/names.hpp"
#include "arrow/variant_type.hpp"
#include "base/fail.hpp"
#include "base/setters.hpp"
#include "base/text.hpp"
#include "filter/node.hpp"
#include "format/keys/footer_keys.hpp"
#include "marquet/option_values.hpp"
#include "scan/follower.hpp"
#include "scan/order.hpp"

namespace marquet {
namespace {

Strings parse_strings(std::string_view text) {
  if (text == "stored") return Strings::stored;
  if (text == "plain") return Strings::plain;
  if (text == "view") return Strings::view;
  if (text == "dictionary") return Strings::dictionary;
  fail(ErrorKind::invalid_argument, "{} is not stored, plain, view or dictionary", quote(text));
}

Variants parse_variants(std::string_view text) {
  if (text == "stored") return Variants::stored;
  if (text == "json") return Variants::json;
  if (text == "values") return Variants::values;
  fail(ErrorKind::invalid_argument, "{} is not stored, json or values", quote(text));
}

void add_order(ReadOptions& options, std::string_view keys) {
  for (const std::string& key : parse_list(keys, true))
    options.order_by.push_back(SortKey::parse(key));
}

constexpr OptionSetter<ReadOptions> read_setters[] = {
    {"limit", [](auto& o, auto v) { o.limit = parse_count(v); }},
    {"strings", [](auto& o, auto v) { o.strings = parse_strings(v); }},
    {"validate_utf8", [](auto& o, auto v) { o.validate_utf8 = parse_switch(v); }},
    {"batch_rows", [](auto& o, auto v) { o.batch_rows = parse_count(v); }},
    {"batch_multiple", [](auto& o, auto v) { o.batch_multiple = parse_count(v); }},
    {"read_ahead_bytes", [](auto& o, auto v) { o.read_ahead_bytes = parse_size(v); }},
    {"timeout", [](auto& o, auto v) { o.timeout = parse_seconds(v); }},
    {"explain", [](auto& o, auto v) { o.explain = parse_switch(v); }},
    {"variants", [](auto& o, auto v) { o.variants = parse_variants(v); }},
    {"order_by", add_order},
    {"after", [](auto& o, auto v) { o.after = v; }},
};

using Origin = OutputColumn::Origin;

void lay_out_strings(DataType& type, Strings strings) {
  if (type.is_decoded_variant) return;
  for (Field& child : type.children) lay_out_strings(child.type, strings);
  if (strings == Strings::stored || !type.is_variable_length()) return;
  type.layout = strings == Strings::view ? Layout::view : Layout::plain;
  if (strings != Strings::dictionary) {
    type.dictionary.reset();
  } else if (!type.dictionary) {
    type.dictionary.emplace();
  }
}

DataType type_of_documents(Variants variants) {
  if (variants != Variants::values) return {TypeId::json};
  DataType type = unshredded_variant();
  type.is_decoded_variant = true;
  return type;
}

void decode_variants(Field& field, Variants variants) {
  if (variants == Variants::stored) return;
  if (is_variant(field.type)) {
    field.type = type_of_documents(variants);
    std::erase_if(field.metadata,
                  [](const auto& entry) { return entry.first.starts_with("ARROW:extension:"); });
  } else {
    for (Field& child : field.type.children) decode_variants(child, variants);
  }
}

void check_row_groups(std::vector<std::size_t>& ordinals, const std::optional<File>& file) {
  if (!file) fail(ErrorKind::invalid_argument, "row groups can be chosen only in a single file");
  std::ranges::sort(ordinals);
  const std::size_t count = file->metadata().row_groups().size();
  if (!ordinals.empty() && ordinals.back() >= count) {
    fail(ErrorKind::invalid_argument, "{}: no row group {} (it has {})", file->name(),
         ordinals.back(), count);
  }
}

RowRange only_row(std::int64_t row) {
  if (row < 0 || row == INT64_MAX) fail(ErrorKind::invalid_argument, "no row {}", row);
  return {row, row + 1};
}

RowChange row_change_of(const Query& query) {
  const bool takes_all = query.filter.kind() == Filter::Kind::always && !query.rows &&
                         !query.options.row_groups.items && !query.options.limit &&
                         query.options.after.empty() && !query.exact_rows && !query.shuffle;
  if (!takes_all) return RowChange::choice;
  return query.options.order_by.empty() ? RowChange::none : RowChange::order;
}

/// The metadata of a query's result. Working it out takes longer than a lookup from the cache, so
/// each thread keeps its last few answers.
KeyValues keys_of_result(const Query& query) {
  const std::shared_ptr<const Schema>& stored = query.dataset->schema;
  if (!describes_rows(stored->metadata)) return stored->metadata;
  if (query.options.variants != Variants::stored)
    return derived_keys(*stored, query.schema.fields, row_change_of(query));
  struct Answer {
    std::weak_ptr<const Schema> stored;
    std::optional<std::vector<std::string>> columns;
    RowChange change = RowChange::none;
    KeyValues keys;
  };
  thread_local std::array<Answer, 8> answers;
  thread_local std::size_t oldest = 0;
  const auto& columns = query.options.columns.items;
  const RowChange change = row_change_of(query);
  for (const Answer& answer : answers) {
    if (answer.stored.lock() == stored && answer.change == change && answer.columns == columns) {
      return answer.keys;
    }
  }
  Answer& answer = answers[oldest++ % answers.size()];
  answer = {stored, columns, change, derived_keys(*stored, query.schema.fields, change)};
  return answer.keys;
}

bool is_tested(const Expression::Node& node, const Schema& schema, const FieldPath& column) {
  if (const auto* test = std::get_if<ColumnCondition>(&node.content)) {
    FieldFinder fields(schema.fields);
    return find_route(schema, fields, *test).path == column;
  }
  if (node.operands.empty()) return false;
  if (node.is(Connective::negation)) return is_tested(*node.operands.front(), schema, column);
  return std::ranges::any_of(node.chain(), [&](const Expression::Node* operand) {
    return is_tested(*operand, schema, column);
  });
}

/// Throws a fatal doubt of a column that the query names, and returns the others.
std::vector<std::string> raise_doubts(const Query& query, const Expression& where) {
  std::vector<std::string> notes;
  for (const ColumnDoubt& doubt : query.dataset->doubts) {
    const auto holds_it = [&](const OutputColumn& column) {
      const FieldPath& path = column.route ? column.route->path : column.path;
      return column.origin == Origin::field &&
             std::ranges::mismatch(path, doubt.column).in1 == path.end();
    };
    const bool is_ordered_by =
        query.ordering && std::ranges::any_of(query.ordering->columns(), holds_it);
    if (std::ranges::none_of(query.columns, holds_it) && !is_ordered_by &&
        !is_tested(where.node(), *query.dataset->schema, doubt.column)) {
      continue;
    }
    if (doubt.is_fatal) throw Error(ErrorKind::invalid_argument, doubt.message);
    if (std::ranges::find(notes, doubt.message) == notes.end()) notes.push_back(doubt.message);
  }
  return notes;
}

}  // namespace

std::shared_ptr<const Dataset::State> as_dataset(const File& file) {
  const File::Handle& handle = *file.handle();
  if (handle.follower) return handle.follower->rows();
  Dataset::State state{.schema = {file.handle(), &file.schema()}, .single_file = file};
  state.options.runtime = handle.runtime;
  if (handle.one_shot) state.options.opening = handle.opening;
  return std::make_shared<const Dataset::State>(std::move(state));
}

OutputColumn column_at_end_of(const Route& route) {
  return {.path = route.column(),
          .route = route.is_plain() ? nullptr : std::make_shared<const Route>(route)};
}

std::pair<OutputColumn, Field> resolve_column(const Schema& schema, FieldFinder& fields,
                                              const std::string& name, Variants variants) {
  if (name == "_file" && !fields.find(name)) {
    return {{Origin::file_name}, {.name = name, .type = {TypeId::string}, .nullable = false}};
  }
  if (name == "_row" && !fields.find(name)) {
    return {{Origin::row_number}, {.name = name, .type = {TypeId::int64}, .nullable = false}};
  }
  const Route route = find_route(schema, fields, name);
  Field field = route.inside ? Field{.type = type_of_documents(variants)} : schema.at(route.path);
  if (!route.inside) decode_variants(field, variants);
  if (route.lists != 0)
    field = {.type = route.followed(schema.at(route.column()).type, std::move(field.type))};
  field.name = name;
  field.nullable = field.nullable || !route.is_plain();
  for (FieldPath above = route.column(); above.size() > 1;) {
    above.pop_back();
    field.nullable = field.nullable || schema.at(above).nullable;
  }
  return {column_at_end_of(route), std::move(field)};
}

void ReadOptions::set(std::string_view name, std::string_view value) {
  OptionTable<ReadOptions>{read_setters}.set(*this, name, value);
}

std::vector<std::string> ReadOptions::names() {
  return OptionTable<ReadOptions>{read_setters}.names();
}

Expression expression_of(const ReadOptions& options) {
  if (const auto* text = std::get_if<std::string>(&options.where)) {
    return Expression::parse(*text, options.params);
  }
  if (!options.params.empty()) fail(ErrorKind::invalid_argument, "params go with a filter in text");
  return std::get<Expression>(options.where);
}

Query::Query(std::shared_ptr<const Dataset::State> from, ReadOptions read_options)
    : dataset(std::move(from)), options(std::move(read_options)) {
  const Schema& stored = *dataset->schema;
  if (options.limit.value_or(0) < 0) {
    fail(ErrorKind::invalid_argument, "the limit cannot be negative ({})", *options.limit);
  }
  if (options.batch_multiple == 0 ||
      options.batch_multiple > std::max<std::size_t>(options.batch_rows, 1)) {
    fail(ErrorKind::invalid_argument, "batch_multiple must be from 1 to batch_rows");
  }
  if (options.batch_rows == 0)
    fail(ErrorKind::invalid_argument, "a batch must have room for a row");
  if (options.row_groups.items) check_row_groups(*options.row_groups.items, dataset->single_file);
  if (options.rows.items) {
    for (const RowRange range : *options.rows.items) {
      if (range.begin >= 0 && range.end >= range.begin) continue;
      fail(ErrorKind::invalid_argument, "{}:{} is not a range of rows", range.begin, range.end);
    }
    rows = RowSelection::from_ranges(*options.rows.items);
  }

  if (options.columns.items) {
    FieldFinder fields(stored.fields);
    columns.reserve(options.columns.items->size());
    schema.fields.reserve(options.columns.items->size());
    for (const std::string& name : *options.columns.items) {
      auto [column, field] = resolve_column(stored, fields, name, options.variants);
      columns.push_back(std::move(column));
      schema.fields.push_back(std::move(field));
    }
  } else {
    schema.fields = stored.fields;
    for (std::size_t at = 0; at < stored.fields.size(); ++at) {
      columns.push_back({Origin::field, {at}});
      decode_variants(schema.fields[at], options.variants);
    }
  }
  for (Field& field : schema.fields) lay_out_strings(field.type, options.strings);
  Expression where = expression_of(options);
  if (!options.order_by.empty()) {
    ordering = std::make_shared<const Order>(stored, options, where);
  } else if (!options.after.empty()) {
    fail(ErrorKind::invalid_argument, "after needs the order_by that its cursor came from");
  }
  notes = raise_doubts(*this, where);
  if (dataset->interpret) {
    where = dataset->interpret(where);
    options.where = where;
    options.params.clear();
  }
  filter = Filter(where, stored);
  schema.metadata = keys_of_result(*this);
}

void Query::refuse_other_choices(std::string_view operation) const {
  if (filter.kind() != Filter::Kind::always || rows || options.row_groups.items || options.limit) {
    fail(ErrorKind::invalid_argument, "{} does not go with where, rows, row_groups or limit",
         operation);
  }
  if (ordering) fail(ErrorKind::invalid_argument, "{} does not go with order_by", operation);
}

/// Gives the different rows of a `take`, sorted.
template <typename Row>
std::vector<Row> Query::note_order(const std::vector<Row>& wanted) {
  refuse_other_choices("take");
  if (wanted.size() > UINT32_MAX) fail(ErrorKind::limit_exceeded, "take is limited to 2^32 rows");
  std::vector<Row> sorted = wanted;
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  exact_rows = std::ssize(sorted);
  schema.metadata = keys_of_result(*this);
  if (sorted == wanted) return sorted;
  for (const Row& row : wanted)
    order.push_back(
        static_cast<std::uint32_t>(std::ranges::lower_bound(sorted, row) - sorted.begin()));
  return sorted;
}

void Query::take(const std::vector<std::int64_t>& row_numbers) {
  const std::optional<File>& file = dataset->single_file;
  RowSelection chosen;
  for (const std::int64_t row : note_order(row_numbers)) {
    if (file && row >= file->metadata().num_rows()) {
      fail(ErrorKind::invalid_argument, "{}: no row {} (it has {})", file->name(), row,
           file->metadata().num_rows());
    }
    chosen.add(only_row(row));
  }
  rows = std::move(chosen);
}

void Query::take_at(std::vector<RowAddress> addresses) {
  for (RowAddress& address : addresses) address.file = address_of(address.file);
  if (const std::optional<File>& file = dataset->single_file) {
    const std::string own = address_of(file->name());
    std::vector<std::int64_t> numbers;
    for (const RowAddress& address : addresses) {
      if (address.file != own)
        fail(ErrorKind::invalid_argument, "{}: a row of {} is not one of this file", file->name(),
             quote(address.file));
      numbers.push_back(address.row);
    }
    return take(numbers);
  }
  std::map<std::string, RowSelection> by_file;
  for (const RowAddress& address : note_order(addresses))
    by_file[address.file].add(only_row(address.row));
  Dataset::State chosen = *dataset;
  chosen.finder = tasks_by_name(dataset->finder, std::move(by_file));
  dataset = std::make_shared<const Dataset::State>(std::move(chosen));
}

void Query::shuffle_by(const ShuffleOptions& how) {
  refuse_other_choices("shuffled");
  if (how.batch_rows == 0 || how.batch_rows > INT32_MAX)
    fail(ErrorKind::invalid_argument, "batch_rows must be from 1 to {}", INT32_MAX);
  if (how.rank >= how.ranks || how.ranks > INT32_MAX)
    fail(ErrorKind::invalid_argument, "there is no rank {} among {} (they count from 0)", how.rank,
         how.ranks);
  shuffle = how;
  schema.metadata = keys_of_result(*this);
}

FileQuery Query::for_file(std::shared_ptr<const File::Handle> file, const FileTask& task,
                          std::int64_t first_row) const {
  const Mapping mapping = dataset->single_file
                              ? Mapping(file->metadata)
                              : Mapping(file->metadata, *dataset->schema, dataset->options,
                                        task.constants, dataset->constants_win);
  FileQuery query{.leaves = file->metadata.columns(),
                  .filter = FileFilter(filter, mapping),
                  .row_groups = options.row_groups.items,

                  .limit = options.limit,
                  .memory_bytes = options.read_ahead_bytes,
                  .validate_utf8 = options.validate_utf8,
                  .only_counts = only_counts()};
  if (rows) {
    query.rows =
        rows->slice({first_row, first_row + file->metadata.num_rows()}).shifted(-first_row);
  }
  if (task.rows) query.rows = query.rows ? query.rows->intersect(*task.rows) : task.rows;

  query.columns.reserve(columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const DataType& type = schema.fields[at].type;
    switch (columns[at].origin) {
      case Origin::field:
        query.columns.push_back(columns[at].route ? mapping.picked(columns[at].route, type)
                                                  : mapping.column(columns[at].path, type));
        break;
      case Origin::task_number:
        query.columns.push_back({.type = type, .constant = task.number});
        break;
      case Origin::file_name:
        query.columns.push_back({.type = type, .constant = file->name});
        break;
      case Origin::row_number:
        query.columns.push_back({.kind = FieldPlan::Kind::row_number,
                                 .type = type,
                                 .start = columns[at].start,
                                 .step = columns[at].step});
        break;
    }
    query.columns.back().add_leaves(query.output_leaves);
  }
  std::ranges::sort(query.output_leaves);
  query.file = std::move(file);
  return query;
}

std::optional<Query> Query::with_pandas_index(Scan::Purpose purpose) const {
  using Purpose = Scan::Purpose;
  // Whoever chooses the columns of a file gets just those. In a frame, an index is not a column.
  if (options.columns.items && purpose != Purpose::frame) return std::nullopt;
  Schema stored = *dataset->schema;
  Query query = *this;
  for (const std::string& name : index_columns(stored.metadata)) {
    const std::optional<FieldPath> path = stored.find(name);
    if (!path || schema.find(name)) continue;
    query.columns.push_back({Origin::field, *path});
    query.schema.fields.push_back(stored.at(*path));
  }

  const RowChange change = row_change_of(*this);
  const std::optional<File>& file = dataset->single_file;
  const bool rows_move = change != RowChange::none || purpose >= Purpose::sort;
  const bool needs_name = purpose == Purpose::copy || purpose == Purpose::merge;
  for (const RangeIndex& range : range_indexes(stored)) {
    if (!file || !rows_move || range.length != file->metadata().num_rows()) continue;
    if (!(needs_name ? range.is_named : range.is_data)) continue;
    query.columns.push_back({Origin::row_number, {}, range.start, range.step});
    query.schema.fields.push_back(range.field);
    stored = with_index_column(std::move(stored), range);
  }
  if (query.columns.size() == columns.size()) return std::nullopt;
  query.schema.metadata = derived_keys(stored, query.schema.fields, change);
  if (plan_again) {
    query.plan_again = [plan = plan_again, purpose](auto files, const auto& names) {
      const Query plain = plan(std::move(files), names);
      return plain.with_pandas_index(purpose).value_or(plain);
    };
  }
  return query;
}

Query Query::without_columns() const {
  Query query = *this;
  query.columns.clear();
  query.schema.fields.clear();
  if (options.after.empty()) query.ordering = nullptr;
  if (plan_again) {
    query.plan_again = [plan = plan_again](auto files, const auto& names) {
      return plan(std::move(files), names).without_columns();
    };
  }
  return query;
}

TaskQuery for_finder(const std::shared_ptr<const Query>& query) {
  // Rows are numbered through every file, so with row numbers none may be left out.
  TaskQuery told =
      query->rows ? TaskQuery() : TaskQuery{.filter = query->filter, .limit = query->options.limit};
  for (const OutputColumn& column : query->columns) {
    if (column.origin == Origin::field) told.columns.push_back(column.path);
  }
  if (query->only_counts()) add_tested_columns(told.filter, told.bounded);
  if (query->needs_footers) return told;
  told.leaves = [query](const File& file, const FileTask& task) {
    const FileQuery own = query->for_file(file.handle(), task, 0);
    return own.leaves_for(own.filter);
  };
  return told;
}

}  // namespace marquet
