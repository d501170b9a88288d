#include "marquet/codes.hpp"

#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

using Names = std::span<const std::string_view>;

constexpr auto physical_type_names =
    std::to_array<std::string_view>({"BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE",
                                     "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"});
constexpr auto codec_names = std::to_array<std::string_view>(
    {"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW"});
constexpr auto encoding_names = std::to_array<std::string_view>(
    {"PLAIN", "GROUP_VAR_INT", "PLAIN_DICTIONARY", "RLE", "BIT_PACKED", "DELTA_BINARY_PACKED",
     "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT", "ALP"});
constexpr auto page_type_names =
    std::to_array<std::string_view>({"DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE", "DATA_PAGE_V2"});

template <typename Code>
std::string_view name_of(Code code, Names names) {
  const auto number = static_cast<std::size_t>(code);
  return number < names.size() ? names[number] : "UNKNOWN";
}

}  // namespace

std::string_view to_string(PhysicalType type) { return name_of(type, physical_type_names); }
std::string_view to_string(Codec codec) { return name_of(codec, codec_names); }
std::string_view to_string(Encoding encoding) { return name_of(encoding, encoding_names); }
std::string_view to_string(PageType type) { return name_of(type, page_type_names); }

Codec parse_codec(std::string_view name) {
  if (equal_ignoring_case(name, "none")) return Codec::none;
  if (equal_ignoring_case(name, "lz4")) return Codec::lz4_raw;
  for (const Codec codec :
       {Codec::none, Codec::snappy, Codec::gzip, Codec::brotli, Codec::zstd, Codec::lz4_raw}) {
    if (equal_ignoring_case(name, to_string(codec))) return codec;
  }
  fail(ErrorKind::invalid_argument,
       "no compression {} (use zstd, snappy, lz4, gzip, brotli or none)", quote(name));
}

Encoding parse_encoding(std::string_view name) {
  if (equal_ignoring_case(name, "dictionary")) return Encoding::rle_dictionary;
  for (const Encoding encoding : {Encoding::plain, Encoding::rle, Encoding::delta_binary_packed,
                                  Encoding::delta_length_byte_array, Encoding::delta_byte_array,
                                  Encoding::rle_dictionary, Encoding::byte_stream_split}) {
    if (equal_ignoring_case(name, to_string(encoding))) return encoding;
  }
  fail(ErrorKind::invalid_argument,
       "no encoding {} (use plain, dictionary, rle, delta_binary_packed, delta_length_byte_array, "
       "delta_byte_array or byte_stream_split)",
       quote(name));
}

}  // namespace marquet
