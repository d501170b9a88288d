#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "encoding/picks.hpp"
#include "marquet/buffer.hpp"

// The hybrid of run-length and bit-packed runs that holds levels, dictionary indices and booleans.
// Nothing here reads or writes the length or bit width that a page may put before the runs.
namespace marquet {

/// Borrows its input and never reads past it. Throws `ErrorKind::corrupt` if the input is malformed
/// or ends early. Writes nothing past the values asked for. A copy goes on from the same place.
class RleDecoder {
 public:
  RleDecoder() = default;

  /// Throws if `bit_width` is over 32. Every value given out fits in `bit_width` bits.
  RleDecoder(ByteSpan bytes, unsigned bit_width);

  void read(std::uint32_t* out, std::size_t count);

  /// Only for a bit width of at most 8.
  void read(std::uint8_t* out, std::size_t count);

  void skip(std::size_t count);

  /// Gives only some values, and unpacks no others.
  void pick(std::uint32_t* out, Picks picks);

  /// Skips the next `count` values if they are repeated runs of `value`. Otherwise returns false
  /// and skips nothing, even if bit-packed values happen to equal `value`.
  bool skip_if_all(std::uint32_t value, std::size_t count);

  /// Writes a bit for each of the next `count` values, set where it equals `value`, and returns how
  /// many do. Other bits of `bitmap` stay as they were.
  std::size_t read_matches(std::uint32_t value, std::uint8_t* bitmap, std::size_t bit_offset,
                           std::size_t count);

  /// Skips `count` values, and returns how many of them equal `value`.
  std::size_t skip_counting(std::uint32_t value, std::size_t count);

 private:
  void start_run();
  template <typename Repeated, typename Packed>
  void consume(std::size_t count, Repeated repeated, Packed packed);
  template <typename T>
  void read_values(T* out, std::size_t count);
  std::size_t match_packed(std::uint32_t value, std::uint8_t* bitmap, std::size_t bit_offset,
                           std::size_t count) const;

  const std::uint8_t* next_run_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  const std::uint8_t* packed_ = nullptr;  ///< The current run's bits, or null if it repeats.
  std::size_t position_ = 0;              ///< Of the next value in a bit-packed run.
  std::size_t left_ = 0;                  ///< Values left in the current run.
  std::uint32_t repeated_ = 0;
  unsigned bit_width_ = 0;
};

/// Levels in the deprecated BIT_PACKED encoding, which puts the most significant bit first. They
/// take `(count * bit_width + 7) / 8` bytes.
void decode_bit_packed_levels(ByteSpan bytes, unsigned bit_width, std::uint8_t* out,
                              std::size_t count);

// These append runs to `out`. Every value must fit in `bit_width` bits. Only `encode_rle_run` may
// be followed by more runs, as the others can end in padding.

void encode_rle(std::span<const std::uint32_t> values, unsigned bit_width, BufferBuilder& out);
void encode_rle(std::span<const std::uint8_t> values, unsigned bit_width, BufferBuilder& out);

/// `count` bits of `bitmap`, as values of width 1.
void encode_rle_bitmap(const std::uint8_t* bitmap, std::size_t bit_offset, std::size_t count,
                       BufferBuilder& out);

/// `count` times `value`.
void encode_rle_run(std::uint32_t value, std::size_t count, unsigned bit_width, BufferBuilder& out);

}  // namespace marquet
