#include "arrow/dictionary.hpp"

#include <unordered_map>

#include "arrow/layout.hpp"
#include "arrow/take.hpp"
#include "base/bits.hpp"

namespace marquet {
namespace {

// Values are told apart by their bytes, which keeps each NaN and both zeros.
std::string_view identity_of(const Array& array, Shape shape, std::size_t width, std::size_t row) {
  if (shape == Shape::bytes) return array.bytes_at(row);
  if (shape == Shape::bits) return get_bit(array.values.data(), row) ? "1" : "0";
  return {array.values.as<char>() + row * width, width};
}

bool holds_dictionary(const Array& array) {
  for (const Array& child : array.children) {
    if (holds_dictionary(child)) return true;
  }
  return array.dictionary != nullptr;
}

}  // namespace

Array with_dictionary(const Array& array, const DataType& type) {
  const Shape shape = shape_of(type);
  const std::size_t width = type.value_width();
  checked_offset(array.length);
  std::unordered_map<std::string_view, std::uint32_t> known;
  std::vector<std::uint32_t> first_rows;
  BufferBuilder indices(array.length * sizeof(std::uint32_t));
  auto* index = indices.as<std::uint32_t>();
  for (std::uint32_t row = 0; row < array.length; ++row) {
    index[row] = 0;
    if (array.is_null(row)) continue;
    const auto [entry, added] = known.try_emplace(identity_of(array, shape, width, row),
                                                  static_cast<std::uint32_t>(first_rows.size()));
    if (added) first_rows.push_back(row);
    index[row] = entry->second;
  }
  return {.length = array.length,
          .null_count = array.null_count,
          .validity = array.validity,
          .values = indices.finish(),
          .dictionary = std::make_shared<const Array>(take(array, type, first_rows))};
}

Array without_dictionaries(const Array& array, const DataType& type) {
  if (array.dictionary) return gather(*array.dictionary, type, array);
  if (!holds_dictionary(array)) return array;
  Array result = shape_of(type) == Shape::list ? trimmed_list(array, type) : array;
  for (std::size_t i = 0; i < result.children.size(); ++i) {
    result.children[i] = without_dictionaries(result.children[i], type.children[i].type);
  }
  return result;
}

Batch without_dictionaries(const Batch& batch, const Schema& schema) {
  Batch result{.num_rows = batch.num_rows};
  result.columns.reserve(batch.columns.size());
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    result.columns.push_back(without_dictionaries(batch.columns[i], schema.fields[i].type));
  }
  return result;
}

}  // namespace marquet
