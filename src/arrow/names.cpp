#include "arrow/names.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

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

NameIndex::NameIndex(std::span<const Field> fields) {
  numbers_.reserve(fields.size());
  for (const Field& field : fields) add(field.name);
}

std::size_t NameIndex::add(std::string_view name) {
  numbers_.emplace(name, names_.size());
  names_.emplace_back(name);
  return names_.size() - 1;
}

std::optional<std::size_t> NameIndex::look_up(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> FieldFinder::position(std::string_view name) {
  constexpr std::size_t most_searches = 64;
  if (++searches_ == most_searches) index_.emplace(fields_);
  if (index_) return index_->find(name);
  const auto found = std::ranges::find(fields_, name, &Field::name);
  if (found == fields_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - fields_.begin());
}

FieldFinder* FieldFinder::inside(std::size_t position) {
  const DataType& type = fields_[position].type;
  if (type.id != TypeId::structure) return nullptr;
  return &structs_.try_emplace(position, type.children).first->second;
}

std::optional<FieldPath> FieldFinder::find(std::string_view dotted_name) {
  if (const auto place = position(dotted_name)) return FieldPath{*place};
  // Names may hold dots themselves, so each struct whose name starts this one is tried.
  std::optional<FieldPath> first;
  for (std::size_t dot = 0; (dot = dotted_name.find('.', dot)) != dotted_name.npos; ++dot) {
    const auto place = position(dotted_name.substr(0, dot));
    FieldFinder* below = place && (!first || *place < first->front()) ? inside(*place) : nullptr;
    if (auto path = below != nullptr ? below->find(dotted_name.substr(dot + 1)) : std::nullopt) {
      path->insert(path->begin(), *place);
      first = std::move(path);
    }
  }
  return first;
}

FieldPath FieldFinder::resolve(std::string_view dotted_name) {
  if (auto path = find(dotted_name)) return std::move(*path);
  std::vector<std::string> names;
  list_names(fields_, "", names);
  fail(ErrorKind::invalid_argument, "no column {}{}", quote(dotted_name),
       suggestion(dotted_name, names));
}

std::optional<FieldPath> FieldFinder::follow(std::span<const std::string> names) {
  FieldPath path;
  FieldFinder* level = this;
  for (const std::string& name : names) {
    const auto place = level != nullptr ? level->position(name) : std::nullopt;
    if (!place) return std::nullopt;
    path.push_back(*place);
    level = level->inside(*place);
  }
  return path;
}

FieldPath FieldFinder::resolve(std::span<const std::string> names) {
  std::optional<FieldPath> followed = follow(names);
  return followed ? std::move(*followed) : resolve(dotted(names));
}

FieldPairs::FieldPairs(std::span<const Field> from, std::span<const Field> to)
    : sources(to.size()) {
  std::size_t alike = 0;
  for (; alike < std::min(from.size(), to.size()) && from[alike].name == to[alike].name; ++alike) {
    sources[alike] = alike;
  }
  std::multimap<std::string_view, std::size_t> unpaired;
  for (std::size_t at = alike; at < from.size(); ++at) unpaired.emplace(from[at].name, at);
  for (std::size_t at = alike; at < to.size(); ++at) {
    const auto source = unpaired.lower_bound(to[at].name);
    if (source == unpaired.end() || source->first != to[at].name) continue;
    sources[at] = unpaired.extract(source).mapped();
  }
  for (const auto& [name, at] : unpaired) left_over.push_back(at);
  std::ranges::sort(left_over);
}

const Field* repeated_field(std::span<const Field> fields) {
  FieldFinder finder(fields);
  for (std::size_t at = 0; at < fields.size(); ++at) {
    if (finder.position(fields[at].name) != at) return &fields[at];
  }
  return nullptr;
}

}  // namespace marquet
