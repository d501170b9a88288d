#include "operations/input_columns.hpp"

#include <deque>
#include <map>
#include <set>

#include "arrow/names.hpp"
#include "arrow/unite.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "dataset/schema_union.hpp"
#include "format/keys/footer_keys.hpp"
#include "text/infer/column_plan.hpp"

namespace marquet {
namespace {

/// Whether a cast to text has to spell the values out.
bool needs_spelling(const DataType& type) {
  return !type.is_nested() && !type.is_variable_length() && type.id != TypeId::fixed_binary;
}

Array spelled_out(const Array& values, const DataType& type) {
  ArrayBuilder texts({.id = TypeId::string});
  for (std::size_t row = 0; row < values.length; ++row) {
    const Value value = value_at(values, type, row);
    value.is_null() ? texts.append_null() : texts.append_bytes(to_string(value, type));
  }
  return texts.finish();
}

/// The places of the columns of `schema` that are among those chosen. By default that is all, but
/// for a leftover pandas index that a table does not expect.
std::vector<std::size_t> chosen_places(const Schema& schema, const InputOptions& options) {
  const Schema& table = options.text.table_schema;
  const bool are_listed = options.columns.items.has_value();
  std::vector<std::string> names = options.columns.items.value_or(std::vector<std::string>());
  if (!are_listed && !table.fields.empty()) names = leftover_index_columns(schema.metadata, table);
  const std::set<std::string_view> named(names.begin(), names.end());
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < schema.fields.size(); ++place) {
    if (named.contains(schema.fields[place].name) == are_listed) places.push_back(place);
  }
  return places;
}

/// The chosen columns of one input, with the types that are declared for them.
Schema as_declared(const Schema& input, const InputOptions& options) {
  Schema schema;

  const std::vector<Field>& declared = options.text.schema.fields;
  FieldFinder declarations(declared);
  for (const std::size_t place : chosen_places(input, options)) {
    Field& field = schema.fields.emplace_back(input.fields[place]);
    const auto given = declarations.position(field.name);
    if (!given) continue;
    if (field.type != declared[*given].type) forget_type_metadata(field);
    field.type = declared[*given].type;
  }
  return schema;
}

void check_against_table(const Schema& schema, const Schema& table, const std::string& place) {
  if (table.fields.empty()) return;
  const NameIndex known(table.fields);
  for (const Field& field : schema.fields) {
    if (known.find(field.name)) continue;
    fail(ErrorKind::invalid_argument,
         "{}the table has no column {}{} (--columns names those to keep)", place, quote(field.name),
         suggestion(field.name, known.names()));
  }
}

/// The columns of inputs that disagree, if they are Parquet and would be united in a folder.
std::optional<std::vector<Field>> as_in_a_folder(std::span<const InputSchema> inputs,
                                                 const InputOptions& options) {
  std::deque<Schema> schemas;
  std::vector<Member> members;
  for (const InputSchema& input : inputs) {
    const Schema& schema = schemas.emplace_back(as_declared(*input.schema, options));
    if (input.files.empty() || repeated_field(schema.fields) != nullptr) return std::nullopt;
    for (const File& file : input.files) members.push_back({&file, &schema});
  }
  std::vector<ColumnDoubt> doubts;
  std::vector<Field> fields = unite_columns(members, doubts);
  return doubts.empty() ? std::optional(std::move(fields)) : std::nullopt;
}

void add_input(Schema& all, const Schema& schema, const std::string& name) {
  const Field* clash =
      all.fields == schema.fields ? nullptr : unite_fields(all.fields, schema.fields);
  if (clash == nullptr) return;
  const DataType& before = all.fields[*FieldFinder(all.fields).position(clash->name)].type;
  const bool may_be_double = before.is_floating() || clash->type.is_floating();
  const bool has_text = before.is_text() || clash->type.is_text();
  fail(ErrorKind::invalid_argument, "{}: column {} is {}, but {} in the inputs before it (try {})",
       name, quote(clash->name), to_string(clash->type), to_string(before),
       text::schema_flag(clash->name, may_be_double && !has_text ? "double" : "string"));
}

/// Throws for a column that the options name and no input has.
void check_named_columns(std::span<const InputSchema> inputs, const InputOptions& options) {
  std::set<std::string> names;
  for (const InputSchema& input : inputs) {
    for (const Field& field : input.schema->fields) names.insert(field.name);
  }
  const auto expect = [&](const std::string& name) {
    if (names.contains(name)) return;
    fail(ErrorKind::invalid_argument, "no column {}{}", quote(name),
         suggestion(name, std::vector(names.begin(), names.end())));
  };
  for (const Field& declared : options.text.schema.fields) {
    if (!options.text.allow_missing_columns) expect(declared.name);
  }
  for (const std::string& name : options.columns.items.value_or(std::vector<std::string>()))
    expect(name);
}

std::vector<Field> in_order(const std::vector<Field>& fields,
                            const std::vector<std::string>& names) {
  FieldFinder finder(fields);
  std::set<std::string_view> seen;
  std::vector<Field> ordered;
  for (const std::string& name : names) {
    if (seen.insert(name).second) ordered.push_back(fields[finder.position(name).value()]);
  }
  return ordered;
}

void tell_of_doubtful_columns(const Schema& schema, const InputOptions& options,
                              const std::function<void(const std::string&)>& tell) {
  std::map<std::string, std::string> spellings;
  for (const Field& field : schema.fields) {
    const auto [first, added] = spellings.try_emplace(to_lower(field.name), field.name);
    if (added || first->second == field.name) continue;
    tell(fmt::format("{} and {} are kept as two columns, though only their letter case differs",
                     quote(first->second), quote(field.name)));
  }
  if (options.columns.items) return;
  FieldFinder given(schema.fields);
  for (const Field& field : options.text.table_schema.fields) {
    if (!field.nullable || given.position(field.name)) continue;
    tell(fmt::format("the input has no column {}, so it is null", quote(field.name)));
  }
}

}  // namespace

