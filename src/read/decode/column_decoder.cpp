#include "read/decode/column_decoder.hpp"

#include <algorithm>

#include "arrow/select.hpp"
#include "base/fail.hpp"
#include "read/decode/leaf_decoder.hpp"

namespace marquet {
namespace {

using Kind = FieldPlan::Kind;

Array constant_array(const FieldPlan& column, std::size_t length) {
  if (column.children.empty()) return repeat(column.constant, column.type, length);
  Array array{.length = length};
  for (const FieldPlan& child : column.children)
    array.children.push_back(constant_array(child, length));
  return array;
}

Array row_numbers(const FieldPlan& column, const RowSelection& rows, std::int64_t first_row) {
  const auto length = static_cast<std::size_t>(rows.rows_in_ranges());
  BufferBuilder numbers(length * sizeof(std::int64_t));
  auto* out = numbers.as<std::int64_t>();
  for (const RowRange range : rows.ranges()) {
    for (std::int64_t row = range.begin; row < range.end; ++row) {
      *out++ = column.start + (first_row + row) * column.step;
    }
  }
  return cast({.length = length, .values = numbers.finish()}, {TypeId::int64}, column.type);
}

DataType with_zone_of(const FieldPlan& column, DataType stored) {
  if (column.takes_wanted_zone && stored.id == TypeId::timestamp)
    stored.timezone = column.type.timezone;
  return stored;
}

/// Builds a field from its leaves. The first leaf below a nested field gives it its shape.
class Assembler {
 public:
  Assembler(const DecodeInput& input, const RowSelection& rows) : input_(input), rows_(rows) {}

  Array selected_rows(const FieldPlan& column) {
    if (column.kind == Kind::constant) {
      return constant_array(column, static_cast<std::size_t>(rows_.count()));
    }
    if (column.kind == Kind::derived) return derive(column, selected_rows(column.children.front()));
    if (picks_few_rows(column)) {
      Array picked = leaf(column, false, wants_dictionary(column), true).values;
      check_length(column, picked.length, rows_.few_rows().size());
      return picked;
    }
    // Under a mask, indices are cheaper to pick from than the values that they stand for.
    const bool gather_late = rows_.mask() != nullptr && column.kind == Kind::leaf;
    Array array = column.kind == Kind::row_number ? row_numbers(column, rows_, input_.first_row)
                  : gather_late                   ? leaf(column, false, true).values
                                                  : field(column, false).values;
    check_length(column, array.length, static_cast<std::size_t>(rows_.rows_in_ranges()));
    if (rows_.mask() != nullptr) array = select(array, column.type, rows_.mask());
    return gather_late && !wants_dictionary(column) ? without_dictionaries(array, column.type)
                                                    : array;
  }

 private:
  DecodedLeaf field(const FieldPlan& column, bool keep_levels) {
    if (column.kind == Kind::leaf) return leaf(column, keep_levels, wants_dictionary(column));
    if (column.kind == Kind::constant_member) return constant_member(column);
    if (column.kind == Kind::derived) {
      DecodedLeaf child = field(column.children.front(), keep_levels);
      return {derive(column, child.values), std::move(child.levels)};
    }
    return column.kind == Kind::list ? list(column) : structure(column, keep_levels);
  }

  Array derive(const FieldPlan& column, const Array& child) const try {
    return column.derive(child, column.children.front().type);
  } catch (const Error& error) {
    std::vector<std::size_t> leaves;
    column.add_leaves(leaves);
    throw leaves.empty() ? error : error.at(place_of(*input_.pages_of(leaves.front()).column));
  }

  DecodedLeaf constant_member(const FieldPlan& column) {
    DecodedLeaf parent = shape_from(column);
    Array values = constant_array(column, parent.values.length);
    values.null_count = parent.values.null_count;
    values.validity = std::move(parent.values.validity);
    return {std::move(values), std::move(parent.levels)};
  }

  bool picks_few_rows(const FieldPlan& column) const {
    return column.kind == Kind::leaf && !rows_.few_rows().empty() &&
           input_.pages_of(*column.leaf).column->max_repetition_level == 0;
  }

  bool wants_dictionary(const FieldPlan& column) const {
    return input_.for_filter || column.type.dictionary.has_value();
  }

  DecodedLeaf leaf(const FieldPlan& column, bool keep_levels, bool keep_dictionary,
                   bool only_few_rows = false) {
    const LeafPages& pages = input_.pages_of(*column.leaf);
    const DataType& stored = pages.column->type;
    const bool as_stored = same_storage(stored, column.type);
    DecodedLeaf decoded = decode_leaf(pages, rows_,
                                      {.levels = column.levels,
                                       .keep_levels = keep_levels,
                                       .keep_dictionary = keep_dictionary && as_stored,
                                       .keep_pages = input_.keep_pages,
                                       .validate_utf8 = input_.validate_utf8,
                                       .only_few_rows = only_few_rows});
    Array& values = decoded.values;
    if (stored.id == TypeId::null) {
      values = repeat({}, column.type, values.length);
      return decoded;
    }
    try {
      if (!as_stored) values = cast(values, with_zone_of(column, stored), column.type);
    } catch (const Error& error) {
      throw error.at(place_of(*pages.column));
    }
    if (column.required && (!values.dictionary || values.dictionary->length != 0)) {
      values.null_count = 0;
      values.validity = {};
    }
    return decoded;
  }

