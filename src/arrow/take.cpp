#include "arrow/take.hpp"

#include <algorithm>
#include <numeric>

#include "arrow/layout.hpp"
#include "base/bits.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

using Rows = std::span<const std::uint32_t>;

Array take_rows(const Array& array, const DataType& type, Rows rows, const Buffer& wanted);

Buffer take_bits(const Buffer& bitmap, Rows rows) {
  const std::uint8_t* bits = bitmap.data();
  return make_bitmap(rows.size(), [=](std::size_t i) { return get_bit(bits, rows[i]); });
}

Buffer take_fixed(const Buffer& values, std::size_t value_width, Rows rows) {
  BufferBuilder taken(rows.size() * value_width);
  if (value_width == 0) return taken.finish();
  with_width(value_width, [from = values.data(), to = taken.data(), rows](auto width) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::memcpy(to + i * width, from + rows[i] * std::size_t{width}, width);
    }
  });
  return taken.finish();
}

// Nulls get no length, so that what they hide is not copied.
Buffer take_offsets(const Array& array, Rows rows, const std::uint8_t* validity) {
  BufferBuilder taken((rows.size() + 1) * sizeof(std::int32_t));
  const auto* from = array.offsets.as<std::int32_t>();
  auto* to = taken.as<std::int32_t>();
  std::uint64_t total = 0;
  to[0] = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto length = static_cast<std::uint64_t>(from[rows[i] + std::size_t{1}] - from[rows[i]]);
    total += validity == nullptr || get_bit(validity, i) ? length : 0;
    to[i + 1] = static_cast<std::int32_t>(total);
  }
  checked_offset(total);
  return taken.finish();
}

Buffer take_bytes(const Array& array, Rows rows, const std::int32_t* offsets) {
  constexpr std::size_t look_ahead = 16;
  BufferBuilder taken(static_cast<std::size_t>(offsets[rows.size()]));
  const Buffer values = array.values;
  const auto* from = array.offsets.as<std::int32_t>();
  std::uint8_t* to = taken.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + look_ahead < rows.size())
      __builtin_prefetch(values.data() + from[rows[i + look_ahead]]);
    copy_value(values, static_cast<std::size_t>(from[rows[i]]),
               static_cast<std::size_t>(offsets[i + 1] - offsets[i]), to + offsets[i]);
  }
  return taken.finish();
}

Array take_items(const Array& list, const DataType& type, Rows rows, const std::int32_t* offsets) {
  const auto count = static_cast<std::size_t>(offsets[rows.size()]);
  BufferBuilder items(count * sizeof(std::uint32_t));
  const auto* from = list.offsets.as<std::uint32_t>();
  auto* to = items.as<std::uint32_t>();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::iota(to + offsets[i], to + offsets[i + 1], from[rows[i]]);
  }
  return take_rows(list.children[0], type.children[0].type, {to, count}, {});
}

// Every row is in range. Where `wanted` is not empty and has no bit, the result is null.
Array take_rows(const Array& array, const DataType& type, Rows rows, const Buffer& wanted) {
  const Shape shape = shape_of(array, type);
  if (shape == Shape::null || rows.empty()) return blanks(type, rows.size());
  Array result{.length = rows.size(), .dictionary = array.dictionary};
  if (array.null_count != 0 && !wanted.empty()) {
    set_validity(result, make_bitmap(rows.size(), [&](std::size_t i) {
                   return get_bit(wanted.data(), i) && !array.is_null(rows[i]);
                 }));
  } else if (array.null_count != 0 || !wanted.empty()) {
    set_validity(result, wanted.empty() ? take_bits(array.validity, rows) : wanted);
  }
  if (shape == Shape::bytes || shape == Shape::list) {
    result.offsets = take_offsets(array, rows, validity_of(result));
  }
  const auto* offsets = result.offsets.as<std::int32_t>();
  switch (shape) {
    case Shape::bits: result.values = take_bits(array.values, rows); break;
    case Shape::fixed: result.values = take_fixed(array.values, width_of(array, type), rows); break;
    case Shape::bytes: result.values = take_bytes(array, rows, offsets); break;
    case Shape::list: result.children.push_back(take_items(array, type, rows, offsets)); break;
    default:
      for (std::size_t i = 0; i < array.children.size(); ++i) {
        result.children.push_back(take_rows(array.children[i], type.children[i].type, rows, {}));
      }
  }
  return result;
}

void check_rows(Rows rows, std::size_t available) {
  std::uint32_t last = 0;
  for (const std::uint32_t row : rows) last = std::max(last, row);
  if (!rows.empty() && last >= available) {
    fail(ErrorKind::invalid_argument, "no row {} among {} rows", last, available);
  }
}

}  // namespace

Array take(const Array& array, const DataType& type, Rows rows) {
  check_rows(rows, array.length);
  return take_rows(array, type, rows, {});
}

Batch take(const Batch& batch, const Schema& schema, Rows rows) {
  check_rows(rows, batch.num_rows);
  Batch result{.num_rows = rows.size()};
  result.columns.reserve(batch.columns.size());
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    result.columns.push_back(take_rows(batch.columns[i], schema.fields[i].type, rows, {}));
  }
  return result;
}

Array gather(const Array& values, const DataType& type, const Array& indices) {
  const Rows rows(indices.values.as<std::uint32_t>(), indices.length);
  if (indices.null_count == 0) return take_rows(values, type, rows, {});
  if (values.length == 0) return placeholders({.type = type}, rows.size());
  BufferBuilder in_range(rows.size_bytes());
  auto* clamped = in_range.as<std::uint32_t>();
  const auto last =
      static_cast<std::uint32_t>(std::min<std::size_t>(values.length - 1, UINT32_MAX));
  for (std::size_t i = 0; i < rows.size(); ++i) clamped[i] = std::min(rows[i], last);
  return take_rows(values, type, {clamped, rows.size()}, indices.validity);
}

}  // namespace marquet
