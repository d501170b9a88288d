#pragma once

#include <cstdint>
#include <optional>

#include "marquet/codes.hpp"

namespace marquet {

/// The header of a page of any type. No size or count is negative in the file.
struct PageHeader {
  PageType type = PageType::data;
  Encoding encoding = Encoding::plain;
  std::uint32_t compressed_bytes = 0;
  std::uint32_t uncompressed_bytes = 0;
  std::uint32_t value_count = 0;  ///< Nulls and empty lists included.
  std::optional<std::uint32_t> crc;

  // Version 1 data pages.
  Encoding definition_level_encoding = Encoding::rle;
  Encoding repetition_level_encoding = Encoding::rle;

  // Version 2 data pages, whose levels come first and are never compressed.
  bool is_compressed = true;
  std::uint32_t null_count = 0;
  std::uint32_t num_rows = 0;
  std::uint32_t definition_level_bytes = 0;
  std::uint32_t repetition_level_bytes = 0;
};

}  // namespace marquet
