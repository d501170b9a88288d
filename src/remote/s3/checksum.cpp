#include "remote/s3/checksum.hpp"

#include <array>
#include <cstdint>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/digest.hpp"

namespace marquet {
namespace {

/// Row `n` has the remainder of each byte when `n` zero bytes follow it.
template <typename Word>
std::array<std::array<Word, 256>, 8> remainders_by(Word polynomial) {
  std::array<std::array<Word, 256>, 8> rows{};
  for (Word byte = 0; byte < 256; ++byte) {
    Word rest = byte;
    for (std::array<Word, 256>& row : rows) {
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) != 0 ? polynomial : 0);
      row[byte] = rest;
    }
  }
  return rows;
}

/// A reflected CRC that starts and ends inverted, as all of S3's are, with its high byte first. No
/// library that marquet uses has more than the first of them.
template <typename Word, Word Polynomial>
std::string crc_of(std::string_view data) {
  static const auto rows = remainders_by(Polynomial);
  Word crc = ~Word{0};
  for (; data.size() >= 8; data.remove_prefix(8)) {
    const std::uint64_t next = load<std::uint64_t>(data.data()) ^ crc;
    crc = 0;
    for (std::size_t at = 0; at < 8; ++at) crc ^= rows[7 - at][(next >> (8 * at)) & 0xFF];
  }
  for (const char byte : data) {
    crc = (crc >> 8) ^ rows[0][(crc ^ static_cast<unsigned char>(byte)) & 0xFF];
  }
  std::string bytes;
  for (std::size_t at = sizeof(Word); at-- > 0;) bytes += static_cast<char>(~crc >> (8 * at));
  return bytes;
}

constexpr ChecksumKind checksum_kinds[] = {
    {"CRC32", crc_of<std::uint32_t, 0xEDB88320>},
    {"CRC32C", crc_of<std::uint32_t, 0x82F63B78>},
    {"CRC64NVME", crc_of<std::uint64_t, 0x9A6C9329AC4BC9B5>},
    {"SHA1", sha1},
    {"SHA256", sha256},
};

}  // namespace

const ChecksumKind& ChecksumKind::named(std::string_view name) {
  for (const ChecksumKind& kind : checksum_kinds) {
    if (equal_ignoring_case(kind.name, name)) return kind;
  }
  fail(ErrorKind::unsupported,
       "x-amz-checksum-algorithm is {}, not CRC32, CRC32C, CRC64NVME, SHA1 or SHA256", quote(name));
}

}  // namespace marquet
