#include "encoding/delta.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/bit_packing.hpp"
#include "encoding/delta_kernels.hpp"
#include "encoding/varint.hpp"

namespace marquet {
namespace {

constexpr std::size_t batch_size = 256;

constexpr std::size_t written_miniblocks = 4;
constexpr std::size_t written_miniblock_size = 64;
constexpr std::size_t written_block_size = written_miniblocks * written_miniblock_size;

template <typename T>
unsigned append_miniblock(const T* deltas, BufferBuilder& out) {
  T all = 0;
  for (std::size_t i = 0; i < written_miniblock_size; ++i) all |= deltas[i];
  const auto bit_width = static_cast<unsigned>(std::bit_width(all));
  if (sizeof(T) == 8 && bit_width <= 32) {
    std::uint32_t narrow[written_miniblock_size];
    std::copy_n(deltas, written_miniblock_size, narrow);
    pack_bits(narrow, bit_width, out);
  } else {
    pack_bits(std::span(deltas, written_miniblock_size), bit_width, out);
  }
  return bit_width;
}

}  // namespace

template <typename T>
DeltaDecoder<T>::DeltaDecoder(ByteSpan bytes, std::size_t max_count)
    : next_(bytes.data()), end_(bytes.data() + bytes.size()) {
  if (bytes.empty()) return;  // A page of nulls may have no header.
  const std::uint64_t block_size = read_varint(next_, end_, "a delta block size");
  miniblocks_ = read_varint(next_, end_, "a delta miniblock count");
  left_ = read_varint(next_, end_, "a delta value count");
  previous_ = static_cast<T>(from_zigzag(read_varint(next_, end_, "the first delta value")));
  // The format asks for multiples of 32 values, but any whole groups of eight can be read.
  if (block_size == 0 || block_size > INT32_MAX || miniblocks_ == 0 ||
      block_size % miniblocks_ != 0 || block_size / miniblocks_ % 8 != 0) {
    fail(ErrorKind::corrupt, "a delta block of {} values cannot have {} miniblocks", block_size,
         miniblocks_);
  }
  if (left_ > max_count) {
    fail(ErrorKind::corrupt, "delta data has {} values, but its page only {}", left_, max_count);
  }
  miniblock_size_ = block_size / miniblocks_;
  unopened_ = left_ == 0 ? 0 : left_ - 1;
}

template <typename T>
void DeltaDecoder<T>::take(std::size_t count) {
  if (count > left_) fail(ErrorKind::corrupt, "delta data ends {} values early", count - left_);
  left_ -= count;
}

// Only miniblocks that hold values are started, so the widths of the others may be anything.
template <typename T>
void DeltaDecoder<T>::start_miniblock() {
  const auto available = [this] { return static_cast<std::size_t>(end_ - next_); };
  if (bit_widths_.empty()) {
    least_ = static_cast<T>(from_zigzag(read_varint(next_, end_, "the next delta block")));
    if (miniblocks_ > available()) fail(ErrorKind::corrupt, "the data ends inside a delta block");
    bit_widths_ = {next_, miniblocks_};
    next_ += miniblocks_;
  }
  bit_width_ = bit_widths_[0];
  bit_widths_ = bit_widths_.subspan(1);
  // Some writers subtract 32-bit values in 64 bits. The sums are right all the same.
  if (bit_width_ > 64) fail(ErrorKind::corrupt, "a delta miniblock is {} bits wide", bit_width_);
  count_ = std::min(miniblock_size_, unopened_);
  if (bitmap_bytes(count_ * bit_width_) > available()) {
    fail(ErrorKind::corrupt, "the data ends inside a delta miniblock");
  }
  unopened_ -= count_;
  position_ = 0;
  packed_ = next_;
  next_ += std::min(miniblock_size_ / 8 * bit_width_, available());
}

// Decodes at most `batch_size` values of the current miniblock.
template <typename T>
void DeltaDecoder<T>::decode(std::uint8_t* out, std::size_t count) {
  if (bit_width_ <= 32) {
    std::uint32_t deltas[batch_size];
    unpack_bits({packed_, end_}, bit_width_, position_, count, deltas);
    previous_ = sum_deltas(deltas, count, least_, previous_, out);
  } else {
    std::uint64_t deltas[batch_size];
    unpack_bits({packed_, end_}, bit_width_, position_, count, deltas);
    const T least = least_;
    T value = previous_;
    for (std::size_t i = 0; i < count; ++i) {
      store<T>(out + i * sizeof(T), value += least + static_cast<T>(deltas[i]));
    }
    previous_ = value;
  }
  position_ += count;
}

template <typename T>
void DeltaDecoder<T>::read(std::uint8_t* out, std::size_t count) {
  take(count);
  std::size_t done = 0;
  if (count != 0 && std::exchange(at_first_, false)) {
    store(out, previous_);
    done = 1;
  }
  while (done < count) {
    if (position_ == count_) start_miniblock();
    const std::size_t length = std::min({count - done, count_ - position_, batch_size});
    decode(out + done * sizeof(T), length);
    done += length;
  }
}

template <typename T>
void DeltaDecoder<T>::skip(std::size_t count) {
  take(count);
  if (count != 0 && std::exchange(at_first_, false)) --count;
  while (count != 0) {
    if (position_ == count_) start_miniblock();
    std::size_t length = std::min(count, count_ - position_);
    if (bit_width_ == 0) {
      previous_ += least_ * static_cast<T>(length);
      position_ += length;
    } else {
      std::uint8_t sums[batch_size * sizeof(T)];
      length = std::min(length, batch_size);
      decode(sums, length);
    }
    count -= length;
  }
}

template <typename T>
ByteSpan DeltaDecoder<T>::bytes_after() const {
  DeltaDecoder ahead = *this;
  while (ahead.unopened_ != 0) ahead.start_miniblock();
  return {ahead.next_, end_};
}

template <typename T>
void encode_delta(const std::uint8_t* values, std::size_t count, BufferBuilder& out) {
  append_varint(written_block_size, out);
  append_varint(written_miniblocks, out);
  append_varint(count, out);
  append_varint(to_zigzag(count == 0 ? 0 : load<std::make_signed_t<T>>(values)), out);
  for (std::size_t first = 0; first + 1 < count; first += written_block_size) {
    const std::size_t length = std::min(written_block_size, count - 1 - first);
    T deltas[written_block_size];
    append_varint(to_zigzag(take_deltas(values + first * sizeof(T), length, deltas)), out);
    std::fill(deltas + length, std::end(deltas), 0);
    const std::size_t bit_widths = out.size();
    out.append_repeated(0, written_miniblocks);
    for (std::size_t i = 0; i * written_miniblock_size < length; ++i) {
      const unsigned bit_width = append_miniblock(deltas + i * written_miniblock_size, out);
      out.data()[bit_widths + i] = static_cast<std::uint8_t>(bit_width);
    }
  }
}

template class DeltaDecoder<std::uint32_t>;
template class DeltaDecoder<std::uint64_t>;
template void encode_delta<std::uint32_t>(const std::uint8_t*, std::size_t, BufferBuilder&);
template void encode_delta<std::uint64_t>(const std::uint8_t*, std::size_t, BufferBuilder&);

}  // namespace marquet
