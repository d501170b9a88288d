#include "document/document.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "arrow/layout.hpp"
#include "arrow/value_text.hpp"
#include "arrow/variant_type.hpp"
#include "base/fail.hpp"
#include "document/variant_encoding.hpp"

namespace marquet {

namespace {

using NodeKind = DocumentNode::Kind;

std::string_view entry_at(const Array& array, std::size_t row) {
  return array.dictionary ? array.dictionary->bytes_at(array.values.as<std::uint32_t>()[row])
                          : array.bytes_at(row);
}

bool has_value(const Array* array, std::size_t row) {
  return array != nullptr && !array->is_null(row);
}

/// Nothing if it is not there, or was not read.
std::optional<std::size_t> part_named(const DataType& group, std::string_view name) {
  const auto part = std::ranges::find(group.children, name, &Field::name);
  if (part == group.children.end() || part->type.id == TypeId::null) return std::nullopt;
  if (name != variant_typed_name && part->type.id != TypeId::binary) {
    fail(ErrorKind::corrupt, "a variant's {} is {}, and not binary", name, to_string(part->type));
  }
  return static_cast<std::size_t>(part - group.children.begin());
}

/// Where a value must be, one that is missing is null.
DocumentNode or_null(const DocumentNode& node) {
  static constexpr JsonValue null{.text = "null"};
  return node.kind() == NodeKind::missing ? DocumentNode(null) : node;
}

/// A whole number keeps every digit that a decimal can. Any other is the nearest float.
DocumentNode::Scalar json_number(std::string_view text) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), integer);
  if (end == text.end()) {
    if (error == std::errc()) return {integer, &type_of(Primitive::int64)};
    const std::optional<Decimal> large = Decimal::parse(text);
    if (large && large->fits(most_variant_digits)) return {*large, &type_of(Primitive::decimal16)};
  }
  const DataType& type = type_of(Primitive::float64);
  return {parse_like(text, type).value_or(text.starts_with('-') ? -HUGE_VAL : HUGE_VAL), &type};
}

void keep_needed(DataType& group, std::span<const DocumentPath::value_type> path,
                 bool through_arrays) {
  const std::optional<std::size_t> typed_at = part_named(group, variant_typed_name);
  if (path.empty() || !typed_at) return;
  DataType& typed = group.children[*typed_at].type;
  const auto* name = std::get_if<std::string>(&path.front());
  if (typed.id == TypeId::list && (name == nullptr || through_arrays)) {
    return keep_needed(typed.children[0].type, name == nullptr ? path.subspan(1) : path,
                       through_arrays);
  }
  const auto is_wanted = [&](const Field& field) { return name != nullptr && field.name == *name; };
  if (typed.id != TypeId::structure || std::ranges::none_of(typed.children, is_wanted)) {
    if (part_named(group, variant_value_name)) typed = {};
    return;
  }
  for (Field& member : typed.children) {
    if (!is_wanted(member)) member.type = {};
    keep_needed(member.type, path.subspan(1), through_arrays);
  }
  // Every object is in `typed`, so the rest could hold the member only inside an array.
  const std::optional<std::size_t> value_at = part_named(group, variant_value_name);
  if (value_at && !through_arrays) group.children[*value_at].type = {};
}

}  // namespace

Shredding::Shredding(const Array& array, const DataType& group_type) : group(&array) {
  if (group_type.id != TypeId::structure) {
    fail(ErrorKind::corrupt, "a part of a variant is {}, and not a group", to_string(group_type));
  }
  if (const auto at = part_named(group_type, variant_value_name)) value = &array.children[*at];
  const std::optional<std::size_t> at = part_named(group_type, variant_typed_name);
  if (!at) return;
  typed = &array.children[*at];
  type = &group_type.children[*at].type;
  if (type->id != TypeId::structure && type->id != TypeId::list && !primitive_for(*type)) {
    fail(ErrorKind::unsupported, "a variant cannot be shredded as {}", to_string(*type));
  }
  for (std::size_t child = 0; child < type->children.size(); ++child) {
    const Field& field = type->children[child];
    if (field.type.id != TypeId::null || type->id == TypeId::list)
      inside.emplace_back(field.name, Shredding(typed->children[child], field.type));
  }
  std::ranges::sort(inside, {}, &decltype(inside)::value_type::first);
}

