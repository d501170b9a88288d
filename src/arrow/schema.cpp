#include "marquet/schema.hpp"

#include <span>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

// Names may hold dots themselves, so each struct whose name starts `name` is tried.
bool find_in(std::span<const Field> fields, std::string_view name, FieldPath& path) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name != name) continue;
    path.push_back(i);
    return true;
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    const std::size_t dot = field.name.size();
    if (field.type.id != TypeId::structure || dot >= name.size()) continue;
    if (name[dot] != '.' || !name.starts_with(field.name)) continue;
    path.push_back(i);
    if (find_in(field.type.children, name.substr(dot + 1), path)) return true;
    path.pop_back();
  }
  return false;
}

void list_names(std::span<const Field> fields, const std::string& prefix,
                std::vector<std::string>& names) {
  for (const Field& field : fields) {
    names.push_back(prefix + field.name);
    if (field.type.id == TypeId::structure) {
      list_names(field.type.children, names.back() + '.', names);
    }
  }
}

}  // namespace

DataType DataType::decimal(std::int32_t precision, std::int32_t scale) {
  return {.id = TypeId::decimal, .precision = precision, .scale = scale};
}

DataType DataType::timestamp(TimeUnit unit, std::string timezone) {
  return {.id = TypeId::timestamp, .unit = unit, .timezone = std::move(timezone)};
}

DataType DataType::list(Field element) {
  DataType type{.id = TypeId::list};
  type.children.push_back(std::move(element));
  return type;
}

DataType DataType::map(Field key, Field value) {
  Field entries{.name = "entries", .type = {.id = TypeId::structure}, .nullable = false};
  entries.type.children.push_back(std::move(key));
  entries.type.children.push_back(std::move(value));
  DataType type = list(std::move(entries));
  type.id = TypeId::map;
  return type;
}

DataType DataType::structure(std::vector<Field> fields) {
  return {.id = TypeId::structure, .children = std::move(fields)};
}

std::size_t DataType::value_width() const noexcept {
  switch (id) {
    case TypeId::int8:
    case TypeId::uint8: return 1;
    case TypeId::int16:
    case TypeId::uint16:
    case TypeId::float16: return 2;
    case TypeId::int32:
    case TypeId::uint32:
    case TypeId::float32:
    case TypeId::date: return 4;
    case TypeId::int64:
    case TypeId::uint64:
    case TypeId::float64:
    case TypeId::timestamp:
    case TypeId::duration: return 8;
    case TypeId::time: return unit <= TimeUnit::milli ? 4 : 8;
    case TypeId::interval:
    case TypeId::uuid: return 16;
    case TypeId::decimal: return precision <= 38 ? 16 : 32;
    case TypeId::fixed_binary: return static_cast<std::size_t>(width);
    default: return 0;
  }
}

bool DataType::operator==(const DataType& other) const = default;

std::optional<FieldPath> Schema::find(std::string_view name) const {
  FieldPath path;
  if (!find_in(fields, name, path)) return std::nullopt;
  return path;
}

FieldPath Schema::resolve(std::string_view name) const {
  if (auto path = find(name)) return std::move(*path);
  std::vector<std::string> names;
  list_names(fields, "", names);
  fail(ErrorKind::invalid_argument, "no column {}{}", quote(name), suggestion(name, names));
}

const Field& Schema::at(const FieldPath& path) const {
  const Field* field = nullptr;
  for (const std::size_t index : path) {
    const std::vector<Field>& level = field == nullptr ? fields : field->type.children;
    field = index < level.size() ? &level[index] : nullptr;
    if (field == nullptr) break;
  }
  if (field == nullptr) fail(ErrorKind::invalid_argument, "the path leads to no field");
  return *field;
}

}  // namespace marquet
