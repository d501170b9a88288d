#pragma once

#include <cstdint>

#include "marquet/codes.hpp"

namespace marquet::test {

/// What an input of the page fuzzer starts with. A column chunk's pages follow.
struct PageInput {
  PhysicalType type;
  std::uint8_t type_length;
  std::uint8_t max_definition_level;
  std::uint8_t max_repetition_level;
  Codec codec;
};

}  // namespace marquet::test
