#include "arrow/select.hpp"

#include "arrow/layout.hpp"
#include "base/bits.hpp"

namespace marquet {
namespace {

constexpr std::uint64_t all_set = ~std::uint64_t{0};

struct Mask {
  const std::uint8_t* bits;
  std::size_t length;
  std::size_t count;  // Of the bits that are set.
};

// The 64 bits from `begin`, a multiple of 64, with zeros for those past `length`.
std::uint64_t word_at(const std::uint8_t* bits, std::size_t begin, std::size_t length) {
  if (length - begin >= 64) return load<std::uint64_t>(bits + begin / 8);
  std::uint64_t word = 0;
  std::memcpy(&word, bits + begin / 8, bitmap_bytes(length - begin));
  return word & ~(all_set << (length - begin));
}

// Calls `visit(begin, end)` for each run of set bits, cut at every 64th.
template <typename Visit>
void for_each_run(Mask mask, Visit&& visit) {
  for (std::size_t base = 0; base < mask.length; base += 64) {
    for (std::uint64_t word = word_at(mask.bits, base, mask.length); word != 0;) {
      const std::uint64_t carried = word + (word & -word);
      visit(base + static_cast<std::size_t>(std::countr_zero(word)),
            base + static_cast<std::size_t>(std::countr_zero(carried)));
      word &= carried;
    }
  }
}

Buffer select_bits(const Buffer& bitmap, Mask mask) {
  BufferBuilder selected(bitmap_bytes(mask.count));
  std::uint8_t* to = selected.data();
  std::uint64_t pending = 0;
  unsigned filled = 0;
  for (std::size_t base = 0; base < mask.length; base += 64) {
    std::uint64_t word = word_at(mask.bits, base, mask.length);
    const std::uint64_t values = word_at(bitmap.data(), base, mask.length);
    std::uint64_t packed = values;
    unsigned count = 64;
    if (word != all_set) {
      for (packed = 0, count = 0; word != 0; word &= word - 1, ++count) {
        packed |= (values >> std::countr_zero(word) & 1) << count;
      }
    }
    pending |= packed << filled;
    if (filled + count >= 64) {
      store(std::exchange(to, to + 8), pending);
      pending = filled == 0 ? 0 : packed >> (64 - filled);
    }
    filled = (filled + count) % 64;
  }
  store(to, pending);
  return selected.finish();
}

Buffer select_fixed(const Buffer& values, std::size_t value_width, Mask mask) {
  BufferBuilder selected(mask.count * value_width);
  if (value_width == 0) return selected.finish();
  with_width(value_width, [&values, &selected, mask](auto width) {
    std::uint8_t* to = selected.data();
    for (std::size_t base = 0; base < mask.length; base += 64) {
      const std::uint8_t* from = values.data() + base * width;
      std::uint64_t word = word_at(mask.bits, base, mask.length);
      if (word == all_set) {
        std::memcpy(std::exchange(to, to + 64 * width), from, 64 * width);
        continue;
      }
      for (; word != 0; word &= word - 1, to += width) {
        std::memcpy(to, from + static_cast<std::size_t>(std::countr_zero(word)) * width, width);
      }
    }
  });
  return selected.finish();
}

Buffer select_offsets(const Array& array, Mask mask) {
  BufferBuilder selected((mask.count + 1) * sizeof(std::int32_t));
  const auto* from = array.offsets.as<std::int32_t>();
  auto* to = selected.as<std::int32_t>();
  std::int32_t total = 0;
  *to++ = 0;
  for (std::size_t base = 0; base < mask.length; base += 64) {
    for (std::uint64_t word = word_at(mask.bits, base, mask.length); word != 0; word &= word - 1) {
      const std::size_t row = base + static_cast<std::size_t>(std::countr_zero(word));
      total += from[row + 1] - from[row];
      *to++ = total;
    }
  }
  return selected.finish();
}

Buffer select_bytes(const Array& array, Mask mask, std::size_t total) {
  BufferBuilder selected(total);
  const auto* offsets = array.offsets.as<std::uint32_t>();
  std::uint8_t* to = selected.data();
  for_each_run(mask, [&](std::size_t begin, std::size_t end) {
    const std::size_t size = offsets[end] - offsets[begin];
    copy_value(array.values, offsets[begin], size, std::exchange(to, to + size));
  });
  return selected.finish();
}

Array select_rows(const Array& array, const DataType& type, Mask mask);

Array select_items(const Array& list, const DataType& type, Mask mask, std::size_t total) {
  const Reach reach = reach_of(list);
  const auto* offsets = list.offsets.as<std::uint32_t>();
  BufferBuilder items;
  items.append_repeated(0, bitmap_bytes(reach.length));
  for_each_run(mask, [&](std::size_t begin, std::size_t end) {
    fill_bits(items.data(), offsets[begin] - reach.begin, offsets[end] - offsets[begin], true);
  });
  const DataType& item_type = type.children[0].type;
  return select_rows(slice(list.children[0], item_type, reach.begin, reach.length), item_type,
                     {items.data(), reach.length, total});
}

Array select_rows(const Array& array, const DataType& type, Mask mask) {
  if (mask.count == array.length) return array;
  const Shape shape = shape_of(array, type);
  if (shape == Shape::null || mask.count == 0) return blanks(type, mask.count);
  Array result{.length = mask.count, .dictionary = array.dictionary};
  if (array.null_count != 0) set_validity(result, select_bits(array.validity, mask));
  if (shape == Shape::bytes || shape == Shape::list) result.offsets = select_offsets(array, mask);
  switch (shape) {
    case Shape::bits: result.values = select_bits(array.values, mask); break;
    case Shape::fixed:
      result.values = select_fixed(array.values, width_of(array, type), mask);
      break;
    case Shape::bytes: result.values = select_bytes(array, mask, reach_of(result).length); break;
    case Shape::list:
      result.children.push_back(select_items(array, type, mask, reach_of(result).length));
      break;
    default:
      for (std::size_t i = 0; i < array.children.size(); ++i) {
        result.children.push_back(select_rows(array.children[i], type.children[i].type, mask));
      }
  }
  return result;
}

}  // namespace

Array select(const Array& array, const DataType& type, const std::uint8_t* mask) {
  return select_rows(array, type, {mask, array.length, count_bits(mask, 0, array.length)});
}

}  // namespace marquet
