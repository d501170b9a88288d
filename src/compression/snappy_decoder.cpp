#include "compression/snappy_decoder.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/bits.hpp"
#include "base/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compression/snappy_decoder.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Pages of numbers and words compress to elements of a few bytes each. The library moves 64 bytes
// for every one, and each must wait to be found from the one before. Here vectors first decode
// every byte of a stretch as if an element began there, and work out where the next but one would.
// The elements that are really there are then moved in pairs, with no branch on their kind.
// Whatever is unusual, or near an end, goes through `decode_one`, which alone is a whole decoder.

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

// An element starts with a tag, whose low two bits give its kind.
enum Kind : std::uint8_t { literal, near_copy, copy, far_copy };

constexpr std::size_t longest_literal_in_tag = 60;
constexpr std::size_t block = 16;

HWY_INLINE void move_block(std::uint8_t* to, const std::uint8_t* from) {
  store(to, load<std::array<std::uint8_t, block>>(from));
}

#if MARQUET_HAS_VECTORS
namespace hn = hwy::HWY_NAMESPACE;

/// What each byte of some input would mean as a tag.
struct Stretch {
  static constexpr std::size_t longest = 1024;
  /// Its size is a multiple of this, and twice as much input must follow it.
  static constexpr std::size_t margin = 32;

  HWY_INLINE Stretch(const std::uint8_t* in, std::size_t size) {
    const hn::ScalableTag<std::uint8_t> d;
    const auto all = [d](std::size_t byte)
                         HWY_ATTR { return hn::Set(d, static_cast<std::uint8_t>(byte)); };
    for (std::size_t at = 0; at < size; at += hn::Lanes(d)) {
      const auto tag = hn::LoadU(d, in + at);
      const auto kind = tag & all(3);
      const auto rest = hn::ShiftRight<2>(tag);
      const auto is_literal = kind == all(literal);
      const auto is_near = kind == all(near_copy);
      const auto length = hn::IfThenElse(is_near, (rest & all(7)) + all(4), rest + all(1));
      const auto low = hn::IfThenZeroElse(is_literal, hn::LoadU(d, in + at + 1));
      const auto high = hn::IfThenZeroElse(
          is_literal, hn::IfThenElse(is_near, hn::ShiftRight<5>(tag), hn::LoadU(d, in + at + 2)));
      const auto step = hn::IfThenElse(is_literal, length, kind) + all(1);
      const auto is_apart = hn::Or(hn::Or(is_literal, high != all(0)), hn::Max(low, length) == low);
      const auto is_short = hn::Max(hn::Max(length, step), all(block)) == all(block);
      const auto is_usual = hn::AndNot(kind == all(far_copy), hn::And(is_apart, is_short));
      hn::Store(hn::IfThenElseZero(is_usual, length), d, lengths + at);
      hn::Store(hn::IfThenElseZero(is_usual, step), d, steps + at);
      hn::StoreInterleaved2(low, high, d, reinterpret_cast<std::uint8_t*>(offsets + at));
    }
    std::fill_n(lengths + size, margin, 0);
    std::fill_n(steps + size, margin, 0);
    std::fill_n(offsets + size, margin, 0);
    // Bytes are looked up among 16, so a step leads into its own 16 or the next.
    const auto places = hn::Iota(d, 0) & all(15);
    for (std::size_t at = 0; at < size + margin / 2; at += hn::Lanes(d)) {
      const auto step = hn::Load(d, steps + at);
      const auto next = places + step;
      const auto near = hn::TableLookupBytes(step, next & all(15));
      const auto far = hn::TableLookupBytes(hn::LoadU(d, steps + at + 16), next & all(15));
      hn::Store(step + hn::IfThenElse(hn::TestBit(next, all(16)), far, near), d, double_steps + at);
    }
  }

  alignas(margin) std::uint8_t lengths[longest + margin];  ///< 0 unless one block's move will do.
  alignas(margin) std::uint8_t steps[longest + 2 * margin];
  alignas(margin) std::uint8_t double_steps[longest + margin];
  alignas(margin) std::uint16_t offsets[longest + margin];  ///< 0 for a literal.
};

/// Chooses without a branch. The empty statements hide from the compiler what it would branch on.
HWY_INLINE const std::uint8_t* either(bool first, const std::uint8_t* one,
                                      const std::uint8_t* other) {
  asm("" : "+r"(one), "+r"(other));
  const std::uint8_t* chosen = first ? one : other;
  asm("" : "+r"(chosen));
  return chosen;
}
#endif

class Decoder {
 public:
  Decoder(ByteSpan elements, std::span<std::uint8_t> out)
      : in_(elements.data()),
        in_end_(in_ + elements.size()),
        out_start_(out.data()),
        out_(out_start_),
        out_end_(out_ + out.size()) {}

