#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "remote/http/http.hpp"
#include "remote/http/url.hpp"

// What the clouds' ways to credentials share: finding settings, and asking a service. Settings are
// read on the caller's thread, a service is asked only when a request needs it, and no secret
// reaches a message or a key of the shared cache.
namespace marquet {

inline constexpr std::uint64_t longest_answer = 1 << 20;
inline constexpr int service_tries = 4;

/// The first that is not empty.
std::string first_set(std::initializer_list<std::string> values);

/// For `TokenSource::key`. It is a digest, so the parts may be secret.
std::string source_key(std::initializer_list<std::string_view> parts);

/// The whole of a file of settings or a token. Throws if it cannot be read.
std::string read_small_file(const std::string& path);

/// ISO 8601 to the second, then any fraction, then `Z` or an offset.
std::optional<std::chrono::system_clock::time_point> parse_expiry(const std::string& text);

/// So many seconds after 1970, or the latest time that the clock holds with room to spare.
std::chrono::system_clock::time_point expiry_at(std::uint64_t seconds);

/// A POST of the fields that are not empty.
HttpRequest form_request(const std::string& url, const KeyValues& fields);

/// Sends a request whose answer is short, with few tries. Blocks.
HttpResponse send_to_service(HttpRequest request, HttpOptions http);

/// Throws `error`, which a refusal meant, as a denial unless it may pass.
[[noreturn]] void fail_refused(const Error& error);

/// As `send_to_service`, but throws unless the answer is a success.
HttpResponse ask_service(HttpRequest request, HttpOptions http);

/// For the first request to a machine's metadata service, which is likely not there.
HttpOptions probing_options();

/// Throws unless it is HTTPS, or leads to this machine or to a container's agent.
void check_carries_secrets(const Url& url);

}  // namespace marquet
