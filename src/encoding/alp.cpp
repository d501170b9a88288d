#include "encoding/alp.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/bit_packing.hpp"

// ALP keeps floats that are short decimals as bit-packed integers, and the rest, its exceptions, as
// they are. A page is a header, the offset of each vector of values, and the vectors. So a skip
// decodes nothing, and a vector is checked when it is first read.
namespace marquet {
namespace {

// The format fixes every bit of the result: these literals, and two multiplications in the column's
// own precision.
template <typename Float>
struct AlpScales;

template <>
struct AlpScales<float> {
  static constexpr std::array up{1e0F, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
  static constexpr std::array down{1e0F,  1e-1F, 1e-2F, 1e-3F, 1e-4F, 1e-5F,
                                   1e-6F, 1e-7F, 1e-8F, 1e-9F, 1e-10F};
};

template <>
struct AlpScales<double> {
  static constexpr std::array up{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  static constexpr std::array down{1e0,   1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,
                                   1e-7,  1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
                                   1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
};

/// A page whose header and table of offsets have been checked.
class AlpPage {
 public:
  AlpPage(ByteSpan bytes, std::size_t max_count) {
    constexpr std::size_t header_bytes = 7;
    if (bytes.empty()) return;  // A page of nulls may have no header.
    if (bytes.size() < header_bytes) fail(ErrorKind::corrupt, "the ALP header is cut short");
    if (bytes[0] != 0) fail(ErrorKind::unsupported, "ALP's mode {} is not supported", bytes[0]);
    if (bytes[1] != 0) {
      fail(ErrorKind::unsupported, "ALP's integer encoding {} is not supported", bytes[1]);
    }
    if (bytes[2] < 3 || bytes[2] > 15) {
      fail(ErrorKind::corrupt, "an ALP vector cannot have 2^{} values", bytes[2]);
    }
    vector_size_ = std::size_t{1} << bytes[2];
    count_ = load<std::uint32_t>(bytes.data() + 3);
    if (count_ > max_count) {
      fail(ErrorKind::corrupt, "ALP data has {} values, but its page only {}", count_, max_count);
    }
    body_ = bytes.subspan(header_bytes);
    vectors_ = (count_ + vector_size_ - 1) / vector_size_;
    if (table_bytes() > body_.size()) {
      fail(ErrorKind::corrupt, "the offsets of {} ALP vectors do not fit in their page", vectors_);
    }
  }

  std::size_t count() const { return count_; }
  std::size_t vector_size() const { return vector_size_; }
  std::size_t count_in(std::size_t vector) const {
    return std::min(vector_size_, count_ - vector * vector_size_);
  }

  ByteSpan bytes_of(std::size_t vector) const {
    const std::size_t begin = offset(vector);
    const std::size_t end = vector + 1 < vectors_ ? offset(vector + 1) : body_.size();
    if (begin < table_bytes() || begin > end || end > body_.size()) {
      fail(ErrorKind::corrupt, "ALP vector {} is out of place in its page", vector);
    }
    return body_.subspan(begin, end - begin);
  }

 private:
  std::size_t table_bytes() const { return vectors_ * sizeof(std::uint32_t); }
  std::size_t offset(std::size_t vector) const {
    return load<std::uint32_t>(body_.data() + vector * sizeof(std::uint32_t));
  }

  ByteSpan body_;  ///< From the table on, which is where offsets count from.
  std::size_t vector_size_ = 1;
  std::size_t count_ = 0;
  std::size_t vectors_ = 0;
};

/// One vector of a page, checked but for the places of its exceptions.
template <typename Float>
class AlpVector {
 public:
  AlpVector(const AlpPage& page, std::size_t index) : index_(index), count_(page.count_in(index)) {
    constexpr std::size_t header_bytes = 5 + sizeof(Word);
    const ByteSpan bytes = page.bytes_of(index);
    if (bytes.size() < header_bytes) reject("is cut short");
    const std::size_t exponent = bytes[0];
    const std::size_t factor = bytes[1];
    exceptions_ = load<std::uint16_t>(bytes.data() + 2);
    least_ = load<Word>(bytes.data() + 4);
    bit_width_ = bytes[header_bytes - 1];
    if (exponent >= AlpScales<Float>::down.size() || factor > exponent) {
      reject(fmt::format("has the exponent {} and the factor {}", exponent, factor));
    }
    if (bit_width_ > 8 * sizeof(Word)) reject(fmt::format("has values of {} bits", bit_width_));
    if (exceptions_ > count_) reject("has more exceptions than values");
    up_ = AlpScales<Float>::up[factor];
    down_ = AlpScales<Float>::down[exponent];
    data_ = bytes.subspan(header_bytes);
    if (packed_bytes() + exceptions_ * (sizeof(std::uint16_t) + sizeof(Float)) > data_.size()) {
      reject("is cut short");
    }
  }

  void decode(std::uint8_t* out) const {
    // Narrow values unpack faster into narrow words.
    bit_width_ <= 32 ? scale<std::uint32_t>(out) : scale<Word>(out);
    const std::uint8_t* places = data_.data() + packed_bytes();
    const std::uint8_t* values = places + exceptions_ * sizeof(std::uint16_t);
    for (std::size_t i = 0; i < exceptions_; ++i) {
      const std::size_t place = load<std::uint16_t>(places + i * sizeof(std::uint16_t));
      if (place >= count_) reject("has an exception past its last value");
      store(out + place * sizeof(Float), load<Word>(values + i * sizeof(Float)));
    }
  }

 private:
  using Word = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;

  std::size_t packed_bytes() const { return bitmap_bytes(count_ * bit_width_); }

  template <typename Delta>
  void scale(std::uint8_t* out) const {
    // In locals, since a store through `out` might otherwise change them.
    const Word least = least_;
    const Float up = up_;
    const Float down = down_;
    std::array<Delta, 1024> deltas;
    for (std::size_t first = 0; first < count_; first += deltas.size()) {
      const std::size_t count = std::min(deltas.size(), count_ - first);
      unpack_bits(data_, bit_width_, first, count, deltas.data());
      for (std::size_t i = 0; i < count; ++i) {
        const auto digits = static_cast<std::make_signed_t<Word>>(least + deltas[i]);
        store(out + (first + i) * sizeof(Float), static_cast<Float>(digits) * up * down);
      }
    }
  }

  [[noreturn]] void reject(std::string_view problem) const {
    fail(ErrorKind::corrupt, "ALP vector {} {}", index_, problem);
  }

  std::size_t index_;
  std::size_t count_;
  std::size_t exceptions_ = 0;
  Word least_ = 0;
  unsigned bit_width_ = 0;
  Float up_ = 1;
  Float down_ = 1;
  ByteSpan data_;  ///< The packed integers, the exceptions' places, and their values.
};

template <typename Float>
class AlpDecoder final : public FixedDecoder {
 public:
  AlpDecoder(ByteSpan bytes, std::size_t max_count) : page_(bytes, max_count) {}

  void read(std::uint8_t* out, std::size_t count) override {
    std::size_t next = position_;
    skip(count);
    while (next < position_) {
      const std::size_t vector = next / page_.vector_size();
      const std::size_t first = next % page_.vector_size();
      const std::size_t taken = std::min(page_.count_in(vector) - first, position_ - next);
      if (taken == page_.count_in(vector)) {
        AlpVector<Float>(page_, vector).decode(out);
      } else {
        std::copy_n(held(vector) + first * sizeof(Float), taken * sizeof(Float), out);
      }
      next += taken;
      out += taken * sizeof(Float);
    }
  }

  void skip(std::size_t count) override {
    if (count > page_.count() - position_) {
      fail(ErrorKind::corrupt, "ALP data ends after {} values", page_.count());
    }
    position_ += count;
  }

 private:
  /// A vector that is read in parts is decoded once, since its exceptions are in no order.
  const std::uint8_t* held(std::size_t vector) {
    if (held_vector_ != vector) {
      held_.resize(page_.count_in(vector) * sizeof(Float));
      AlpVector<Float>(page_, vector).decode(held_.data());
      held_vector_ = vector;
    }
    return held_.data();
  }

  AlpPage page_;
  std::size_t position_ = 0;
  BufferBuilder held_;
  std::size_t held_vector_ = SIZE_MAX;
};

}  // namespace

std::unique_ptr<FixedDecoder> make_alp_decoder(ByteSpan bytes, PhysicalType type,
                                               std::size_t max_count) {
  if (type == PhysicalType::float32) return std::make_unique<AlpDecoder<float>>(bytes, max_count);
  return std::make_unique<AlpDecoder<double>>(bytes, max_count);
}

}  // namespace marquet
