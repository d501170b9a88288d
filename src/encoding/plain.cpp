#include "encoding/plain.hpp"

#include <algorithm>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/bit_packing.hpp"
#include "encoding/dictionary.hpp"

namespace marquet {
namespace {

constexpr std::size_t length_size = sizeof(std::uint32_t);

// The position in a page whose number of values follows from its size.
class Cursor {
 public:
  explicit Cursor(std::size_t count) : count_(count) {}

  /// Moves past `count` values, and returns the index of the first.
  std::size_t take(std::size_t count) {
    if (count > count_ - next_) fail(ErrorKind::corrupt, "PLAIN data ends after {} values", count_);
    return std::exchange(next_, next_ + count);
  }

 private:
  std::size_t count_;
  std::size_t next_ = 0;
};

class PlainDecoder final : public FixedDecoder {
 public:
  PlainDecoder(ByteSpan bytes, std::size_t width)
      : bytes_(bytes), width_(width), cursor_(width == 0 ? SIZE_MAX : bytes.size() / width) {}

  void read(std::uint8_t* out, std::size_t count) override {
    std::copy_n(bytes_.data() + cursor_.take(count) * width_, count * width_, out);
  }
  void skip(std::size_t count) override { cursor_.take(count); }
  void pick(std::uint8_t* out, std::size_t, Picks picks) override {
    gather(bytes_.data() + cursor_.take(picks.among) * width_, width_, picks.places.data(),
           picks.places.size(), out);
  }

 private:
  ByteSpan bytes_;
  std::size_t width_;
  Cursor cursor_;
};

class PlainBooleanDecoder final : public FixedDecoder {
 public:
  explicit PlainBooleanDecoder(ByteSpan bytes) : bytes_(bytes), cursor_(bytes.size() * 8) {}

  void read(std::uint8_t* out, std::size_t count) override {
    unpack_bits(bytes_, 1, cursor_.take(count), count, out);
  }
  void skip(std::size_t count) override { cursor_.take(count); }

 private:
  ByteSpan bytes_;
  Cursor cursor_;
};

class PlainByteArrayDecoder final : public ByteArrayDecoder {
 public:
  PlainByteArrayDecoder(ByteSpan bytes, std::size_t max_count)
      : rest_(bytes), most_left_(max_count) {}

  void read(ByteArrays& out, std::size_t count) override {
    if (count == 0) return;
    std::size_t spare = bytes_for_values(count);
    reserve_bytes(out, room_needed(out, count, spare));
    std::int32_t* ends = extend_offsets(out, count);
    const std::uint8_t* next = rest_.data();
    std::uint8_t* bytes = out.bytes.data();
    std::size_t end = out.bytes.size();
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t length = take_length(next, spare);
      copy_padded(bytes + end, next, length, spare);
      next += length;
      ends[i] = static_cast<std::int32_t>(end += length);
    }
    out.bytes.resize(end);
    advance(next, count);
  }

  void skip(std::size_t count) override { advance(end_of(count), count); }

  void pick(ByteArrays& out, Picks picks) override {
    std::size_t passed = 0;
    for (const std::size_t place : picks.places) {
      skip(place - passed);
      const std::uint8_t* const end = end_of(1);
      append_byte_array(out, {rest_.data() + length_size, end});
      advance(end, 1);
      passed = place + 1;
    }
    skip(picks.among - passed);
  }

 private:
  // The bytes left once the lengths of `count` values are set aside. Checking each value against
  // this shows that the lengths after it are there too.
  std::size_t bytes_for_values(std::size_t count) const {
    if (count > rest_.size() / length_size) {
      fail(ErrorKind::corrupt, "{} bytes cannot hold {} PLAIN byte arrays", rest_.size(), count);
    }
    return rest_.size() - count * length_size;
  }

  static std::size_t take_length(const std::uint8_t*& next, std::size_t& spare) {
    const std::size_t length = load<std::uint32_t>(next);
    if (length > spare) fail_length(length);
    next += length_size;
    spare -= length;
    return length;
  }

  [[noreturn]] static void fail_length(std::size_t length) {
    fail(ErrorKind::corrupt, "a byte array of {} bytes does not fit in its page", length);
  }

  const std::uint8_t* end_of(std::size_t count) const {
    std::size_t spare = bytes_for_values(count);
    const std::uint8_t* next = rest_.data();
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t length = take_length(next, spare);
      next += length;
    }
    return next;
  }

  // The rest of the page is a bound that costs no pass over the lengths. It is used unless it would
  // allocate much more than the values are likely to need.
  std::size_t room_needed(const ByteArrays& out, std::size_t count, std::size_t spare) const {
    const std::size_t bound = out.bytes.size() + spare;
    if (bound <= greatest_offset && (bound <= out.bytes.capacity() || count >= most_left_ / 2)) {
      return spare;
    }
    return static_cast<std::size_t>(end_of(count) - rest_.data()) - count * length_size;
  }

  void advance(const std::uint8_t* next, std::size_t count) {
    rest_ = rest_.subspan(static_cast<std::size_t>(next - rest_.data()));
    most_left_ -= std::min(most_left_, count);
  }

  ByteSpan rest_;
  std::size_t most_left_;
};

}  // namespace

std::unique_ptr<FixedDecoder> make_plain_decoder(ByteSpan bytes, std::size_t width) {
  return std::make_unique<PlainDecoder>(bytes, width);
}

std::unique_ptr<FixedDecoder> make_plain_boolean_decoder(ByteSpan bytes) {
  return std::make_unique<PlainBooleanDecoder>(bytes);
}

std::unique_ptr<ByteArrayDecoder> make_plain_byte_array_decoder(ByteSpan bytes,
                                                                std::size_t max_count) {
  return std::make_unique<PlainByteArrayDecoder>(bytes, max_count);
}

void encode_plain(OffsetValues values, BufferBuilder& out) {
  if (values.count == 0) return;
  auto left = static_cast<std::size_t>(values.offsets[values.count] - values.offsets[0]);
  std::uint8_t* to = out.extend(values.count * length_size + left);
  for (std::size_t i = 0; i < values.count; ++i) {
    const std::string_view value = values[i];
    store(to, static_cast<std::uint32_t>(value.size()));
    copy_padded(to + length_size, value.data(), value.size(), left);
    to += length_size + value.size();
    left -= value.size();
  }
}

}  // namespace marquet
