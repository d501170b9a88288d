#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "encoding/decoder.hpp"
#include "support/fenced.hpp"

// Plain renderings of the format's rules, a bit at a time, to check the fast code against.
namespace marquet::test {

using Bytes = std::vector<std::uint8_t>;
using Numbers = std::vector<std::uint64_t>;
using Strings = std::vector<std::string>;

Bytes pack_reference(const Numbers& values, unsigned bit_width);
Numbers decode_rle_reference(ByteSpan bytes, unsigned bit_width, std::size_t count);

/// DELTA_BINARY_PACKED for values of `bits` bits, with junk wherever the format allows it.
Bytes encode_delta_reference(const Numbers& values, unsigned bits, std::size_t block_size,
                             std::size_t miniblocks);

/// The low `width` bytes of each value.
Bytes to_bytes(const Numbers& values, std::size_t width);

ByteArrays no_byte_arrays();
Strings to_strings(const ByteArrays& arrays);

/// Runs a test once for each instruction set that the kernels are built for and this CPU has.
class OnEveryTarget : public testing::TestWithParam<std::int64_t> {
 public:
  static std::vector<std::int64_t> targets();
  static std::string name(const testing::TestParamInfo<std::int64_t>& target);

 protected:
  void SetUp() override;
  void TearDown() override;

  std::size_t below(std::size_t limit) { return random_() % limit; }
  Numbers numbers(std::size_t count, unsigned bit_width);
  Bytes bytes(std::size_t count) { return to_bytes(numbers(count, 8), 1); }
  Strings strings(std::size_t count, std::size_t longest);

 private:
  std::mt19937_64 random_{1};
};

}  // namespace marquet::test