Schema unite_inputs(std::span<const InputSchema> inputs, const InputOptions& options,
                    const std::function<void(const std::string&)>& tell) {
  Schema all;
  std::optional<Error> clash;
  for (const InputSchema& input : inputs) {
    const Schema schema = as_declared(*input.schema, options);
    if (!options.evolve)
      check_against_table(schema, options.text.table_schema,
                          inputs.size() == 1 ? input.name + ": " : "");
    if (&input == inputs.data()) all = schema;
    if (!clash) clash = failure_of([&] { add_input(all, schema, input.name); });
  }
  if (clash) {
    std::optional<std::vector<Field>> fields = as_in_a_folder(inputs, options);
    if (!fields) throw Error(*clash);
    all.fields = std::move(*fields);
  }
  check_named_columns(inputs, options);
  if (options.columns.items) all.fields = in_order(all.fields, *options.columns.items);
  tell_of_doubtful_columns(all, options, tell);

  std::vector<const Schema*> schemas;
  for (const InputSchema& input : inputs) schemas.push_back(input.schema);
  all.metadata = merged_keys(schemas, all.fields);
  // A key that is not understood may speak of a column that was left out.
  if (options.columns.items) {
    std::erase_if(all.metadata, [](const auto& entry) { return !describes_rows({entry}); });
  }
  return all;
}

InputFitting::InputFitting(const Schema& input, const Schema& united, const InputOptions& options) {
  const std::vector<Field>& declared = options.text.schema.fields;
  FieldFinder declarations(declared);
  for (const std::size_t place : chosen_places(input, options)) {
    Kept& kept = kept_.emplace_back(Kept{place});
    Field& field = schema_.fields.emplace_back(input.fields[place]);
    const auto given = declarations.position(field.name);
    if (given && declared[*given].type.id == TypeId::string && needs_spelling(field.type)) {
      kept.spelled_from = std::exchange(field.type, {.id = TypeId::string});
    }
  }
  fitting_.emplace(schema_, united, Fit::united);
}

Batch InputFitting::apply(Batch batch) const {
  Batch chosen{.num_rows = batch.num_rows};
  for (const auto& [place, spelled_from] : kept_) {
    Array& column = batch.columns[place];
    chosen.columns.push_back(spelled_from ? spelled_out(column, *spelled_from) : std::move(column));
  }
  return fitting_->apply(std::move(chosen));
}

}  // namespace marquet
