#include "remote/http/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <pugixml.hpp>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "marquet/loop.hpp"
#include "remote/http/exchange.hpp"
#include "remote/http/json_fields.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

/// S3 puts `Error` at the root, and STS inside `ErrorResponse`.
std::string error_field(const HttpResponse& response, const std::string& field) {
  const std::string text = xml_text(response, ("Error/" + field).c_str());
  return text.empty() ? xml_text(response, ("ErrorResponse/Error/" + field).c_str()) : text;
}

bool is_bad_request(const HttpResponse& response, std::initializer_list<std::string_view> codes) {
  return response.status == 400 && std::ranges::count(codes, error_code(response)) != 0;
}

std::pair<ErrorKind, std::string_view> meaning_of(int status, std::string_view code) {
  if (code == "NoSuchBucket") return {ErrorKind::not_found, "no such bucket"};
  if (code == "ContainerNotFound") return {ErrorKind::not_found, "no such container"};
  if (status == 404 || status == 410) return {ErrorKind::not_found, "not found"};
  if (status == 401 || status == 403 || code == "ExpiredToken" || code == "InvalidToken") {
    return {ErrorKind::permission_denied, "access denied"};
  }
  if (status == 409 || status == 412) return {ErrorKind::conflict, "the request met a conflict"};
  if (status >= 400 && status < 500) return {ErrorKind::io, "the server refused the request"};
  if (status >= 300 && status < 400) return {ErrorKind::io, "the server redirected the request"};
  return {ErrorKind::io, "the server failed"};
}

}  // namespace

std::string_view HttpResponse::header(std::string_view name) const noexcept {
  return find_value(headers, name);
}

std::time_t HttpResponse::time_in(std::string_view name) const {
  return parse_http_date(header(name));
}

std::time_t parse_http_date(std::string_view text) {
  return curl_getdate(std::string(text).c_str(), nullptr);
}

HttpOptions http_options(const StorageOptions& options) {
  constexpr std::chrono::milliseconds shortest{4};
  constexpr std::chrono::milliseconds longest = std::chrono::days(20);
  const bool is_given = !options.ca_bundle.empty();
  return {.ca_bundle = is_given ? options.ca_bundle
                                : environment({"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}),
          .ca_folder = is_given ? "" : environment({"SSL_CERT_DIR"}),
          .connect_timeout = std::clamp(options.connect_timeout, shortest, longest),
          .stall_timeout = std::clamp(options.stall_timeout, shortest, longest),
          .max_tries = std::max(options.max_tries, 1),
          .connections = std::max<std::size_t>(options.connections, 1)};
}

void send(HttpRequest request, HttpOptions options, const Call& call, Callback<HttpResponse> done) {
  exchange(std::move(request), std::move(options), {}, call, std::move(done));
}

HttpResponse send_and_wait(HttpRequest request, HttpOptions options) {
  return wait_for<HttpResponse>([&](const Call& call, Callback<HttpResponse> done) {
    send(std::move(request), std::move(options), call, std::move(done));
  });
}

void check_header(std::string_view name, std::string_view value) {
  const auto in_name = [](char c) { return c > ' ' && c < 0x7F && c != ':' && c != ';'; };
  if (name.empty() || !std::all_of(name.begin(), name.end(), in_name)) {
    fail(ErrorKind::invalid_argument,
         "a header's name is empty, or holds a space, a colon or a control character");
  }
  if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos) {
    fail(ErrorKind::invalid_argument, "the value of header {} holds a line break or NUL",
         quote(name));
  }
}

std::string xml_text(const HttpResponse& response, const char* path) {
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document.first_element_by_path(path).child_value();
}

std::string error_code(const HttpResponse& response) {
  if (std::string code = error_field(response, "Code"); !code.empty()) return code;
  if (response.ok()) return {};
  if (const auto code = response.header("x-ms-error-code"); !code.empty()) return std::string(code);
  // AWS's services that speak JSON give `namespace#Code:address`, or a part of that.
  std::string type(response.header("x-amzn-errortype"));
  if (type.empty()) type = JsonFields(response.body.text())["__type"];
  const std::string_view name = split_once(type, ':').first;
  return std::string(name.substr(name.rfind('#') + 1));
}

bool is_throttled(const HttpResponse& response) {
  return response.status == 429 ||
         is_bad_request(response, {"Throttling", "ThrottlingException", "ThrottledException",
                                   "RequestThrottled", "RequestThrottledException",
                                   "RequestLimitExceeded", "TooManyRequestsException", "SlowDown"});
}

bool is_transient(const HttpResponse& response) {
  const int status = response.status;
  // From 520 on, they are Cloudflare's for an origin that it could not reach.
  return status == 408 || status == 500 || (status >= 502 && status <= 504) ||
         (status >= 520 && status <= 524) || is_throttled(response) ||
         is_bad_request(response, {"RequestTimeout", "RequestTimeoutException",
                                   "PriorRequestNotComplete", "IDPCommunicationError", "BadDigest",
                                   "XAmzContentSHA256Mismatch", "IncompleteBody", "Md5Mismatch"});
}

std::chrono::duration<double> wait_asked_by(const HttpResponse& response) {
  using Wait = std::chrono::duration<double>;
  if (const auto seconds = parse_unsigned(response.header("retry-after"))) return Wait(*seconds);
  // By the server's clock, if it tells it.
  const std::time_t sent = response.time_in("date");
  const std::time_t now = sent < 0 ? std::time(nullptr) : sent;
  return Wait(std::max(response.time_in("retry-after"), now) - now);
}

Error error_of(const HttpResponse& response) {
  return error_with(response, error_code(response), error_field(response, "Message"));
}

Error error_with(const HttpResponse& response, std::string_view code, std::string_view message) {
  const auto [kind, meaning] = meaning_of(response.status, code);
  std::string detail = fmt::format("HTTP {}", response.status);
  if (!code.empty()) detail += ' ' + printable(code.substr(0, 64));
  // What a server says of a missing object adds nothing.
  if (kind == ErrorKind::not_found) message = {};
  // Azure adds lines with the request's id and time.
  if (!message.empty()) detail += ": " + quote(trim(split_once(trim(message), '\n').first));
  return {kind, fmt::format("{} ({})", meaning, detail), is_transient(response) || response.ok()};
}

std::string_view find_value(const KeyValues& pairs, std::string_view name) noexcept {
  for (const auto& [key, value] : pairs) {
    if (equal_ignoring_case(key, name)) return value;
  }
  return {};
}

}  // namespace marquet
