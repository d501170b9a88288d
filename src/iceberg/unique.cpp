#include "iceberg/unique.hpp"

#include <openssl/rand.h>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "marquet/value.hpp"

namespace marquet::iceberg {

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) != 1) {
    fail(ErrorKind::io, "the system gave no random numbers");
  }
  return bytes;
}

std::string random_uuid() {
  std::string bytes = random_bytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);  // Version 4.
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);  // The variant of RFC 4122.
  return to_string(Bytes{bytes}, {.id = TypeId::uuid});
}

std::int64_t random_id() {
  return static_cast<std::int64_t>(load<std::uint64_t>(random_bytes(8).data()) >> 1 | 1);
}

}  // namespace marquet::iceberg
