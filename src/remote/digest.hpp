#pragma once

#include <string>
#include <string_view>

namespace marquet {

/// Stops OpenSSL from tearing itself down at exit, under a thread that is still using it.
void initialise_openssl();

std::string sha256_hex(std::string_view data);

/// The 32 raw bytes.
std::string hmac_sha256(std::string_view key, std::string_view data);

/// 32 hex digits that no other call gives, in any process.
std::string random_token();

}  // namespace marquet
