#include "remote/digest.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>

#include "arrow/value_text.hpp"
#include "base/fail.hpp"
#include "marquet/buffer.hpp"

namespace marquet {
namespace {

using Digest = std::array<std::uint8_t, 32>;

void check(bool succeeded) {
  if (!succeeded) fail(ErrorKind::io, "OpenSSL failed");
}

}  // namespace

void initialise_openssl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

std::string sha256_hex(std::string_view data) {
  initialise_openssl();
  Digest digest{};
  check(EVP_Digest(data.data(), data.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1);
  return to_hex(as_text(digest));
}

std::string hmac_sha256(std::string_view key, std::string_view data) {
  initialise_openssl();
  Digest digest{};
  check(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), as_bytes(data).data(),
             data.size(), digest.data(), nullptr) != nullptr);
  return std::string(as_text(digest));
}

std::string random_token() {
  initialise_openssl();
  std::array<std::uint8_t, 16> bytes{};
  check(RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1);
  return to_hex(as_text(bytes));
}

}  // namespace marquet
