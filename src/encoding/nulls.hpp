#pragma once

#include <cstddef>
#include <cstdint>

// Parquet stores only the values that are present, and Arrow has a slot for each null too. In each
// function `count` bits of `validity`, from `bit_offset`, are set where a slot has a value. None
// needs padding after its input or output.
namespace marquet {

/// Spreads the first `present` values over `count` slots in place, with zeros for the nulls.
/// `present` must be the number of bits set.
void expand_nulls(std::uint8_t* values, std::size_t width, std::size_t present,
                  const std::uint8_t* validity, std::size_t bit_offset, std::size_t count);

/// The same for the end offsets of byte arrays: a null repeats the end before it. Reads `ends[-1]`.
void expand_null_offsets(std::int32_t* ends, std::size_t present, const std::uint8_t* validity,
                         std::size_t bit_offset, std::size_t count);

/// Copies the values that are present to `out`, and returns how many. `out` has room for `count`
/// values, and may be `values` itself.
std::size_t compact_nulls(const std::uint8_t* values, std::size_t width,
                          const std::uint8_t* validity, std::size_t bit_offset, std::size_t count,
                          std::uint8_t* out);

}  // namespace marquet
