#include "remote/tokens/services.hpp"

#include <arpa/inet.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/digest.hpp"
#include "storage/posix.hpp"
#include "storage/source.hpp"

namespace marquet {

std::string first_set(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return {};
}

std::string source_key(std::initializer_list<std::string_view> parts) {
  std::string key;
  for (const std::string_view part : parts) key.append(part) += '\n';
  return sha256_hex(key);
}

std::string read_small_file(const std::string& path) {
  const auto read = [&] {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) fail_errno();
    return file.read_to_end(16 << 20);
  };
  return attempt_on(printable(path), read).value();
}

std::optional<std::chrono::system_clock::time_point> parse_expiry(const std::string& text) {
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest != nullptr) rest += std::strspn(rest, ".0123456789");
  // Version 1 of the AWS CLI spells the zone out.
  if (rest != nullptr && *rest != '\0' && std::string_view(rest) != "UTC") {
    rest = ::strptime(rest, "%z", &parts);
  }
  if (rest == nullptr) return std::nullopt;
  const long offset = parts.tm_gmtoff;
  return expiry_at(static_cast<std::uint64_t>(std::max<std::time_t>(::timegm(&parts) - offset, 0)));
}

std::chrono::system_clock::time_point expiry_at(std::uint64_t seconds) {
  constexpr std::uint64_t latest = std::chrono::seconds(std::chrono::years(250)).count();
  return std::chrono::system_clock::time_point(std::chrono::seconds(std::min(seconds, latest)));
}

HttpRequest form_request(const std::string& url, const KeyValues& fields) {
  return {.method = "POST",
          .url = Url::parse(url).text(),
          .headers = {{"content-type", "application/x-www-form-urlencoded"}},
          .body = Buffer::from_string(query_of(fields))};
}

HttpResponse send_to_service(HttpRequest request, HttpOptions http) {
  http.max_tries = std::min(http.max_tries, service_tries);
  http.max_body_bytes = longest_answer;
  return send_and_wait(std::move(request), std::move(http));
}

void fail_refused(const Error& error) {
  throw Error(error.retryable() ? ErrorKind::io : ErrorKind::permission_denied, error.what(),
              error.retryable());
}

HttpResponse ask_service(HttpRequest request, HttpOptions http) {
  HttpResponse response = send_to_service(std::move(request), std::move(http));
  if (!response.ok()) fail_refused(error_of(response));
  return response;
}

HttpOptions probing_options() {
  return {.connect_timeout = std::chrono::seconds(1),
          .stall_timeout = std::chrono::seconds(1),
          .max_tries = 1,
          .direct = true,
          .max_body_bytes = longest_answer};
}

void check_carries_secrets(const Url& url) {
  const std::string host = url.host_without_port();
  std::array<std::uint8_t, 4> address{};
  const bool is_loopback =
      host == "localhost" || host == "::1" ||
      (::inet_pton(AF_INET, host.c_str(), address.data()) == 1 && address[0] == 127);
  const bool is_agent =
      host == "169.254.170.2" || host == "169.254.170.23" || host == "fd00:ec2::23";
  if (url.scheme != "https" && !is_loopback && !is_agent) {
    fail(ErrorKind::invalid_argument, "{} is neither HTTPS nor local", url.origin());
  }
}

}  // namespace marquet
