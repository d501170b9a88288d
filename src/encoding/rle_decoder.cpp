#include <algorithm>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/bit_packing.hpp"
#include "encoding/rle.hpp"
#include "encoding/varint.hpp"

namespace marquet {
namespace {

constexpr std::size_t match_batch = 512;

// Short runs are common, and a loop with an exact end mispredicts on each. So this writes whole
// blocks wherever `room` shows that later values will overwrite the excess.
template <typename T>
void fill_run(T* out, std::size_t count, std::size_t room, T value) {
  constexpr std::size_t block = 32;
  if (count + block > room) return static_cast<void>(std::fill_n(out, count, value));
  for (std::size_t done = 0; done < count; done += block) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < block; ++i) out[done + i] = value;
  }
}

template <typename T>
void match_batch_of(ByteSpan packed, unsigned bit_width, std::size_t first, std::size_t count,
                    T value, std::uint8_t* bits) {
  T values[match_batch];
  std::uint8_t flags[match_batch];
  unpack_bits(packed, bit_width, first, count, values);
  for (std::size_t i = 0; i < count; ++i) flags[i] = values[i] == value ? 1 : 0;
  pack_flags(flags, count, bits);
}

}  // namespace

RleDecoder::RleDecoder(ByteSpan bytes, unsigned bit_width)
    : next_run_(bytes.data()), end_(bytes.data() + bytes.size()), bit_width_(bit_width) {
  if (bit_width > 32) fail(ErrorKind::corrupt, "a bit width of {} is more than 32", bit_width);
}

// A run may turn out to be empty.
inline void RleDecoder::start_run() {
  packed_ = nullptr;
  if (bit_width_ == 0) {
    // Only zeros can follow, whatever the runs say, and some writers leave the runs out.
    left_ = SIZE_MAX;
    return;
  }
  const std::uint64_t header = read_varint(next_run_, end_, "the next RLE run");
  if (header > UINT32_MAX) fail(ErrorKind::corrupt, "an RLE run is too long");
  const std::size_t length = header >> 1;
  const auto available = static_cast<std::size_t>(end_ - next_run_);
  if ((header & 1) != 0) {
    // Some writers leave out the padding of the last group.
    const bool whole = length * bit_width_ <= available;
    packed_ = next_run_;
    position_ = 0;
    left_ = whole ? length * 8 : available * 8 / bit_width_;
    next_run_ += whole ? length * bit_width_ : available;
    return;
  }
  const std::size_t size = bitmap_bytes(bit_width_);
  if (size > available) fail(ErrorKind::corrupt, "the data ends inside an RLE run");
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value |= std::uint64_t{*next_run_++} << 8 * i;
  if (value >> bit_width_ != 0) {
    fail(ErrorKind::corrupt, "an RLE run repeats {}, which is wider than {} bits", value,
         bit_width_);
  }
  repeated_ = static_cast<std::uint32_t>(value);
  left_ = length;
}

// Calls `repeated` or `packed` with the offset and length of each stretch that lies in one run.
template <typename Repeated, typename Packed>
void RleDecoder::consume(std::size_t count, Repeated repeated, Packed packed) {
  for (std::size_t done = 0; done < count;) {
    while (left_ == 0) start_run();
    const std::size_t length = std::min(left_, count - done);
    if (packed_ == nullptr) {
      repeated(done, length);
    } else {
      packed(done, length);
      position_ += length;
    }
    left_ -= length;
    done += length;
  }
}

template <typename T>
void RleDecoder::read_values(T* out, std::size_t count) {
  consume(
      count,
      [&](std::size_t at, std::size_t length) {
        fill_run(out + at, length, count - at, static_cast<T>(repeated_));
      },
      [&](std::size_t at, std::size_t length) {
        unpack_bits({packed_, end_}, bit_width_, position_, length, out + at);
      });
}

void RleDecoder::read(std::uint32_t* out, std::size_t count) { read_values(out, count); }

void RleDecoder::read(std::uint8_t* out, std::size_t count) {
  if (bit_width_ > 8) fail(ErrorKind::corrupt, "levels of {} bits are too wide", bit_width_);
  read_values(out, count);
}

void RleDecoder::skip(std::size_t count) {
  const auto ignore = [](std::size_t, std::size_t) {};
  consume(count, ignore, ignore);
}