  DecodedLeaf list(const FieldPlan& column) {
    DecodedLeaf items = field(column.children.front(), true);
    Array array = slots_of(items.levels.span(), column.levels);
    array.offsets = list_offsets(items.levels.span(), column.levels, array.length);
    check_length(column, items.values.length,
                 static_cast<std::size_t>(array.offsets.as<std::int32_t>()[array.length]));
    array.children.push_back(std::move(items.values));
    return {std::move(array), std::move(items.levels)};
  }

  DecodedLeaf structure(const FieldPlan& column, bool keep_levels) {
    const bool nullable = column.levels.present > column.levels.slot;
    std::optional<DecodedLeaf> shape;
    if (column.leaf) shape = shape_from(column);

    std::vector<Array> children(column.children.size());
    for (std::size_t at = 0; at < children.size(); ++at) {
      if (!column.children[at].reads_file()) continue;
      DecodedLeaf child = field(column.children[at], !shape && (keep_levels || nullable));
      if (!shape) {
        shape = {nullable ? slots_of(child.levels.span(), column.levels)
                          : Array{.length = child.values.length},
                 std::move(child.levels)};
      }
      check_length(column, child.values.length, shape->values.length);
      children[at] = std::move(child.values);
    }
    for (std::size_t at = 0; at < children.size(); ++at) {
      if (column.children[at].reads_file()) continue;
      children[at] = constant_array(column.children[at], shape->values.length);
    }
    shape->values.children = std::move(children);
    return std::move(*shape);
  }

  /// Reads a leaf only for what its levels say of `column`.
  DecodedLeaf shape_from(const FieldPlan& column) {
    const LeafPages& pages = input_.pages_of(*column.leaf);
    const std::uint8_t values_only = pages.column->max_definition_level;
    DecodedLeaf decoded = decode_leaf(pages, rows_,
                                      {.levels = {.slot = values_only, .present = values_only},
                                       .keep_levels = true,
                                       .keep_dictionary = true,
                                       .keep_pages = input_.keep_pages,
                                       .validate_utf8 = false});
    return {slots_of(decoded.levels.span(), column.levels), std::move(decoded.levels)};
  }

  void check_length(const FieldPlan& column, std::size_t length, std::size_t expected) const {
    if (length == expected) return;
    std::vector<std::size_t> leaves;
    column.add_leaves(leaves);
    fail_at(place_of(*input_.pages_of(leaves.front()).column), ErrorKind::corrupt,
            "{} values are there, where {} are expected", length, expected);
  }

  const DecodeInput& input_;
  const RowSelection& rows_;
};

void decode_parts(const FieldPlan& column, const DecodeInput& input, const RowSelection& rows,
                  std::vector<Array>& parts) {
  if (rows.empty()) return;
  const RowRange extent = rows.extent();
  try {
    parts.push_back(Assembler(input, rows).selected_rows(column));
    return;
  } catch (const OffsetOverflow&) {
    if (extent.size() == 1) {
      fail(ErrorKind::limit_exceeded, "row {} holds more than 2 GiB in one column",
           input.first_row + extent.begin);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::limit_exceeded || extent.size() == 1) throw;
  }
  const std::int64_t middle = extent.begin + extent.size() / 2;
  decode_parts(column, input, rows.slice({extent.begin, middle}), parts);
  decode_parts(column, input, rows.slice({middle, extent.end}), parts);
}

}  // namespace

const LeafPages& DecodeInput::pages_of(std::size_t leaf) const {
  return *std::ranges::lower_bound(leaves, leaf, {}, &LeafPages::leaf);
}

std::vector<Array> decode_column(const FieldPlan& column, const DecodeInput& input,
                                 const RowSelection& rows) {
  std::vector<Array> parts;
  decode_parts(column, input, rows, parts);
  return parts;
}

void FieldPlan::add_leaves(std::vector<std::size_t>& leaves) const {
  if (leaf) leaves.push_back(*leaf);
  for (const FieldPlan& child : children) child.add_leaves(leaves);
}

bool same_storage(const DataType& left, const DataType& right) {
  if (left.is_text() && right.is_text()) return true;
  if (left.id != right.id) return false;
  switch (left.id) {
    case TypeId::decimal: return left.precision == right.precision && left.scale == right.scale;
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::duration: return left.unit == right.unit;
    default: return left.value_width() == right.value_width();
  }
}

}  // namespace marquet
