#include <algorithm>
#include <deque>
#include <set>
#include <vector>

#include "arrow/names.hpp"
#include "base/fail.hpp"
#include "marquet/rows.hpp"

namespace marquet {

namespace {

constexpr int max_inferred_depth = 64;
constexpr std::int32_t inferred_precision = 38;

std::string name_of_kind(TypeId kind) {
  if (kind == TypeId::list) return "list";
  const std::string text = to_string(DataType{.id = kind});
  return text.substr(0, text.find_first_of("(<"));
}

bool is_integer_kind(TypeId kind) { return DataType{.id = kind}.is_integer(); }

bool is_number_kind(TypeId kind) {
  return is_integer_kind(kind) || DataType{.id = kind}.is_floating();
}

/// Whether it is a struct, or lists of one.
bool can_gain_fields(const DataType& type) {
  return type.id == TypeId::list ? can_gain_fields(type.children[0].type)
                                 : type.id == TypeId::structure;
}

}  // namespace

struct TypeInference::State {
  std::string column;  // With dots, for messages.
  int depth = 0;       // -1 for the rows themselves.

  std::set<TypeId> kinds;
  std::set<std::string> untyped;
  Seen widest;  // The most that any value has asked of each member but `kind`.
  DataType suggested;
  std::optional<Field> declared;

  std::optional<TypeInference> items;
  NameIndex names;
  std::deque<TypeInference> fields;  // In the order of `names`.

  TypeInference inside(std::string name) const {
    if (depth >= max_inferred_depth && !declared) {
      fail(ErrorKind::invalid_argument, "column {} holds values that nest too deep: give a schema",
           quote(name));
    }
    return {std::move(name), depth + 1};
  }

  [[noreturn]] void refuse(const std::set<TypeId>& mixed) const {
    std::set<std::string> all = untyped;
    for (const TypeId kind : mixed) all.insert(name_of_kind(kind));
    std::string list;
    for (const std::string& name : all) list += (list.empty() ? "" : " and ") + printable(name);
    if (mixed.size() + untyped.size() == 1) {
      fail(ErrorKind::invalid_argument, "column {} holds values of {}, which has no type",
           quote(column), list);
    }
    fail(ErrorKind::invalid_argument, "column {} holds {}: give a schema", quote(column), list);
  }
};

TypeInference::TypeInference(std::string column, int depth)
    : state_(std::make_unique<State>(State{.column = std::move(column), .depth = depth})) {}

TypeInference::TypeInference(const Schema& known) : TypeInference("", -1) {
  declare({.type = DataType::structure(known.fields)});
}

TypeInference::TypeInference(TypeInference&&) noexcept = default;
TypeInference& TypeInference::operator=(TypeInference&&) noexcept = default;
TypeInference::~TypeInference() = default;

void TypeInference::add(const Seen& seen) {
  if (seen.kind != TypeId::null) state_->kinds.insert(seen.kind);
  Seen& widest = state_->widest;
  widest.unit = std::max(widest.unit, seen.unit);
  widest.has_zone = widest.has_zone || seen.has_zone;
  widest.is_negative = widest.is_negative || seen.is_negative;
  widest.scale = std::max(widest.scale, seen.scale);
}

void TypeInference::add_untyped(std::string class_name) {
  state_->untyped.insert(std::move(class_name));
}

void TypeInference::suggest(DataType type) { state_->suggested = std::move(type); }

void TypeInference::declare(const Field& field) {
  if (is_declared()) return;
  state_->declared = field;
  if (!can_gain_fields(field.type)) return;
  for (const Field& child : field.type.children) {
    (field.type.id == TypeId::list ? items() : this->field(child.name)).declare(child);
  }
}

bool TypeInference::is_declared() const { return state_->declared.has_value(); }

bool TypeInference::is_settled() const {
  return is_declared() && !can_gain_fields(state_->declared->type);
}

TypeInference& TypeInference::items() {
  if (!state_->items) state_->items = state_->inside(state_->column);
  return *state_->items;
}

TypeInference& TypeInference::field(std::string_view name) {
  State& state = *state_;
  if (const std::optional<std::size_t> at = state.names.find(name)) return state.fields[*at];
  const std::string prefix = state.depth < 0 ? "" : state.column + '.';
  state.fields.push_back(state.inside(prefix + std::string(name)));
  state.names.add(name);
  return state.fields.back();
}

TypeId TypeInference::kind() const {
  const State& state = *state_;
  if (state.declared) return state.declared->type.id;
  std::set<TypeId> kinds = state.kinds;
  if (kinds.contains(TypeId::decimal)) std::erase_if(kinds, is_integer_kind);
  if (!state.untyped.empty()) state.refuse(kinds);
  if (kinds.size() < 2) return kinds.empty() ? TypeId::null : *kinds.begin();
  if (std::ranges::all_of(kinds, is_integer_kind)) {
    const bool is_unsigned = kinds.contains(TypeId::uint64) && !state.widest.is_negative;
    return is_unsigned ? TypeId::uint64 : TypeId::int64;
  }
  if (!std::ranges::all_of(kinds, is_number_kind)) state.refuse(kinds);
  return TypeId::float64;
}

DataType TypeInference::type() const {
  const State& state = *state_;
  if (is_settled()) return state.declared->type;
  DataType type = state.declared ? state.declared->type : DataType{.id = kind()};
  switch (type.id) {
    case TypeId::null: return state.suggested;
    case TypeId::decimal:
      return DataType::decimal(inferred_precision, static_cast<std::int32_t>(std::min<std::int64_t>(
                                                       state.widest.scale, inferred_precision)));
    case TypeId::duration: type.unit = state.widest.unit; break;
    case TypeId::time:
    case TypeId::timestamp:
      type.unit = std::max(state.widest.unit, TimeUnit::milli);
      type.timezone = state.widest.has_zone ? "UTC" : "";
      break;
    case TypeId::list:
      type.children = {state.items ? state.items->as_field("element") : Field{"element"}};
      break;
    case TypeId::structure:
      type.children.clear();
      for (std::size_t at = 0; at < state.fields.size(); ++at) {
        type.children.push_back(state.fields[at].as_field(state.names.names()[at]));
      }
      break;
    default: break;
  }
  return type;
}

Field TypeInference::as_field(std::string name) const {
  Field field = state_->declared.value_or(Field{});
  if (field.name.empty()) field.name = std::move(name);
  field.type = type();
  return field;
}

}  // namespace marquet
