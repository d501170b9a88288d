#include "base/bits.hpp"

#include <algorithm>

namespace marquet {
namespace {

// Without POPCNT in the baseline, `std::popcount` would be a call for each word.
std::size_t count_word(std::uint64_t word) noexcept {
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56;
}

}  // namespace

void pack_flags(const std::uint8_t* flags, std::size_t count, std::uint8_t* bitmap) noexcept {
  const std::size_t whole = count / 8;
  for (std::size_t byte = 0; byte < whole; ++byte) {
    // The multiplication gathers the lowest bit of each byte into the highest byte.
    const std::uint64_t eight = load<std::uint64_t>(flags + 8 * byte) & 0x0101010101010101;
    bitmap[byte] = static_cast<std::uint8_t>(eight * 0x0102040810204080 >> 56);
  }
  if (count % 8 != 0) bitmap[whole] = 0;
  for (std::size_t at = whole * 8; at < count; ++at) set_bit(bitmap, at, (flags[at] & 1) != 0);
}

std::size_t count_bits(const std::uint8_t* bitmap, std::size_t offset, std::size_t count) noexcept {
  const std::size_t end = offset + count;
  std::size_t total = 0;
  for (; offset < end && offset % 8 != 0; ++offset) total += get_bit(bitmap, offset) ? 1 : 0;
  for (; offset + 64 <= end; offset += 64) {
    total += count_word(load<std::uint64_t>(bitmap + offset / 8));
  }
  for (; offset + 8 <= end; offset += 8) total += count_word(bitmap[offset / 8]);
  if (offset < end) total += count_word(bitmap[offset / 8] & ((1U << (end - offset)) - 1));
  return total;
}

void fill_bits(std::uint8_t* bitmap, std::size_t offset, std::size_t count, bool value) noexcept {
  const std::size_t end = offset + count;
  for (; offset < end && offset % 8 != 0; ++offset) set_bit(bitmap, offset, value);
  const std::size_t whole = (end - offset) / 8;
  if (whole != 0) std::memset(bitmap + offset / 8, value ? 0xFF : 0, whole);
  for (offset += whole * 8; offset < end; ++offset) set_bit(bitmap, offset, value);
}

void copy_bits(const std::uint8_t* from, std::size_t from_offset, std::uint8_t* to,
               std::size_t to_offset, std::size_t count) noexcept {
  std::size_t done = 0;
  const auto copy_one = [&] { set_bit(to, to_offset + done, get_bit(from, from_offset + done)); };
  for (; done < count && (to_offset + done) % 8 != 0; ++done) copy_one();

  const unsigned shift = (from_offset + done) % 8;
  const std::uint8_t* in = from + (from_offset + done) / 8;
  std::uint8_t* out = to + (to_offset + done) / 8;
  const std::size_t whole = (count - done) / 8;
  if (shift == 0) {
    if (whole != 0) std::memcpy(out, in, whole);
  } else {
    for (std::size_t i = 0; i < whole; ++i) {
      out[i] = static_cast<std::uint8_t>(in[i] >> shift | in[i + 1] << (8 - shift));
    }
  }
  for (done += whole * 8; done < count; ++done) copy_one();
}

std::size_t find_bit(const std::uint8_t* bitmap, std::size_t begin, std::size_t end,
                     bool value) noexcept {
  const std::uint64_t flip = value ? 0 : ~std::uint64_t{0};
  while (begin < end) {
    const std::size_t byte = begin / 8;
    const bool whole_word = byte + 8 <= bitmap_bytes(end);
    const std::uint64_t word =
        whole_word ? load<std::uint64_t>(bitmap + byte) ^ flip : (bitmap[byte] ^ flip) & 0xFF;
    const std::uint64_t ahead = word >> begin % 8;
    if (ahead != 0) return std::min(end, begin + static_cast<std::size_t>(std::countr_zero(ahead)));
    begin = (byte + (whole_word ? 8 : 1)) * 8;
  }
  return end;
}

}  // namespace marquet
