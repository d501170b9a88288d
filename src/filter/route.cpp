#include "filter/route.hpp"

#include "arrow/copying.hpp"
#include "arrow/layout.hpp"
#include "arrow/value_kinds.hpp"
#include "arrow/variant_type.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "filter/operands.hpp"
#include "filter/predicate.hpp"

namespace marquet {

namespace {

bool holds_documents(const DataType& type) { return type.id == TypeId::json || is_variant(type); }

/// Makes a route a step at a time.
class RouteFinder {
 public:
  RouteFinder(const Schema& schema, FieldFinder& fields, const ColumnCondition& named)
      : schema_(schema), named_(named) {
    const std::span<const std::string> names = named.column;
    const auto find_first = [&](std::size_t count) {
      const std::optional<FieldPath> path = fields.follow(names.first(count));
      return path ? path : fields.find(dotted(names.first(count)));
    };
    std::size_t used = names.size();
    std::optional<FieldPath> path = find_first(used);
    for (std::size_t count = 1; !path && count < names.size(); ++count) {
      path = find_first(used = count);
      if (path && schema.at(*path).type.id == TypeId::structure &&
          !is_variant(schema.at(*path).type))
        path.reset();
    }
    route_.path = path ? std::move(*path) : fields.resolve(names);
    route_.column_depth = route_.path.size();
    for (const std::string& name : names.subspan(used)) steps_.push_back({name, true});
    steps_.insert(steps_.end(), named.steps.begin(), named.steps.end());
  }

  Route find() && {
    for (std::span<const PathStep> steps = steps_; !steps.empty() && !route_.inside;
         steps = steps.subspan(1)) {
      const bool is_list = type().id == TypeId::list;
      enter_lists();
      if (is_list && type().id != TypeId::map && bytes_of(steps.front().key) == nullptr)
        refuse("a list's items are reached by ANY, and not by number");
      if (leads_into_documents(steps)) {
        enter_documents(steps);
      } else if (type().id == TypeId::map) {
        enter_map(steps.front());
      } else {
        enter_struct(steps.front());
      }
    }
    if (named_.is_any && !route_.inside) {
      enter_lists();
      if (is_variant(type()) || (route_.lists == 0 && type().id == TypeId::json))
        route_.inside.emplace();
    }
    return std::move(route_);
  }

 private:
  const DataType& type() const { return schema_.at(route_.path).type; }

  [[noreturn]] void refuse(std::string_view cause) const {
    const ColumnCondition spelled{.column = named_.column, .steps = named_.steps};
    fail(ErrorKind::invalid_argument, "no column {}: {}",
         quote(spelled.is_dotted() ? dotted(spelled.column) : operand_text(spelled)), cause);
  }

  void enter_lists() {
    for (; type().id == TypeId::list; ++route_.lists) route_.path.push_back(0);
  }

  /// Any text may hold JSON, but a dot after it is more often a mistake.
  bool leads_into_documents(std::span<const PathStep> steps) const {
    if (!holds_documents(type())) return type().is_text() && !steps.front().is_dotted;
    std::vector<std::string> names;
    for (const PathStep& step : steps) {
      if (!step.is_dotted) return true;
      names.push_back(*bytes_of(step.key));
    }
    return !FieldFinder(type().children).follow(names);
  }

  void enter_documents(std::span<const PathStep> steps) {
    DocumentPath& inside = route_.inside.emplace();
    for (const PathStep& step : steps) {
      if (const std::string* name = bytes_of(step.key)) {
        inside.emplace_back(*name);
      } else if (const std::optional<Value> number = exactly_as(step.key, {TypeId::uint32});
                 number && !number->is_null()) {
        inside.emplace_back(static_cast<std::size_t>(*number->get<std::int64_t>()));
      } else {
        refuse(fmt::format("{} is neither a name nor an item's number, from 0",
                           quote(to_string(step.key))));
      }
    }
  }