void RleDecoder::pick(std::uint32_t* out, Picks picks) {
  const std::uint32_t* place = picks.places.data();
  const std::uint32_t* const last = place + picks.places.size();
  const std::size_t width = bit_width_;
  const auto mask = static_cast<std::uint32_t>((std::uint64_t{1} << width) - 1);
  consume(
      picks.among,
      [&](std::size_t at, std::size_t length) {
        for (; place != last && *place < at + length; ++place) *out++ = repeated_;
      },
      [&](std::size_t at, std::size_t length) {
        const ByteSpan packed(packed_, end_);
        for (; place != last && *place < at + length; ++place, ++out) {
          const std::size_t position = position_ + (*place - at);
          const std::size_t bit = position * width;
          if (bit / 8 + sizeof(std::uint64_t) <= packed.size()) {
            *out =
                static_cast<std::uint32_t>(load<std::uint64_t>(&packed[bit / 8]) >> bit % 8) & mask;
          } else {
            unpack_bits(packed, bit_width_, position, 1, out);
          }
        }
      });
}

bool RleDecoder::skip_if_all(std::uint32_t value, std::size_t count) {
  RleDecoder ahead = *this;
  while (count != 0) {
    while (ahead.left_ == 0) ahead.start_run();
    if (ahead.packed_ != nullptr || ahead.repeated_ != value) return false;
    const std::size_t length = std::min(ahead.left_, count);
    ahead.left_ -= length;
    count -= length;
  }
  *this = ahead;
  return true;
}

// Compares the next values of the current bit-packed run. `bitmap` is null to count only.
std::size_t RleDecoder::match_packed(std::uint32_t value, std::uint8_t* bitmap,
                                     std::size_t bit_offset, std::size_t count) const {
  if (bit_width_ == 1 && value == 1) {
    if (bitmap != nullptr) copy_bits(packed_, position_, bitmap, bit_offset, count);
    return count_bits(packed_, position_, count);
  }
  std::size_t matches = 0;
  for (std::size_t done = 0; done < count; done += match_batch) {
    const std::size_t length = std::min(match_batch, count - done);
    std::uint8_t bits[match_batch / 8];
    if (bit_width_ <= 8 && value <= UINT8_MAX) {
      match_batch_of({packed_, end_}, bit_width_, position_ + done, length,
                     static_cast<std::uint8_t>(value), bits);
    } else {
      match_batch_of({packed_, end_}, bit_width_, position_ + done, length, value, bits);
    }
    if (bitmap != nullptr) copy_bits(bits, 0, bitmap, bit_offset + done, length);
    matches += count_bits(bits, 0, length);
  }
  return matches;
}

std::size_t RleDecoder::read_matches(std::uint32_t value, std::uint8_t* bitmap,
                                     std::size_t bit_offset, std::size_t count) {
  std::size_t matches = 0;
  consume(
      count,
      [&](std::size_t at, std::size_t length) {
        if (bitmap != nullptr) fill_bits(bitmap, bit_offset + at, length, repeated_ == value);
        matches += repeated_ == value ? length : 0;
      },
      [&](std::size_t at, std::size_t length) {
        matches += match_packed(value, bitmap, bit_offset + at, length);
      });
  return matches;
}

std::size_t RleDecoder::skip_counting(std::uint32_t value, std::size_t count) {
  return read_matches(value, nullptr, 0, count);
}

void decode_bit_packed_levels(ByteSpan bytes, unsigned bit_width, std::uint8_t* out,
                              std::size_t count) {
  if (bit_width > 8) fail(ErrorKind::corrupt, "levels of {} bits are too wide", bit_width);
  if (bit_width != 0 && count > bytes.size() * 8 / bit_width) {
    fail(ErrorKind::corrupt, "{} bytes cannot hold {} bit-packed levels", bytes.size(), count);
  }
  unsigned pending = 0;
  unsigned pending_bits = 0;
  const std::uint8_t* next = bytes.data();
  for (std::size_t i = 0; i < count; ++i) {
    if (pending_bits < bit_width) {
      pending = pending << 8 | *next++;
      pending_bits += 8;
    }
    pending_bits -= bit_width;
    out[i] = static_cast<std::uint8_t>(pending >> pending_bits & ((1U << bit_width) - 1));
  }
}

}  // namespace marquet
