#pragma once

#include <chrono>
#include <ctime>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "marquet/remote.hpp"

// The one HTTP client. Every request of the process shares its thread and its connections.
namespace marquet {

struct HttpRequest {
  std::string method = "GET";
  std::string url;

  /// They never follow a redirect to another host.
  KeyValues headers;
  Buffer body;
};

struct HttpResponse {
  int status = 0;
  KeyValues headers;  ///< Names are in lower case.
  Buffer body;        ///< Of a reply that is no success, only the first 64 KiB.
  std::string url;    ///< Where redirects led. It may hold a secret.

  /// Whether an earlier try may have reached the server.
  bool repeated = false;

  bool ok() const noexcept { return status >= 200 && status < 300; }

  /// Empty if there is none. `name` is in lower case.
  std::string_view header(std::string_view name) const noexcept;

  /// The date in that header, or -1.
  std::time_t time_in(std::string_view name) const;
};

/// Makes requests acceptable to a service. Called from any thread, and never blocks.
class Authorizer {
 public:
  virtual ~Authorizer() = default;

  /// Gives `request` as it is to be sent. Called for each try.
  virtual void authorize(HttpRequest request, const Call& call, Callback<HttpRequest> done) = 0;

  /// Whether `refusal` showed something, such as the right region, that another try can mend.
  virtual bool learn_from(const HttpResponse& refusal) = 0;
};

struct HttpOptions {
  std::string ca_bundle;
  std::string ca_folder;  ///< Of more authorities, named by OpenSSL's hashes.
  std::chrono::milliseconds connect_timeout{5'000};
  std::chrono::milliseconds stall_timeout{15'000};

  int max_tries = 10;

  /// If not, a request is sent again only if it never arrived, or was throttled.
  bool idempotent = true;

  /// How many requests to the host may be running when this one starts.
  std::size_t connections = 64;

  /// Whether to ignore the proxy that the environment names.
  bool direct = false;
  std::uint64_t max_body_bytes = std::uint64_t{1} << 30;
  std::shared_ptr<Authorizer> authorizer;

  /// If so, the error of a request that may have arrived says that its outcome is unknown.
  bool publishes = false;

  /// Replies to try again after, beyond those that `is_transient` names. May be null.
  std::function<bool(const HttpResponse&)> retry_if;
};

/// The timeouts, limits and certificates of `options`.
HttpOptions http_options(const StorageOptions& options);

/// Sends `request`, tries again after faults, and follows a GET's redirects. Any status is a
/// result: an error means that no whole reply came, and does not name the URL. Counts only retries
/// on `call`. `done` runs on the network's thread.
void send(HttpRequest request, HttpOptions options, const Call& call, Callback<HttpResponse> done);

/// As `send`, but blocks.
HttpResponse send_and_wait(HttpRequest request, HttpOptions options);

/// The value of the first pair called `name` in any letter case, or empty.
std::string_view find_value(const KeyValues& pairs, std::string_view name) noexcept;

/// A date as a header has it, or -1.
std::time_t parse_http_date(std::string_view text);

/// Throws unless they can be sent as one header.
void check_header(std::string_view name, std::string_view value);

/// The text of the element at `path`, such as `Error/Code`, in an XML body. Empty if there is none.
std::string xml_text(const HttpResponse& response, const char* path);

/// The code that AWS or Azure gives an error, such as `NoSuchKey`. Empty if there is none.
std::string error_code(const HttpResponse& response);

/// Whether the server turned the request away for coming too often, and so did nothing.
bool is_throttled(const HttpResponse& response);

/// Whether the same request may well succeed later.
bool is_transient(const HttpResponse& response);

/// The wait that its `Retry-After` asks for, as a number or as a date. 0 if there is none.
std::chrono::duration<double> wait_asked_by(const HttpResponse& response);

/// What a reply that is no success means, with the code and message of an XML error body.
Error error_of(const HttpResponse& response);

/// Likewise, for a service that says them in a way of its own. Either may be empty.
Error error_with(const HttpResponse& response, std::string_view code, std::string_view message);

}  // namespace marquet
