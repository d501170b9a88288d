#include "arrow/integers.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/bits.hpp"

namespace marquet {
namespace {

template <typename Work>
auto with_integer(TypeId id, Work&& work) {
  switch (id) {
    case TypeId::int8: return work(std::int8_t{});
    case TypeId::int16: return work(std::int16_t{});
    case TypeId::int32: return work(std::int32_t{});
    case TypeId::uint8: return work(std::uint8_t{});
    case TypeId::uint16: return work(std::uint16_t{});
    case TypeId::uint32: return work(std::uint32_t{});
    case TypeId::uint64: return work(std::uint64_t{});
    default: return work(std::int64_t{});
  }
}

void widen(Integers from, std::size_t begin, std::span<std::int64_t> to) {
  with_integer(from.id, [=]<typename T>(T) {
    const auto* bytes = static_cast<const std::uint8_t*>(from.data) + begin * sizeof(T);
    for (std::size_t i = 0; i < to.size(); ++i) {
      to[i] = static_cast<std::int64_t>(load<T>(bytes + i * sizeof(T)));
    }
  });
  if (from.validity == nullptr) return;
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = get_bit(from.validity, begin + i) ? to[i] : 0;
}

bool narrow(std::span<const std::int64_t> from, TypeId id, BufferBuilder& out) {
  return with_integer(id, [&]<typename T>(T) {
    std::uint8_t* to = out.extend(from.size() * sizeof(T));
    std::int64_t lost = 0;
    for (std::size_t i = 0; i < from.size(); ++i) {
      const auto value = static_cast<T>(from[i]);
      lost |= static_cast<std::int64_t>(value) ^ from[i];
      store(to + i * sizeof(T), value);
    }
    return lost == 0;
  });
}

}  // namespace

std::int64_t Integers::operator[](std::size_t index) const noexcept {
  std::int64_t value = 0;
  widen(*this, index, {&value, 1});
  return value;
}

std::optional<Buffer> convert_integers(Integers from, TypeId to, std::int64_t factor) {
  // Values pass through `int64`, where the top bit means something else than in `uint64`.
  const bool top_bit_is_lost = (from.id == TypeId::uint64) != (to == TypeId::uint64);
  std::array<std::int64_t, 512> room;
  BufferBuilder converted;
  converted.reserve(from.count * DataType{.id = to}.value_width());
  for (std::size_t begin = 0; begin < from.count; begin += room.size()) {
    const std::span values(room.data(), std::min(room.size(), from.count - begin));
    widen(from, begin, values);
    if (top_bit_is_lost && *std::min_element(values.begin(), values.end()) < 0) return std::nullopt;
    for (std::size_t i = 0; factor != 1 && i < values.size(); ++i) {
      if (__builtin_mul_overflow(values[i], factor, &values[i])) return std::nullopt;
    }
    if (!narrow(values, to, converted)) return std::nullopt;
  }
  return converted.finish();
}

std::optional<Buffer> resize_decimals(const Array& array, std::size_t from, std::size_t to) {
  BufferBuilder resized(array.length * to);
  const std::size_t kept = std::min(from, to);
  for (std::size_t row = 0; row < array.length; ++row) {
    const std::uint8_t* value = array.values.data() + row * from;
    const std::uint8_t sign = value[kept - 1] < 0x80 ? 0 : 0xFF;
    const auto is_sign = [sign](std::uint8_t byte) { return byte == sign; };
    if (!std::all_of(value + kept, value + from, is_sign) && !array.is_null(row))
      return std::nullopt;
    std::memcpy(resized.data() + row * to, value, kept);
    std::memset(resized.data() + row * to + kept, sign, to - kept);
  }
  return resized.finish();
}

}  // namespace marquet