std::optional<Variant> DocumentNode::Typed::rest() const {
  if (!has_value(level->value, row)) return std::nullopt;
  return Variant(metadata, entry_at(*level->value, row));
}

const Shredding* DocumentNode::Typed::shredded(std::string_view name) const {
  const auto found = std::ranges::lower_bound(level->inside, name, {},
                                              &decltype(level->inside)::value_type::first);
  // Files that were read as one and written again have null groups for each other's members.
  const bool is_here =
      found != level->inside.end() && found->first == name && has_value(found->second.group, row);
  return is_here ? &found->second : nullptr;
}

DocumentNode::DocumentNode(const Shredding& level, std::size_t row, std::string_view metadata) {
  if (!has_value(level.group, row)) return;
  const Typed typed{&level, row, metadata};
  const std::optional<Variant> rest = typed.rest();
  if (!has_value(level.typed, row)) {
    if (rest) place_ = *rest;
    return;
  }
  if (rest && level.type->id != TypeId::structure) {
    fail(ErrorKind::corrupt, "a variant has both a value and a typed_value");
  }
  if (rest && rest->kind() != Variant::Kind::object) {
    fail(ErrorKind::corrupt, "a variant has shredded members, and a value that is not an object");
  }
  place_ = typed;
}

const JsonValue* DocumentNode::json() const {
  const auto* value = std::get_if<const JsonValue*>(&place_);
  return value != nullptr ? *value : nullptr;
}

NodeKind DocumentNode::kind() const {
  if (const JsonValue* value = json()) {
    switch (value->kind) {
      case JsonValue::Kind::null: return Kind::null;
      case JsonValue::Kind::array: return Kind::array;
      case JsonValue::Kind::object: return Kind::object;
      default: return Kind::scalar;
    }
  }
  if (const auto* encoded = std::get_if<Variant>(&place_)) {
    if (encoded->kind() == Variant::Kind::scalar)
      return encoded->type().id == TypeId::null ? Kind::null : Kind::scalar;
    return encoded->kind() == Variant::Kind::array ? Kind::array : Kind::object;
  }
  const auto* typed = std::get_if<Typed>(&place_);
  if (typed == nullptr) return Kind::missing;
  const TypeId id = typed->level->type->id;
  return id == TypeId::list ? Kind::array : id == TypeId::structure ? Kind::object : Kind::scalar;
}

DocumentNode::Scalar DocumentNode::scalar() const {
  if (const JsonValue* value = json()) {
    if (value->kind == JsonValue::Kind::number) return json_number(value->text);
    if (value->kind == JsonValue::Kind::string) return {value->text, &type_of(Primitive::string)};
    return {value->text == "true", &type_of(Primitive::yes)};
  }
  if (const auto* encoded = std::get_if<Variant>(&place_))
    return {encoded->scalar(), &encoded->type()};
  const auto& [level, row, metadata] = std::get<Typed>(place_);
  return {value_at(*level->typed, *level->type, row), level->type};
}

std::vector<DocumentNode> DocumentNode::items() const {
  std::vector<DocumentNode> all;
  if (const JsonValue* value = json()) {
    for (const JsonValue& item : *value) all.emplace_back(item);
  } else if (const auto* encoded = std::get_if<Variant>(&place_)) {
    for (std::size_t at = 0, size = encoded->size(); at < size; ++at)
      all.emplace_back(encoded->item(at));
  } else {
    const auto& [level, row, metadata] = std::get<Typed>(place_);
    for (std::size_t at = offset_at(*level->typed, row); at < offset_at(*level->typed, row + 1);
         ++at) {
      all.push_back(or_null({level->inside.front().second, at, metadata}));
    }
  }
  return all;
}

