#include "remote/http/digest.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/rand.h>

#include <array>
#include <vector>

#include "arrow/value_text.hpp"
#include "base/fail.hpp"
#include "marquet/buffer.hpp"

namespace marquet {
namespace {

using Digest = std::array<std::uint8_t, 32>;

void check(bool succeeded) {
  if (!succeeded) fail(ErrorKind::io, "OpenSSL failed");
}

std::shared_ptr<EVP_MD_CTX> new_context() {
  initialise_openssl();
  std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(context != nullptr);
  return context;
}

}  // namespace

void initialise_openssl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

std::string sha1(std::string_view data) {
  initialise_openssl();
  std::array<std::uint8_t, 20> digest{};
  check(EVP_Digest(data.data(), data.size(), digest.data(), nullptr, EVP_sha1(), nullptr) == 1);
  return std::string(as_text(digest));
}

std::string sha256(std::string_view data) {
  initialise_openssl();
  Digest digest{};
  check(EVP_Digest(data.data(), data.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1);
  return std::string(as_text(digest));
}

std::string sha256_hex(std::string_view data) { return to_hex(sha256(data)); }

std::string hmac_sha256(std::string_view key, std::string_view data) {
  initialise_openssl();
  Digest digest{};
  check(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), as_bytes(data).data(),
             data.size(), digest.data(), nullptr) != nullptr);
  return std::string(as_text(digest));
}

std::optional<std::string> md5(std::string_view data) {
  RunningMd5 digest;
  digest.add(data);
  return digest.finish();
}

RunningMd5::RunningMd5() {
  const std::shared_ptr<EVP_MD_CTX> context = new_context();
  if (EVP_DigestInit_ex(context.get(), EVP_md5(), nullptr) == 1) state_ = context;
  ERR_clear_error();
}

void RunningMd5::add(std::string_view data) {
  if (!state_) return;
  check(EVP_DigestUpdate(static_cast<EVP_MD_CTX*>(state_.get()), data.data(), data.size()) == 1);
}

std::optional<std::string> RunningMd5::finish() {
  if (!state_) return std::nullopt;
  std::array<std::uint8_t, 16> digest{};
  check(EVP_DigestFinal_ex(static_cast<EVP_MD_CTX*>(state_.get()), digest.data(), nullptr) == 1);
  return std::string(as_text(digest));
}

std::string sign_with_rsa(std::string_view key, std::string_view data) {
  const std::shared_ptr<EVP_MD_CTX> context = new_context();
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(key.data(), static_cast<int>(key.size())), BIO_free);
  // By default OpenSSL would ask the terminal for a password.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> parsed(
      text ? PEM_read_bio_PrivateKey(text.get(), nullptr, no_password, nullptr) : nullptr,
      EVP_PKEY_free);
  ERR_clear_error();
  if (!parsed || EVP_PKEY_base_id(parsed.get()) != EVP_PKEY_RSA) {
    fail(ErrorKind::invalid_argument, "its private key is not an RSA key in PEM");
  }
  std::vector<std::uint8_t> signature(static_cast<std::size_t>(EVP_PKEY_size(parsed.get())));
  std::size_t size = signature.size();
  check(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, parsed.get()) == 1 &&
        EVP_DigestSign(context.get(), signature.data(), &size, as_bytes(data).data(),
                       data.size()) == 1);
  return std::string(as_text(signature).substr(0, size));
}

std::string random_bytes(std::size_t count) {
  initialise_openssl();
  std::string bytes(count, '\0');
  check(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) == 1);
  return bytes;
}

std::string random_token() { return to_hex(random_bytes(16)); }

}  // namespace marquet