  void enter_map(const PathStep& step) {
    const std::vector<Field>& entry = type().children[0].type.children;
    if (step.is_dotted)
      refuse(fmt::format("a map's key goes in brackets, as in ['{}']",
                         printable(*bytes_of(step.key))));
    if (entry.size() != 2) refuse("the map has no values");
    const ColumnCondition is_key{.test = ComparedWith{Comparison::equal, step.key}};
    Result<Accepted> accepted = attempt([&] { return values_giving(true, is_key, entry[0].type); });
    if (!accepted.ok()) refuse(accepted.error().what());
    route_.keys.push_back(make_predicate({}, entry[0].type, std::move(accepted).value()));
    route_.path.insert(route_.path.end(), {0, 1});
  }

  void enter_struct(const PathStep& step) {
    const std::string* name = bytes_of(step.key);
    if (type().id != TypeId::structure || name == nullptr) {
      refuse(type().is_text() ? fmt::format("it is inside text (if that is JSON, write ['{}'])",
                                            printable(*name))
                              : fmt::format("it is inside {}", to_string(type())));
    }
    const std::optional<std::size_t> position = FieldFinder(type().children).position(*name);
    if (!position) {
      refuse(fmt::format("there is no field {}{}", quote(*name),
                         suggestion(*name, NameIndex(type().children).names())));
    }
    if (route_.column_depth == route_.path.size()) ++route_.column_depth;
    route_.path.push_back(*position);
  }

