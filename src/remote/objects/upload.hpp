#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/http/object_source.hpp"

// An object of one part goes in a single request, and a larger one part by part as it is written.
// It is published at once or not at all, and where a reply is lost the upload finds out which, or
// says that it cannot. What differs between stores is an `UploadProtocol`.
namespace marquet {

inline constexpr std::uint64_t smallest_part = std::uint64_t{5} << 20;
inline constexpr std::uint64_t largest_part = std::uint64_t{5} << 30;

struct UploadOptions {
  std::string name;
  std::uint64_t part_bytes = smallest_part;
  bool overwrite = true;
  std::optional<std::string> replaces;  ///< The version that the object must have.

  bool is_conditional() const noexcept { return !overwrite || replaces; }
};

/// The requests of one upload. Except for `part`, it is called on the writer's thread alone, and a
/// method that gives a response blocks until it has it.
class UploadProtocol {
 public:
  struct PartRules {
    std::uint64_t bytes = 0;
    std::size_t most = 0;
    bool is_stream = false;  ///< If so, parts go one at a time, and the last goes to `complete`.
  };

  /// What the reply to a part must be kept as. Throws for a refusal. Runs on the network's thread.
  using Receipt = std::function<std::string(const HttpResponse&)>;

  struct Part {
    HttpRequest request;
    Receipt receipt;
    std::function<bool(const HttpResponse&)> retry_if;  ///< As in `HttpOptions`.
  };

  enum class Refusal : std::uint8_t {
    unmet_condition,
    lost_parts,  ///< Another write raced with this one, and spoiled it.
    other,
  };

  enum class Author : std::uint8_t { this_upload, another, unknown };

  virtual ~UploadProtocol() = default;

  virtual PartRules part_rules() const = 0;
  virtual HttpResponse put_whole(Buffer bytes) = 0;

  /// Comes before the first part. Nothing if the store needs no request for that.
  virtual std::optional<HttpResponse> begin() = 0;
  /// Called on any thread, since a checksum takes about as long as the encoding did. Calls overlap
  /// each other unless the parts are a stream, and overlap no other method.
  virtual Part part(std::size_t index, Buffer bytes) = 0;
  virtual HttpResponse complete(const std::vector<std::string>& receipts, Buffer last) = 0;

  /// Has the store drop the parts. Nothing if it has no such request.
  virtual std::optional<HttpRequest> abort_request() const = 0;

  /// Asks what is at the destination, without its bytes.
  virtual HttpRequest inspection() const = 0;
  virtual Author author_in(const HttpResponse& inspected, std::uint64_t size) const = 0;

  /// From a success of `put_whole`, `complete` or the inspection.
  virtual std::string version_in(const HttpResponse& success) const = 0;
  virtual Refusal meaning_of(const HttpResponse& refusal) const = 0;
};

std::unique_ptr<Sink> upload_by(std::unique_ptr<UploadProtocol> protocol,
                                std::shared_ptr<const Server> server, UploadOptions options);

/// Sends the request that makes an object visible, and blocks. A server may be silent while it
/// joins `parts`.
HttpResponse send_to_publish(HttpRequest request, HttpOptions http, std::size_t parts = 0,
                             std::function<bool(const HttpResponse&)> retry_if = nullptr);

/// Leaves out the headers whose names start with one of `starts`, which are in lower case.
KeyValues without_headers(KeyValues headers, std::initializer_list<std::string_view> starts);

}  // namespace marquet