std::vector<DocumentNode::Member> DocumentNode::members() const {
  std::vector<Member> all;
  const auto* typed = std::get_if<Typed>(&place_);
  if (const JsonValue* value = json()) {
    for (const JsonValue& item : *value) all.emplace_back(item.key, DocumentNode(item));
  } else if (const std::optional<Variant> encoded =
                 typed != nullptr ? typed->rest() : std::get<Variant>(place_)) {
    for (std::size_t at = 0, size = encoded->size(); at < size; ++at) {
      const std::string_view name = encoded->name(at);
      if (typed == nullptr || typed->shredded(name) == nullptr)
        all.emplace_back(name, DocumentNode(encoded->item(at)));
    }
  }
  if (typed != nullptr) {
    for (const auto& [name, level] : typed->level->inside) {
      const DocumentNode node(level, typed->row, typed->metadata);
      if (node.kind() != Kind::missing) all.emplace_back(name, node);
    }
  }
  if (std::ranges::adjacent_find(all, std::greater_equal(), &Member::first) == all.end())
    return all;
  std::ranges::reverse(all);
  std::ranges::stable_sort(all, {}, &Member::first);
  all.erase(std::ranges::unique(all, {}, &Member::first).begin(), all.end());
  return all;
}

DocumentNode DocumentNode::member(std::string_view name) const {
  if (const JsonValue* value = json()) {
    DocumentNode last;
    for (const JsonValue& item : *value) {
      if (item.key == name) last = DocumentNode(item);
    }
    return last;
  }
  const auto* typed = std::get_if<Typed>(&place_);
  if (const Shredding* level = typed != nullptr ? typed->shredded(name) : nullptr)
    return {*level, typed->row, typed->metadata};
  const std::optional<Variant> encoded =
      typed != nullptr ? typed->rest() : std::get<Variant>(place_);
  const std::optional<Variant> found = encoded ? encoded->member(name) : std::nullopt;
  return found ? DocumentNode(*found) : DocumentNode();
}

DocumentNode DocumentNode::at(const DocumentPath::value_type& step) const {
  if (const auto* name = std::get_if<std::string>(&step))
    return kind() == Kind::object ? member(*name) : DocumentNode();
  if (kind() != Kind::array) return {};
  const std::vector<DocumentNode> all = items();
  const std::size_t index = std::get<std::size_t>(step);
  return index < all.size() ? all[index] : DocumentNode();
}

Documents::Documents(const Array& array, const DataType& type) : array_(array) {
  if (type.id != TypeId::structure) {
    parser_.emplace();
    return;
  }
  const std::optional<std::size_t> metadata = part_named(type, variant_metadata_name);
  if (!metadata) fail(ErrorKind::corrupt, "a variant has no metadata");
  metadata_ = &array.children[*metadata];
  shredding_.emplace(array, type);
}

DocumentNode Documents::at(std::size_t row) {
  if (array_.is_null(row)) return {};
  if (parser_) {
    try {
      return DocumentNode(parser_->parse(entry_at(array_, row)));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::corrupt) throw;
      return {};
    }
  }
  // A required variant has blanks under a null struct.
  if (metadata_->is_null(row) || entry_at(*metadata_, row).empty()) return {};
  return or_null({*shredding_, row, entry_at(*metadata_, row)});
}

DataType needed_of_variant(DataType storage, const DocumentPath& path, bool through_arrays) {
  keep_needed(storage, path, through_arrays);
  // Rows mostly repeat their metadata, which then need not be copied for each.
  if (const auto at = part_named(storage, variant_metadata_name))
    storage.children[*at].type.dictionary.emplace();
  return storage;
}

}  // namespace marquet
