#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace marquet {

/// Stops OpenSSL from tearing itself down at exit, under a thread that is still using it.
void initialise_openssl();

std::string sha256_hex(std::string_view data);

// These give the raw bytes.
std::string sha1(std::string_view data);
std::string sha256(std::string_view data);
std::string hmac_sha256(std::string_view key, std::string_view data);

/// Nothing where OpenSSL is set up without MD5, as for FIPS.
std::optional<std::string> md5(std::string_view data);

/// The MD5 of bytes that come in pieces.
class RunningMd5 {
 public:
  RunningMd5();
  void add(std::string_view data);

  /// As `md5`. Only once.
  std::optional<std::string> finish();

 private:
  std::shared_ptr<void> state_;  // Null without MD5.
};

/// The RS256 signature of `data`. Throws unless `key` is a private key in PEM, with no password.
std::string sign_with_rsa(std::string_view key, std::string_view data);

std::string random_bytes(std::size_t count);

/// 32 hex digits that no other call gives, in any process.
std::string random_token();

}  // namespace marquet
