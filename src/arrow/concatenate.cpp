#include <algorithm>
#include <unordered_map>

#include "arrow/dictionary.hpp"
#include "arrow/layout.hpp"
#include "base/bits.hpp"
#include "marquet/batch.hpp"

namespace marquet {
namespace {

// Here no part is empty.
using Parts = std::span<const Array* const>;

Array join(std::vector<const Array*> parts, const DataType& type);

std::vector<const Array*> addresses(std::span<const Array> arrays) {
  std::vector<const Array*> parts;
  parts.reserve(arrays.size());
  for (const Array& array : arrays) parts.push_back(&array);
  return parts;
}

// A part that lacks the bitmap counts as all set.
Buffer join_bits(Parts parts, std::size_t length, const std::uint8_t* (*bits_of)(const Array&)) {
  BufferBuilder joined;
  joined.append_repeated(0xFF, bitmap_bytes(length));
  std::size_t at = 0;
  for (const Array* part : parts) {
    if (const std::uint8_t* bits = bits_of(*part))
      copy_bits(bits, 0, joined.data(), at, part->length);
    at += part->length;
  }
  return joined.finish();
}

Buffer join_fixed(Parts parts, std::size_t length, std::size_t width) {
  BufferBuilder joined;
  joined.reserve(length * width);
  for (const Array* part : parts) joined.append(part->values.span().first(part->length * width));
  return joined.finish();
}

Buffer join_offsets(Parts parts, std::size_t length) {
  BufferBuilder joined((length + 1) * sizeof(std::int32_t));
  auto* to = joined.as<std::int32_t>();
  *to = 0;
  for (const Array* part : parts) {
    checked_offset(static_cast<std::size_t>(*to) + reach_of(*part).length);
    const auto* from = part->offsets.as<std::int32_t>();
    const std::int32_t shift = *to - from[0];
    for (std::size_t i = 1; i <= part->length; ++i) to[i] = from[i] + shift;
    to += part->length;
  }
  return joined.finish();
}

Buffer join_bytes(Parts parts, std::size_t total) {
  BufferBuilder joined;
  joined.reserve(total);
  for (const Array* part : parts) {
    const Reach reach = reach_of(*part);
    if (reach.length != 0) joined.append(part->values.span().subspan(reach.begin, reach.length));
  }
  return joined.finish();
}

Array join_items(Parts lists, const DataType& item_type) {
  std::vector<Array> items;
  items.reserve(lists.size());
  for (const Array* list : lists) {
    const Reach reach = reach_of(*list);
    items.push_back(slice(list->children[0], item_type, reach.begin, reach.length));
  }
  return concatenate(items, item_type);
}

Array join_field(Parts structs, std::size_t index, const DataType& field_type) {
  std::vector<const Array*> children;
  children.reserve(structs.size());
  for (const Array* part : structs) children.push_back(&part->children[index]);
  return join(std::move(children), field_type);
}

// Gives `result` indices into one dictionary that has each value of the parts' dictionaries once.
// Declines where those are bigger than the rows, unless their order has a meaning.
bool merge_dictionaries(Parts parts, const DataType& type, Array& result) {
  std::unordered_map<const Array*, std::size_t> starts;
  std::vector<const Array*> dictionaries;
  std::size_t entries = 0;
  for (const Array* part : parts) {
    if (!part->dictionary) return false;
    if (!starts.try_emplace(part->dictionary.get(), entries).second) continue;
    dictionaries.push_back(part->dictionary.get());
    entries += part->dictionary->length;
  }
  if (entries > result.length && !(type.dictionary && type.dictionary->ordered)) return false;

  const Array merged = with_dictionary(join(std::move(dictionaries), type), type);
  BufferBuilder indices(result.length * sizeof(std::uint32_t));
  auto* to = indices.as<std::uint32_t>();
  for (const Array* part : parts) {
    const auto* renumbered = merged.values.as<std::uint32_t>() + starts[part->dictionary.get()];
    const auto* from = part->values.as<std::uint32_t>();
    const std::size_t size = part->dictionary->length;
    for (std::size_t i = 0; i < part->length; ++i) *to++ = from[i] < size ? renumbered[from[i]] : 0;
  }
  result.values = indices.finish();
  result.dictionary = merged.dictionary;
  return true;
}

Array join_decoded(Parts parts, const DataType& type) {
  std::vector<Array> decoded;
  decoded.reserve(parts.size());
  for (const Array* part : parts) decoded.push_back(without_dictionaries(*part, type));
  return concatenate(decoded, type);
}

Array join(std::vector<const Array*> parts, const DataType& type) {
  std::erase_if(parts, [](const Array* part) { return part->length == 0; });
  if (parts.size() == 1) return *parts[0];
  Array result;
  for (const Array* part : parts) {
    result.length += part->length;
    result.null_count += part->null_count;
  }
  if (parts.empty() || type.id == TypeId::null) return blanks(type, result.length);
  if (result.null_count != 0) result.validity = join_bits(parts, result.length, validity_of);

  result.dictionary = parts[0]->dictionary;
  const auto differs = [&](const Array* part) { return part->dictionary != result.dictionary; };
  if (std::any_of(parts.begin(), parts.end(), differs)) {
    return merge_dictionaries(parts, type, result) ? result : join_decoded(parts, type);
  }
  switch (shape_of(result, type)) {
    case Shape::bits:
      result.values =
          join_bits(parts, result.length, [](const Array& part) { return part.values.data(); });
      break;
    case Shape::fixed:
      result.values = join_fixed(parts, result.length, width_of(result, type));
      break;
    case Shape::bytes:
      result.offsets = join_offsets(parts, result.length);
      result.values = join_bytes(parts, reach_of(result).length);
      break;
    case Shape::list:
      result.offsets = join_offsets(parts, result.length);
      result.children.push_back(join_items(parts, type.children[0].type));
      break;
    default:
      for (std::size_t i = 0; i < type.children.size(); ++i) {
        result.children.push_back(join_field(parts, i, type.children[i].type));
      }
  }
  return result;
}

}  // namespace

Array concatenate(std::span<const Array> arrays, const DataType& type) {
  return join(addresses(arrays), type);
}

Batch concatenate(std::span<const Batch> batches, const Schema& schema) {
  Batch result;
  for (const Batch& batch : batches) result.num_rows += batch.num_rows;
  result.columns.reserve(schema.fields.size());
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    std::vector<const Array*> parts;
    parts.reserve(batches.size());
    for (const Batch& batch : batches) {
      if (batch.num_rows != 0) parts.push_back(&batch.columns[i]);
    }
    result.columns.push_back(join(std::move(parts), schema.fields[i].type));
  }
  return result;
}

}  // namespace marquet
