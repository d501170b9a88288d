#include "operations/diff/equality.hpp"

#include <cstring>

#include "arrow/names.hpp"
#include "arrow/value_kinds.hpp"

namespace marquet {

namespace {

bool is_number(const DataType& type) {
  return type.is_integer() || type.is_floating() || type.id == TypeId::decimal;
}

/// Whether equal values have equal bits, in whole bytes.
bool share_one_form(const DataType& left, const DataType& right) {
  return left.id == right.id && left.unit == right.unit && left.scale == right.scale &&
         left.value_width() == right.value_width() && left.value_width() != 0 &&
         !left.is_floating();
}

}  // namespace

std::optional<Equality> Equality::of(const DataType& left, const DataType& right) {
  if (left.id == TypeId::null || right.id == TypeId::null)
    return Equality(left, right, Method::nulls);
  if (left.is_nested() || right.is_nested()) {
    if (left.id != right.id) return std::nullopt;
    if (left.id == TypeId::structure) return of_structs(left, right, false);
    const DataType& left_item = left.children.front().type;
    const DataType& right_item = right.children.front().type;
    // Writers name a map's key and value differently.
    std::optional<Equality> items = left.id == TypeId::map ? of_structs(left_item, right_item, true)
                                                           : of(left_item, right_item);
    if (!items) return std::nullopt;
    Equality lists(left, right, Method::items);
    lists.children_.push_back(std::move(*items));
    return lists;
  }
  if (left.is_variable_length() && right.is_variable_length())
    return Equality(left, right, Method::bytes);
  if (!unite(left, right) && !(is_number(left) && is_number(right))) return std::nullopt;
  return Equality(left, right, share_one_form(left, right) ? Method::bits : Method::values);
}

/// As with columns, a field that one side lacks shows in the types, and not in each row.
std::optional<Equality> Equality::of_structs(const DataType& left, const DataType& right,
                                             bool by_position) {
  Equality structs(left, right, Method::fields);
  const FieldPairs pairs(left.children, right.children);
  for (std::size_t at = 0; at < right.children.size(); ++at) {
    const std::optional<std::size_t> source = by_position ? at : pairs.sources[at];
    if (!source) continue;
    std::optional<Equality> field = of(left.children[*source].type, right.children[at].type);
    if (!field) return std::nullopt;
    structs.children_.push_back(std::move(*field));
    structs.places_.emplace_back(*source, at);
  }
  return structs;
}

bool Equality::operator()(const Array& left, std::size_t left_row, const Array& right,
                          std::size_t right_row) const {
  const bool left_is_null = left.is_null(left_row);
  if (left_is_null || right.is_null(right_row)) return left_is_null && right.is_null(right_row);
  switch (method_) {
    case Method::nulls: return false;
    case Method::bytes: return left.bytes_at(left_row) == right.bytes_at(right_row);
    case Method::items: return same_items(left, left_row, right, right_row);
    case Method::fields: return same_fields(left, left_row, right, right_row);
    case Method::bits: {
      const std::size_t width = left_->value_width();
      return std::memcmp(left.values.data() + left_row * width,
                         right.values.data() + right_row * width, width) == 0;
    }
    case Method::values: break;
  }
  const Value one = value_at(left, *left_, left_row);
  const Value other = value_at(right, *right_, right_row);
  return compare(one, other) == 0 || (is_nan(one) && is_nan(other));
}

bool Equality::same_items(const Array& left, std::size_t left_row, const Array& right,
                          std::size_t right_row) const {
  const auto* one = left.offsets.as<std::int32_t>() + left_row;
  const auto* other = right.offsets.as<std::int32_t>() + right_row;
  const std::int32_t count = one[1] - one[0];
  if (count != other[1] - other[0]) return false;
  for (std::int32_t item = 0; item < count; ++item) {
    if (!children_.front()(left.children.front(), one[0] + item, right.children.front(),
                           other[0] + item))
      return false;
  }
  return true;
}

bool Equality::same_fields(const Array& left, std::size_t left_row, const Array& right,
                           std::size_t right_row) const {
  for (std::size_t at = 0; at < children_.size(); ++at) {
    const auto [one, other] = places_[at];
    if (!children_[at](left.children[one], left_row, right.children[other], right_row))
      return false;
  }
  return true;
}

}  // namespace marquet