  const Schema& schema_;
  const ColumnCondition& named_;
  std::vector<PathStep> steps_;
  Route route_;
};

/// A name in `columns` needs quotes only where it has brackets or quotes itself.
ColumnCondition column_named(std::string_view name) {
  if (name.find_first_of("[\"`") != name.npos) {
    Result<std::optional<ColumnCondition>> parsed = attempt([&] {
      Tokens tokens(name);
      const Operand operand = OperandReader(tokens, {}).operand();
      const bool is_path = operand.column() != nullptr && !operand.column()->is_any &&
                           tokens.peek().kind == Token::Kind::end;
      return is_path ? std::optional(*operand.column()) : std::nullopt;
    });
    if (parsed.ok() && parsed.value()) return *parsed.value();
  }
  ColumnCondition named;
  for (const std::string_view part : split(name, '.')) named.column.emplace_back(part);
  return named;
}

Array with_nulls_of(const Array& parent, Array child) {
  if (parent.null_count == 0 || child.null_count == child.length) return child;
  set_validity(child, make_bitmap(child.length, [&](std::size_t row) {
                 return !parent.is_null(row) && !child.is_null(row);
               }));
  return child;
}

/// Where a key stands twice, the format says that the last counts.
Array values_at_key(const Array& map, const DataType& type, const Predicate& key) {
  const Array& entries = map.children[0];
  const Buffer is_key = key.evaluate(entries.children[0]);
  BufferBuilder places(map.length * sizeof(std::uint32_t));
  Array found{.length = map.length};
  set_validity(found, make_bitmap(map.length, [&](std::size_t row) {
                 const std::size_t begin = offset_at(map, row);
                 std::size_t end = map.is_null(row) ? begin : offset_at(map, row + 1);
                 while (end > begin && !get_bit(is_key.data(), end - 1)) --end;
                 places.as<std::uint32_t>()[row] =
                     static_cast<std::uint32_t>(end == begin ? 0 : end - 1);
                 return end != begin;
               }));
  const DataType& value_type = type.children[0].type.children[1].type;
  if (found.null_count == found.length) return repeat({}, value_type, map.length);
  found.values = places.finish();
  return look_up(entries.children[1], value_type, found);
}

Array follow_from(const Array& array, const DataType& type, std::span<const std::size_t> path,
                  std::span<const Predicate> keys, const Route::AtEnd& at_end) {
  if (path.empty()) return at_end(array, type);
  const DataType& inner = type.children[path.front()].type;
  if (type.id == TypeId::map) {
    return follow_from(values_at_key(array, type, keys.front()), inner.children[1].type,
                       path.subspan(2), keys.subspan(1), at_end);
  }
  if (type.id == TypeId::structure) {
    return follow_from(with_nulls_of(array, array.children[path.front()]), inner, path.subspan(1),
                       keys, at_end);
  }
  Array list = array;
  list.children[0] = follow_from(array.children[0], inner, path.subspan(1), keys, at_end);
  return list;
}

}  // namespace

DataType Route::needed(DataType column_type, DataType end) const {
  DataType* type = &column_type;
  bool is_entry = false;
  for (const std::size_t position : below_column()) {
    for (std::size_t other = is_entry ? 1 : 0; other < type->children.size(); ++other) {
      if (other != position) type->children[other].type = {};
    }
    is_entry = type->id == TypeId::map;
    type = &type->children[position].type;
  }
  *type = std::move(end);
  return column_type;
}

DataType Route::followed(const DataType& column_type, DataType end) const {
  std::vector<const Field*> items;
  const DataType* type = &column_type;
  for (const std::size_t position : below_column()) {
    if (type->id == TypeId::list) items.push_back(&type->children.front());
    type = &type->children[position].type;
  }
  for (; !items.empty(); items.pop_back())
    end = DataType::list({items.back()->name, std::move(end)});
  return end;
}

Array Route::follow(const Array& values, const DataType& column_type, const AtEnd& at_end) const {
  return follow_from(values, column_type, below_column(), keys, at_end);
}

Route find_route(const Schema& schema, FieldFinder& fields, const ColumnCondition& condition) {
  Route route = RouteFinder(schema, fields, condition).find();
  const DataType& type = schema.at(route.path).type;
  if (!route.inside && is_variant(type) && !std::holds_alternative<IsNull>(condition.test))
    route.inside.emplace();
  const auto refuse = [&](const std::string& cause) {
    fail(ErrorKind::invalid_argument, "filter, column {}: {}", quote(operand_text(condition)),
         cause);
  };
  if (!condition.is_any && route.lists != 0)
    refuse(fmt::format("it is inside a list (write ANY({}))", printable(operand_text(condition))));
  if (condition.is_any && route.lists == 0 && !route.inside && type.id != TypeId::null)
    refuse(fmt::format("ANY needs a list, and this is {}", to_string(type)));
  return route;
}

Route find_route(const Schema& schema, FieldFinder& fields, std::string_view name) {
  if (const std::optional<FieldPath> path = fields.find(name)) return {*path, path->size()};
  return RouteFinder(schema, fields, column_named(name)).find();
}

Route find_key(const Schema& schema, std::string_view name) {
  FieldFinder fields(schema.fields);
  Route route = find_route(schema, fields, name);
  for (; schema.at(route.path).type.id == TypeId::list; ++route.lists) route.path.push_back(0);
  if (route.inside || !route.keys.empty()) {
    fail(ErrorKind::invalid_argument,
         "column {} is inside a map, JSON or a variant, so it cannot be a key", quote(name));
  }
  if (const DataType& type = schema.at(route.path).type; type.is_nested()) {
    fail(ErrorKind::invalid_argument, "column {} is {}, not a single value, so it cannot be a key",
         quote(name), to_string(type));
  }
  return route;
}

std::optional<Route> route_to_key(const Schema& schema, const FieldPath& path) {
  Route route{.path = {path.front()}, .column_depth = 1};
  for (const std::size_t position : std::span(path).subspan(1)) {
    const TypeId parent = schema.at(route.path).type.id;
    if (parent == TypeId::map) return std::nullopt;
    if (parent == TypeId::list) ++route.lists;
    if (route.lists == 0) ++route.column_depth;
    route.path.push_back(position);
  }
  return route;
}

std::string name_of_key(const Schema& schema, const FieldPath& path) {
  const Field* field = &schema.fields[path.front()];
  std::string name = field->name;
  for (const std::size_t position : std::span(path).subspan(1)) {
    const bool is_item = field->type.id == TypeId::list;
    field = &field->type.children[position];
    if (!is_item) name += '.' + field->name;
  }
  return name;
}

}  // namespace marquet
