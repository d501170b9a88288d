#pragma once

#include "encoding/decoder.hpp"

// DELTA_BINARY_PACKED: blocks of differences, each cut into miniblocks with their own bit width.
namespace marquet {

/// `T` is `std::uint32_t` or `std::uint64_t`.
template <typename T>
class DeltaDecoder final : public FixedDecoder {
 public:
  DeltaDecoder(ByteSpan bytes, std::size_t max_count);

  void read(std::uint8_t* out, std::size_t count) override;
  void skip(std::size_t count) override;

  /// The bytes that follow the last value. Unpacks nothing.
  ByteSpan bytes_after() const;

 private:
  void take(std::size_t count);
  void start_miniblock();
  void decode(std::uint8_t* out, std::size_t count);

  const std::uint8_t* next_;  ///< The end of the current miniblock.
  const std::uint8_t* end_;
  std::size_t miniblock_size_ = 0;
  std::size_t miniblocks_ = 0;  ///< In a block.
  std::size_t left_ = 0;        ///< Values not yet given out.
  std::size_t unopened_ = 0;    ///< Values in the miniblocks after the current one.
  bool at_first_ = true;        ///< The header's own value comes next.
  T previous_ = 0;

  T least_ = 0;
  ByteSpan bit_widths_;  ///< Of the block's later miniblocks.

  const std::uint8_t* packed_ = nullptr;
  unsigned bit_width_ = 0;
  std::size_t position_ = 0;
  std::size_t count_ = 0;  ///< Values in the current miniblock.
};

/// `values` holds `count` of `T`, and need not be aligned.
template <typename T>
void encode_delta(const std::uint8_t* values, std::size_t count, BufferBuilder& out);

}  // namespace marquet
