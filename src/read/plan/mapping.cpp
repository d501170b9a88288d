#include "read/plan/mapping.hpp"

#include <algorithm>

#include "arrow/variant_type.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "document/output.hpp"
#include "format/keys/footer_keys.hpp"
#include "format/outline.hpp"

namespace marquet {
namespace {

using Kind = FieldPlan::Kind;

bool is_list(const DataType& type) { return type.id == TypeId::list || type.id == TypeId::map; }

FieldLevels levels_of_child(const DataType& parent, FieldLevels levels, const Field& child) {
  if (is_list(parent)) {
    ++levels.repetition;
    levels.slot = ++levels.present;
  }
  if (child.nullable) ++levels.present;
  return levels;
}

const std::string& stored_name(const Field& field, const DatasetOptions& options) {
  const auto names = options.name_mapping.find(field.field_id.value_or(-1));
  return names == options.name_mapping.end() || names->second.empty() ? field.name
                                                                      : names->second.front();
}

/// Whether the schema is a table's, which then says more of a column than any file does.
bool is_of_table(const DatasetOptions* options) {
  return options != nullptr && (options->by_field_id || options->by_stored_name);
}

}  // namespace

Mapping::Mapping(const Metadata& file) : file_(file), wanted_(file.schema()) {}

Mapping::Mapping(const Metadata& file, const Schema& wanted, const DatasetOptions& options,
                 std::span<const std::pair<FieldPath, Value>> constants, bool constants_win)
    : file_(file),
      wanted_(wanted),
      options_(&options),
      constants_(constants),
      constants_win_(constants_win) {
  const auto has_id = [](const Field& field) { return field.field_id.has_value(); };
  if (options.by_field_id && options.name_mapping.empty() &&
      std::ranges::none_of(file.schema().fields, has_id)) {
    fail(ErrorKind::invalid_argument,
         "its columns have no field ids, and there is no name mapping to find them by");
  }
}

FieldPlan Mapping::column(const FieldPath& path, const DataType& type) const {
  return column(path, type, nullptr);
}

FieldPlan Mapping::column(const FieldPath& path, const DataType& type, const Inside* inside) const {
  const std::optional<Place> place = locate(path);
  if (!place) return missing_member(type, path);
  FieldPath growing = path;
  FieldPlan column = plan(place, wanted_.at(path), type, growing, inside);
  // Taken out of its struct, a required field is null wherever the struct is.
  if (path.size() > 1) column.required = false;
  return column;
}

FieldPlan Mapping::filter_column(const FieldPath& path) const {
  const std::optional<Place> place = locate(path);
  const DataType& wanted = wanted_.at(path).type;
  if (!place) {
    FieldPlan made = column(path, wanted);
    // A test is run where the pages of its leaf are, so one on row numbers goes with the first.
    if (made.kind == Kind::row_number) made.leaf = 0;
    return made;
  }
  if (is_as_good_as_null(*place, wanted)) return column(path, wanted);
  const DataType& stored = place->field->type;
  if (stored.is_nested() != wanted.is_nested()) return column(path, wanted);  // To report it.
  return {.kind = stored.is_nested() ? Kind::structure : Kind::leaf,
          .type = stored.is_nested() ? DataType::structure({}) : stored,
          .levels = place->levels,
          .leaf = place->first_leaf};
}

FieldPlan Mapping::along(const Route& route, const DataType& end, bool through_arrays) const {
  const FieldPath path = route.column();
  const DataType type = route.needed(wanted_.at(path).type, end);
  if (!route.inside) return column(path, type);
  const Inside inside{*route.inside, through_arrays};
  return column(path, type, &inside);
}

FieldPlan Mapping::picked(const std::shared_ptr<const Route>& route, const DataType& type) const {
  const DataType* end = &type;
  for (std::size_t list = 0; list < route->lists; ++list) end = &end->children.front().type;
  const auto at_end = [route, to = *end](const Array& values, const DataType& from) {
    return route->inside ? pick_from_documents(values, from, *route->inside, to) : values;
  };
  return {.kind = Kind::derived,
          .type = type,
          .children = {along(*route, route->inside ? wanted_.at(route->path).type : *end, false)},
          .derive = [route, at_end](const Array& values, const DataType& from) {
            return route->follow(values, from, at_end);
          }};
}

FieldPlan Mapping::filter_column(const Route& route, bool through_arrays) const {
  return along(route, wanted_.at(route.path).type, through_arrays);
}

std::optional<std::size_t> Mapping::leaf_of(const FieldPath& path) const {
  const std::optional<Route> route = route_to_key(wanted_, path);
  if (!route) return std::nullopt;
  const FieldPlan column = route->is_plain() ? filter_column(path) : filter_column(*route, true);
  const FieldPlan* end = &column;
  for (const std::size_t position : route->below_column()) {
    if (end->kind != Kind::list && end->kind != Kind::structure) return std::nullopt;
    end = &end->children[position];
  }
  return end->kind == Kind::leaf ? end->leaf : std::nullopt;
}

FieldPlan Mapping::stored_variant(const Place& place, const Inside& inside) const {
  FieldPath path = place.path;
  const DataType needed = needed_of_variant(place.field->type, inside.path, inside.through_arrays);
  return Mapping(file_).plan(place, {.type = DataType::structure(place.field->type.children)},
                             needed, path);
}

/// A writer that has no value to go by gives a column any type, as pandas gives it `double`. The
/// cast still fails if a value turns up.
bool Mapping::is_as_good_as_null(const Place& place, const DataType& wanted) const {
  const DataType& stored = place.field->type;
  return stored.id == TypeId::null || (stored.id != wanted.id && !stored.is_nested() &&
                                       holds_only_nulls(file_, place.first_leaf));
}

std::optional<Mapping::Place> Mapping::locate(const FieldPath& path) const {
  if (options_ != nullptr && file_.num_rows() == 0) return std::nullopt;
  const auto is_at_top = [&](const auto& constant) {
    return constant.first.front() == path.front();
  };
  if (constants_win_ && std::ranges::any_of(constants_, is_at_top)) return std::nullopt;
  std::optional<Place> place;
  const std::vector<Field>* fields = &wanted_.fields;
  for (const std::size_t position : path) {
    if (place && place->field->type.id != TypeId::structure) return std::nullopt;
    place = child_of(place, (*fields)[position], position);
    if (!place) return std::nullopt;
    fields = &(*fields)[position].type.children;
  }
  return place;
}

std::optional<Mapping::Place> Mapping::child_of(const std::optional<Place>& parent,
                                                const Field& wanted, std::size_t position) const {
  const std::vector<Field>& fields = parent ? parent->field->type.children : file_.schema().fields;
  // A list's item and a map's key and value are known by position, whatever their names.
  const bool positional = parent && (is_list(parent->field->type) || parent->is_map_entry);
  const std::optional<std::size_t> index = positional ? position : match(fields, wanted, position);
  if (!index || *index >= fields.size()) return std::nullopt;

  const Field& field = fields[*index];
  Place place = parent.value_or(Place{});
  const DataType root;
  const DataType& type = parent ? parent->field->type : root;
  place.field = &field;
  place.path.push_back(*index);
  place.levels = levels_of_child(type, place.levels, field);
  place.first_leaf = file_.leaves(place.path).first;
  place.is_map_entry = type.id == TypeId::map;
  return place;
}

std::optional<std::size_t> Mapping::match(const std::vector<Field>& stored, const Field& wanted,
                                          std::size_t position) const {
  if (options_ == nullptr) return position;
  const auto matches = [&](const Field& field) {
    if (options_->by_stored_name)
      return equal_ignoring_case(field.name, stored_name(wanted, *options_));
    // The parts of a variant have no ids.
    if (!options_->by_field_id || !wanted.field_id) return field.name == wanted.name;
    if (field.field_id) return field.field_id == wanted.field_id;
    const auto names = options_->name_mapping.find(*wanted.field_id);
    return names != options_->name_mapping.end() &&
           std::ranges::find(names->second, field.name) != names->second.end();
  };
  // Files of one dataset mostly agree in their order, so the search spreads from the same position.
  constexpr std::size_t most_steps = 32;
  const std::size_t start = std::min(position, stored.size());
  const std::size_t steps = std::max(start, stored.size() - start);
  for (std::size_t step = 0; step < std::min(steps, most_steps); ++step) {
    if (start + step < stored.size() && matches(stored[start + step])) return start + step;
    if (step < start && matches(stored[start - step - 1])) return start - step - 1;
  }
  if (steps <= most_steps) return std::nullopt;
  std::vector<std::size_t> found = candidates(stored, wanted);
  std::erase_if(found, [&](std::size_t at) { return !matches(stored[at]); });
  if (found.empty()) return std::nullopt;
  return std::ranges::min(found, {}, [start](std::size_t at) {
    return at >= start ? 2 * (at - start) : 2 * (start - at) - 1;
  });
}

/// Every position that may hold `wanted`, by any of the ways to match.
std::vector<std::size_t> Mapping::candidates(const std::vector<Field>& stored,
                                             const Field& wanted) const {
  const auto [entry, is_new] = directories_.try_emplace(&stored);
  Directory& directory = entry->second;
  for (std::size_t at = 0; is_new && at < stored.size(); ++at) {
    directory.by_name.emplace(to_lower(stored[at].name), at);
    if (stored[at].field_id) directory.by_id.emplace(*stored[at].field_id, at);
  }
  std::vector<std::size_t> found;
  const auto add = [&](const auto& positions, const auto& key) {
    for (auto [at, end] = positions.equal_range(key); at != end; ++at) found.push_back(at->second);
  };
  add(directory.by_name, to_lower(wanted.name));
  if (wanted.field_id) add(directory.by_id, *wanted.field_id);
  const auto names = options_->name_mapping.find(wanted.field_id.value_or(-1));
  if (names == options_->name_mapping.end()) return found;
  for (const std::string& name : names->second) add(directory.by_name, to_lower(name));
  return found;
}

FieldPlan Mapping::plan(const std::optional<Place>& place, const Field& wanted,
                        const DataType& type, FieldPath& path, const Inside* inside) const {
  if (type.id == TypeId::null && wanted.type.id != TypeId::null) return {};
  if (!place) return missing(type, path);
  const DataType& stored = place->field->type;
  // Spark 4.0 gives a variant no annotation.
  if (is_variant(wanted.type) &&
      (is_variant(stored) || (is_of_table(options_) && stored.id == TypeId::structure))) {
    if (inside != nullptr) return stored_variant(*place, *inside);
    const bool is_decoded = type.id == TypeId::json || type.is_decoded_variant ||
                            (is_shredded(stored) && !is_shredded(wanted.type));
    if (is_decoded) {
      return {.kind = Kind::derived,
              .type = type,
              .children = {stored_variant(*place, {{}})},
              .derive = [type](const Array& values, const DataType& from) {
                return pick_from_documents(values, from, {}, type);
              }};
    }
  }
  FieldPlan column{.kind = Kind::leaf, .type = type, .levels = place->levels};
  if ((!stored.is_nested() && !type.is_nested()) || is_as_good_as_null(*place, type)) {
    column.leaf = place->first_leaf;
    column.required = !place->field->nullable && !wanted.nullable;
    column.takes_wanted_zone = is_of_table(options_);
    return column;
  }
  if (stored.id != type.id) {
    fail(ErrorKind::invalid_argument, "column {} is {} here, where {} is expected",
         quote(wanted.name), to_string(stored), to_string(type));
  }

  column.kind = is_list(type) ? Kind::list : Kind::structure;
  for (std::size_t at = 0; at < type.children.size(); ++at) {
    const Field& child = wanted.type.children[at];
    path.push_back(at);
    column.children.push_back(
        plan(child_of(place, child, at), child, type.children[at].type, path, inside));
    if (inside != nullptr) column.type.children[at].type = column.children.back().type;
    path.pop_back();
  }
  if (std::ranges::none_of(column.children, &FieldPlan::reads_file))
    column.leaf = place->first_leaf;
  return column;
}

FieldPlan Mapping::missing(const DataType& type, FieldPath& path) const {
  FieldPlan column{.kind = Kind::constant, .type = type};
  if (is_list(type)) return column;
  bool has_constant_below = false;
  bool is_given = false;
  for (const auto& [place, value] : constants_) {
    if (place == path) column.constant = value;
    is_given |= place == path;
    has_constant_below |=
        place.size() > path.size() && std::equal(path.begin(), path.end(), place.begin());
  }
  if (!is_given && path.size() == 1 && !is_of_table(options_) && !file_.columns().empty()) {
    if (!range_indexes_) range_indexes_ = named_range_indexes(file_.schema(), file_.num_rows());
    for (const RangeIndex& index : *range_indexes_) {
      if (index.field.name != wanted_.at(path).name) continue;
      return {.kind = Kind::row_number, .type = type, .start = index.start, .step = index.step};
    }
  }
  if (type.id != TypeId::structure || is_said_to_be_null(path)) return column;
  const bool is_present = has_constant_below || column.constant == Value(true);
  for (std::size_t at = 0; is_present && at < type.children.size(); ++at) {
    path.push_back(at);
    column.children.push_back(missing(type.children[at].type, path));
    path.pop_back();
  }
  return column;
}

FieldPlan Mapping::missing_member(const DataType& type, FieldPath path) const {
  FieldPlan column = missing(type, path);
  if (column.constant.is_null() && column.children.empty()) return column;
  for (path.pop_back(); !path.empty(); path.pop_back()) {
    const std::optional<Place> parent = locate(path);
    if (parent ? parent->field->type.id == TypeId::null : is_said_to_be_null(path)) {
      return {.kind = Kind::constant, .type = type};
    }
    if (!parent) continue;
    if (parent->levels.present == 0) break;
    column.kind = Kind::constant_member;
    column.levels = parent->levels;
    column.leaf = parent->first_leaf;
    break;
  }
  return column;
}

bool Mapping::is_said_to_be_null(const FieldPath& path) const {
  return std::ranges::any_of(constants_, [&](const auto& constant) {
    return constant.first == path && constant.second.is_null();
  });
}

}  // namespace marquet