  bool run() {
    while (in_ != in_end_) {
#if MARQUET_HAS_VECTORS
      // What would not compress is one long literal after another.
      const bool is_long_literal = (*in_ & 3) == literal && *in_ >> 2 >= longest_literal_in_tag;
      if (!is_long_literal && input_left() >= 3 * Stretch::margin && output_left() >= 2 * block) {
        if (!decode_stretch()) return false;
        continue;
      }
#endif
      if (!decode_one()) return false;
    }
    return out_ == out_end_;
  }

 private:
  std::size_t input_left() const { return static_cast<std::size_t>(in_end_ - in_); }
  std::size_t output_left() const { return static_cast<std::size_t>(out_end_ - out_); }
  std::size_t produced() const { return static_cast<std::size_t>(out_ - out_start_); }

#if MARQUET_HAS_VECTORS
  bool decode_stretch() {
    const std::uint8_t* const in = in_;
    const std::size_t size =
        std::min(Stretch::longest, (input_left() / Stretch::margin - 2) * Stretch::margin);
    const Stretch stretch(in, size);
    const std::uint8_t* const start = out_start_;
    const std::uint8_t* const last = out_end_ - 2 * block;
    for (std::size_t at = 0; at < size; at = static_cast<std::size_t>(in_ - in)) {
      std::uint8_t* out = out_;
      for (; out <= last; at += stretch.double_steps[at]) {
        const std::size_t second = at + stretch.steps[at];
        const std::size_t second_length = stretch.lengths[second];
        if (second_length == 0) [[unlikely]]
          break;
        const std::size_t offset = stretch.offsets[at];
        const std::size_t second_offset = stretch.offsets[second];
        if (std::max(offset, second_offset) > static_cast<std::size_t>(out - start)) [[unlikely]]
          break;
        move_block(out, either(offset == 0, in + at + 1, out - offset));
        out += stretch.lengths[at];
        move_block(out, either(second_offset == 0, in + second + 1, out - second_offset));
        out += second_length;
      }
      in_ = in + at;
      out_ = out;
      if (at < size && !decode_one()) return false;
    }
    return true;
  }
#endif

  HWY_INLINE bool decode_one() {
    const std::size_t tag = *in_++;
    const std::size_t kind = tag & 3;
    const std::size_t length = (tag >> 2) + 1;
    const std::size_t extra_bytes =
        kind == far_copy  ? 4
        : kind != literal ? kind
                          : std::max(length, longest_literal_in_tag) - longest_literal_in_tag;
    if (extra_bytes > input_left()) return false;
    std::size_t extra = 0;
    if (input_left() >= sizeof(std::uint32_t)) {
      extra = load<std::uint32_t>(in_) & ((std::size_t{1} << 8 * extra_bytes) - 1);
    } else {
      for (std::size_t i = 0; i < extra_bytes; ++i) extra |= std::size_t{in_[i]} << 8 * i;
    }
    in_ += extra_bytes;
    if (kind == literal) return copy_literal(extra_bytes == 0 ? length : extra + 1);
    if (kind == near_copy) return copy_back(extra | tag >> 5 << 8, (tag >> 2 & 7) + 4);
    return copy_back(extra, length);
  }

  HWY_INLINE bool copy_literal(std::size_t length) {
    const std::size_t room = std::min(input_left(), output_left());
    if (length > room) return false;
    if (length <= 2 * block && room >= 2 * block) {
      std::memcpy(out_, in_, 2 * block);
    } else {
      std::memcpy(out_, in_, length);
    }
    in_ += length;
    out_ += length;
    return true;
  }

  HWY_INLINE bool copy_back(std::size_t offset, std::size_t length) {
    if (offset == 0 || offset > produced() || length > output_left()) return false;
    std::uint8_t* to = std::exchange(out_, out_ + length);
    const std::uint8_t* from = to - offset;
    const std::uint8_t* const end = out_;
    if (output_left() < block) {
      while (to != end) *to++ = *from++;
      return true;
    }
    // A short pattern doubles with each move, until whole blocks of it can be copied.
    for (; to < end && to < from + block; to += to - from) move_block(to, from);
    for (; to < end; to += block, from += block) move_block(to, from);
    return true;
  }

  const std::uint8_t* in_;
  const std::uint8_t* const in_end_;
  std::uint8_t* const out_start_;
  std::uint8_t* out_;
  std::uint8_t* const out_end_;
};

bool decode_elements(ByteSpan elements, std::span<std::uint8_t> out) {
  return Decoder(elements, out).run();
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {

HWY_EXPORT(decode_elements);

bool decode_snappy_elements(ByteSpan elements, std::span<std::uint8_t> out) {
  return HWY_DYNAMIC_DISPATCH(decode_elements)(elements, out);
}

}  // namespace marquet
#endif
