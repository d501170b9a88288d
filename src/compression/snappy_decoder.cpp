#include "compression/snappy_decoder.hpp"

#include <algorithm>
#include <array>

#include "base/bits.hpp"

// Pages of numbers compress to elements of a few bytes each, and the library moves 64 bytes for
// every one. That is almost half the cost of scanning such a file, and this is up to twice as
// fast.
namespace marquet {
namespace {

// An element starts with a tag, whose low two bits give its kind.
enum Kind : unsigned { literal, near_copy, copy, far_copy };

constexpr std::size_t longest_short_element = 64;
constexpr std::size_t longest_literal_in_tag = 60;
constexpr std::size_t stretch = 512;

struct Tag {
  std::uint8_t length = 0;       ///< Of the output, unless this is a long literal.
  std::uint8_t extra_bytes = 0;  ///< After the tag, with the offset or a long literal's length.
  std::uint16_t offset_high = 0;
  std::uint16_t offset_mask = 0;   ///< Of the two bytes after the tag.
  std::uint16_t least_offset = 0;  ///< Below this, the element is not a plain move.
};

constexpr auto tags = [] {
  std::array<Tag, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    const auto length = static_cast<std::uint8_t>((byte >> 2) + 1);
    const auto near_length = static_cast<std::uint8_t>((byte >> 2 & 7) + 4);
    const auto extra = static_cast<std::uint8_t>(length - longest_literal_in_tag);
    const auto high = static_cast<std::uint16_t>(byte >> 5 << 8);
    // With no mask the offset reads as 0, so a least offset of 1 is never met.
    switch (byte & 3) {
      case literal:
        table[byte] = length <= longest_literal_in_tag ? Tag{length} : Tag{0, extra, 0, 0, 1};
        break;
      case near_copy: table[byte] = {near_length, 1, high, 0xFF, near_length}; break;
      case copy: table[byte] = {length, 2, 0, 0xFFFF, length}; break;
      case far_copy: table[byte] = {length, 4, 0, 0, 1}; break;
    }
  }
  return table;
}();

/// The bytes of a short literal or a near copy, or of a copy with two bytes of offset.
std::uint8_t step_after(std::uint8_t tag) {
  const auto kind = static_cast<std::uint8_t>(tag & 3);
  const auto length = static_cast<std::uint8_t>((tag >> 2) + 1);
  return static_cast<std::uint8_t>((kind == literal ? length : kind) + 1);
}

/// Chooses without a branch. The empty statements hide from the compiler what it would branch on.
const std::uint8_t* either(bool first, const std::uint8_t* one, const std::uint8_t* other) {
  asm("" : "+r"(one), "+r"(other));
  const std::uint8_t* chosen = first ? one : other;
  asm("" : "+r"(chosen));
  return chosen;
}

void move_block(std::uint8_t* to, const std::uint8_t* from) {
  store(to, load<std::array<std::uint8_t, 16>>(from));
}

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
      const bool has_room =
          input_left() > stretch + longest_short_element && output_left() >= longest_short_element;
      if (!(has_room ? decode_stretch() : decode_one())) return false;
    }
    return out_ == out_end_;
  }

 private:
  std::size_t input_left() const { return static_cast<std::size_t>(in_end_ - in_); }
  std::size_t output_left() const { return static_cast<std::size_t>(out_end_ - out_); }
  std::size_t produced() const { return static_cast<std::size_t>(out_ - out_start_); }

  // Decodes the elements that start in the next `stretch` bytes. Short literals, and copies that do
  // not overlap their source, alternate at random, so no branch tells them apart.
  bool decode_stretch() {
    // Each element waits to be found from the one before. So the distance to the next is worked out
    // ahead for every byte, as if it were a tag, a vector at a time.
    const std::uint8_t* const in = in_;
    std::array<std::uint8_t, stretch> steps;
    for (std::size_t at = 0; at < stretch; ++at) steps[at] = step_after(in[at]);

    const std::uint8_t* const out_start = out_start_;
    const std::uint8_t* const out_last = out_end_ - longest_short_element;
    std::uint8_t* out = out_;
    std::size_t at = 0;
    while (at < stretch) {
      const std::size_t byte = in[at];
      const Tag& tag = tags[byte];
      const std::uint8_t* const after = in + at + 1;
      const std::size_t offset = (load<std::uint16_t>(after) & tag.offset_mask) | tag.offset_high;
      if (offset < tag.least_offset || offset > static_cast<std::size_t>(out - out_start) ||
          out > out_last) [[unlikely]] {
        in_ = in + at;
        out_ = out;
        if (!decode_one()) return false;
        at = static_cast<std::size_t>(in_ - in);
        out = out_;
        continue;
      }
      const std::uint8_t* const from = either((byte & 3) == literal, after, out - offset);
      const std::size_t length = tag.length;
      move_block(out, from);
      if (length > 16) {
        move_block(out + 16, from + 16);
        if (length > 32) {
          move_block(out + 32, from + 32);
          move_block(out + 48, from + 48);
        }
      }
      out += length;
      at += steps[at];
    }
    in_ = in + at;
    out_ = out;
    return true;
  }

  bool decode_one() {
    const unsigned byte = *in_++;
    const Tag& tag = tags[byte];
    if (tag.extra_bytes > input_left()) return false;
    std::size_t extra = 0;
    for (unsigned i = 0; i < tag.extra_bytes; ++i) extra |= std::size_t{*in_++} << 8 * i;
    if ((byte & 3) != literal) return copy_back(extra | tag.offset_high, tag.length);

    const std::size_t length = tag.extra_bytes == 0 ? tag.length : extra + 1;
    if (length > input_left() || length > output_left()) return false;
    out_ = std::copy_n(in_, length, out_);
    in_ += length;
    return true;
  }

  bool copy_back(std::size_t offset, std::size_t length) {
    if (offset == 0 || offset > produced() || length > output_left()) return false;
    const std::uint8_t* from = out_ - offset;
    std::uint8_t* const end = out_ + length;
    if (output_left() < length + 16) {
      while (out_ != end) *out_++ = *from++;
      return true;
    }
    // A short pattern doubles with each move, until whole blocks of it can be copied.
    for (; out_ < end && out_ - from < 16; out_ += out_ - from) move_block(out_, from);
    for (; out_ < end; out_ += 16, from += 16) move_block(out_, from);
    out_ = end;
    return true;
  }

  const std::uint8_t* in_;
  const std::uint8_t* const in_end_;
  std::uint8_t* const out_start_;
  std::uint8_t* out_;
  std::uint8_t* const out_end_;
};

}  // namespace

bool decode_snappy_elements(ByteSpan elements, std::span<std::uint8_t> out) {
  return Decoder(elements, out).run();
}

}  // namespace marquet
