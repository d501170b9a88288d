#include "remote/sigv4.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "arrow/value_text.hpp"
#include "base/text.hpp"
#include "remote/digest.hpp"
#include "remote/text.hpp"
#include "remote/url.hpp"

namespace marquet {
namespace {

constexpr std::string_view payload_header = "x-amz-content-sha256";

std::string format_time(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &parts);
  return text.data();
}

std::string canonical_query(std::string_view query) {
  KeyValues parameters;
  for (const std::string_view parameter : split(query, '&')) {
    if (parameter.empty()) continue;
    const auto [name, value] = split_once(parameter, '=');
    parameters.emplace_back(percent_encode(percent_decode(name)),
                            percent_encode(percent_decode(value)));
  }
  std::sort(parameters.begin(), parameters.end());
  std::string out;
  for (const auto& [name, value] : parameters) {
    out += fmt::format("{}{}={}", out.empty() ? "" : "&", name, value);
  }
  return out;
}

std::string canonical_value(std::string_view value) {
  std::string out(trim(value));
  const auto both_spaces = [](char left, char right) { return left == ' ' && right == ' '; };
  out.erase(std::unique(out.begin(), out.end(), both_spaces), out.end());
  return out;
}

std::map<std::string, std::string> headers_to_sign(const KeyValues& headers, const Url& url) {
  std::map<std::string, std::string> chosen;
  for (const auto& [given_name, value] : headers) {
    const std::string name = to_lower(given_name);
    if (name != "host" && !name.starts_with("x-amz-") && !name.starts_with("x-goog-")) continue;
    std::string& joined = chosen[name];
    joined += (joined.empty() ? "" : ",") + canonical_value(value);
  }
  chosen.try_emplace("host", url.host);
  return chosen;
}

/// Deriving it takes four of a signature's five HMACs, and it changes once a day.
const std::string& signing_key(const std::string& secret, const std::string& scope) {
  thread_local std::array<std::string, 3> last;
  auto& [last_secret, last_scope, key] = last;
  if (secret != last_secret || scope != last_scope) {
    std::string derived = "AWS4" + secret;
    for (const std::string_view part : split(scope, '/')) derived = hmac_sha256(derived, part);
    last = {secret, scope, std::move(derived)};
  }
  return key;
}

}  // namespace

void sign(HttpRequest& request, const Credentials& credentials, const SigningScope& scope) {
  const Url url = Url::parse(request.url);
  const std::string time = format_time(scope.time);
  request.headers.emplace_back("x-amz-date", time);
  if (!credentials.session_token.empty()) {
    request.headers.emplace_back("x-amz-security-token", credentials.session_token);
  }
  std::string payload(find_value(request.headers, payload_header));
  if (payload.empty()) {
    payload = sha256_hex(request.body.text());
    if (scope.service == "s3") request.headers.emplace_back(payload_header, payload);
  }

  std::string names;
  std::string lines;
  for (const auto& [name, value] : headers_to_sign(request.headers, url)) {
    names += (names.empty() ? "" : ";") + name;
    lines += fmt::format("{}:{}\n", name, value);
  }
  // Every service but S3 encodes the path a second time.
  const std::string path = scope.service == "s3" ? url.path : percent_encode(url.path, "/");
  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, path,
                                            canonical_query(url.query), lines, names, payload);

  const std::string credential_scope =
      fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), scope.region, scope.service);
  const std::string signature = hmac_sha256(
      signing_key(credentials.secret_access_key, credential_scope),
      fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, credential_scope, sha256_hex(canonical)));
  request.headers.emplace_back(
      "authorization",
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.access_key_id, credential_scope, names, to_hex(signature)));
}

}  // namespace marquet
