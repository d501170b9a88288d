#pragma once

#include <cstdint>
#include <string_view>

// The enumerations of the Parquet format, with the numbers that it gives them. A file may hold a
// number that is not listed.
namespace marquet {

enum class PhysicalType : std::uint8_t {
  boolean = 0,
  int32 = 1,
  int64 = 2,
  int96 = 3,
  float32 = 4,
  float64 = 5,
  byte_array = 6,
  fixed_len_byte_array = 7,
};

enum class Codec : std::uint8_t {
  none = 0,
  snappy = 1,
  gzip = 2,
  lzo = 3,  ///< Not supported.
  brotli = 4,
  lz4_legacy = 5,  ///< Read only.
  zstd = 6,
  lz4_raw = 7,
};

enum class Encoding : std::uint8_t {
  plain = 0,
  plain_dictionary = 2,
  rle = 3,
  bit_packed = 4,
  delta_binary_packed = 5,
  delta_length_byte_array = 6,
  delta_byte_array = 7,
  rle_dictionary = 8,
  byte_stream_split = 9,
  alp = 10,  ///< Read only.
};

enum class PageType : std::uint8_t { data = 0, index = 1, dictionary = 2, data_v2 = 3 };

// The format's own names, such as `RLE_DICTIONARY`.
std::string_view to_string(PhysicalType type);
std::string_view to_string(Codec codec);
std::string_view to_string(Encoding encoding);
std::string_view to_string(PageType type);

/// Reads a name in any letter case. `lz4` means `lz4_raw`, and `uncompressed` means `none`.
/// Throws for a codec that cannot be written.
Codec parse_codec(std::string_view name);

/// Reads a name in any letter case. `dictionary` means `rle_dictionary`. Throws for an encoding
/// that cannot be written.
Encoding parse_encoding(std::string_view name);

}  // namespace marquet
