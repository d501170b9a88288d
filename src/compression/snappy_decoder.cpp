#include "compression/snappy_decoder.hpp"

#include <algorithm>
#include <array>

#include "base/bits.hpp"

// Pages of numbers compress to elements of a few bytes each, and the library moves 64 bytes for
// every one. That is almost half the cost of scanning such a file, and this is about 1.5 times as
// fast.
namespace marquet {
namespace {

// An element starts with a tag, whose low two bits give its kind.
enum Kind : unsigned { literal, near_copy, copy, far_copy };

constexpr std::size_t longest_short_element = 64;
constexpr std::size_t longest_literal_in_tag = 60;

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

template <std::size_t Size>
void move_block(std::uint8_t* to, const std::uint8_t* from) {
  store(to, load<std::array<std::uint8_t, Size>>(from));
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
    for (decode_plain_moves(); in_ != in_end_; decode_plain_moves()) {
      if (!decode_one()) return false;
    }
    return out_ == out_end_;
  }

 private:
  std::size_t input_left() const { return static_cast<std::size_t>(in_end_ - in_); }
  std::size_t output_left() const { return static_cast<std::size_t>(out_end_ - out_); }
  std::size_t produced() const { return static_cast<std::size_t>(out_ - out_start_); }

  // Short literals, and copies that do not overlap their source, while both ends are far enough to
  // move whole blocks. The two kinds alternate at random, so no branch tells them apart.
  void decode_plain_moves() {
    while (input_left() > longest_short_element && output_left() >= longest_short_element) {
      const std::size_t byte = *in_;
      const Tag& tag = tags[byte];
      const std::size_t offset = (load<std::uint16_t>(in_ + 1) & tag.offset_mask) | tag.offset_high;
      if (offset < tag.least_offset || offset > produced()) [[unlikely]]
        return;
      const std::size_t kind = byte & 3;
      const std::size_t if_literal = 0 - static_cast<std::size_t>(kind == literal);  // A mask.
      const std::uint8_t* const sources[] = {out_ - offset, in_ + 1};
      const std::uint8_t* from = sources[if_literal & 1];
      const std::size_t length = tag.length;
      move_block<16>(out_, from);
      if (length > 16) {
        move_block<16>(out_ + 16, from + 16);
        if (length > 32) move_block<32>(out_ + 32, from + 32);
      }
      out_ += length;
      in_ += 1 + kind + (((byte >> 2) + 1) & if_literal);
    }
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
    for (; out_ < end && out_ - from < 16; out_ += out_ - from) move_block<16>(out_, from);
    for (; out_ < end; out_ += 16, from += 16) move_block<16>(out_, from);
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
