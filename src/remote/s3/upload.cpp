#include "remote/s3/upload.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "arrow/value_text.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/base64.hpp"
#include "remote/http/digest.hpp"
#include "remote/http/object_version.hpp"
#include "remote/http/url.hpp"
#include "remote/s3/checksum.hpp"

// When the reply that would have said so is lost, a conditional write knows its own object by a
// random mark, since another writer may have sent the very same bytes. Any other write knows it by
// the ETag that those bytes must have, and carries no mark: S3 Tables takes no metadata.
namespace marquet {
namespace {

constexpr const char* mark_header = "x-amz-meta-marquet-upload";
constexpr const char* googles_mark_header = "x-goog-meta-marquet-upload";

/// Completing an upload can fail after its status of 200 has been sent. This is the status that
/// the reply would have had otherwise.
int status_of_completion(const HttpResponse& response) {
  if (!response.ok() || !xml_text(response, "CompleteMultipartUploadResult/ETag").empty()) {
    return response.status;
  }
  constexpr std::pair<std::string_view, int> refusals[] = {
      {"EntityTooSmall", 400},    {"EntityTooLarge", 400},
      {"InvalidPart", 400},       {"InvalidPartOrder", 400},
      {"AccessDenied", 403},      {"NoSuchKey", 404},
      {"NoSuchUpload", 404},      {"ConditionalRequestConflict", 409},
      {"PreconditionFailed", 412}};
  const std::string code = error_code(response);
  for (const auto& [name, status] : refusals) {
    if (name == code) return status;
  }
  return 500;
}

std::string xml_escaped(std::string_view text) {
  std::string out;
  for (const char c : text) out += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return out;
}

class S3Upload final : public UploadProtocol {
 public:
  S3Upload(Server server, S3Destination destination, UploadOptions options)
      : server_(std::move(server)), to_(std::move(destination)), options_(std::move(options)) {
    const std::string_view algorithm = find_value(to_.headers, "x-amz-checksum-algorithm");
    if (!algorithm.empty()) checksum_ = &ChecksumKind::named(algorithm);
    if (options_.is_conditional()) to_.headers.emplace_back(mark_header, mark_);
    if (!options_.replaces) return;
    if (entity_tag_of(*options_.replaces).empty()) {
      fail(ErrorKind::unsupported, "its version is not one that a write can be conditional on");
    }
    if (to_.on_google) {
      fail(ErrorKind::unsupported, "this store takes no ETag as the condition of a write");
    }
  }

  PartRules part_rules() const override { return {options_.part_bytes, to_.most_parts}; }

  HttpResponse put_whole(Buffer bytes) override {
    const KeyValues headers =
        without_headers(to_.headers, {"x-amz-checksum-algorithm", "x-amz-checksum-type"});
    HttpRequest put = with_checksums(0, {"PUT", to_.url, headers, std::move(bytes)});
    add_condition(put);
    return send_to_publish(std::move(put), server_.http, 0, is_race);
  }

  std::optional<HttpResponse> begin() override {
    if (!options_.overwrite && to_.on_google) {
      fail(ErrorKind::unsupported,
           "this store cannot refuse to overwrite an object of several parts (raise part_bytes)");
    }
    HttpResponse reply = send_and_wait({"POST", to_.url + "?uploads=", to_.headers}, server_.http);
    if (!reply.ok()) return reply;
    upload_id_ = xml_text(reply, "InitiateMultipartUploadResult/UploadId");
    if (upload_id_.empty()) fail(ErrorKind::io, "the server gave no id for the upload");
    return reply;
  }

  Part part(std::size_t index, Buffer bytes) override {
    const std::string url = fmt::format("{}&partNumber={}", upload_url(), index + 1);
    return {with_checksums(index, {"PUT", url, server_.headers, std::move(bytes)}),
            [explain = server_.explain](const HttpResponse& reply) {
              if (!reply.ok()) throw explain(reply);
              const std::string_view tag = reply.header("etag");
              if (tag.empty()) fail(ErrorKind::io, "the server gave no ETag for a part");
              return std::string(tag);
            }};
  }

  HttpResponse complete(const std::vector<std::string>& tags, Buffer /*last*/) override {
    HttpRequest request{"POST", upload_url(), server_.headers, completion_body(tags)};
    if (const auto type = find_value(to_.headers, "x-amz-checksum-type"); !type.empty()) {
      request.headers.emplace_back("x-amz-checksum-type", type);
    }
    add_condition(request);
    HttpResponse response =
        send_to_publish(std::move(request), server_.http, tags.size(),
                        [](const auto& reply) { return status_of_completion(reply) == 500; });
    response.status = status_of_completion(response);
    return response;
  }

  std::optional<HttpRequest> abort_request() const override {
    return HttpRequest{"DELETE", upload_url(), server_.headers};
  }

  HttpRequest inspection() const override { return {"HEAD", to_.url, server_.headers}; }

  Author author_in(const HttpResponse& head, std::uint64_t size) const override {
    if (options_.is_conditional()) {
      const bool is_marked =
          head.header(mark_header) == mark_ || head.header(googles_mark_header) == mark_;
      return is_marked ? Author::this_upload : Author::another;
    }
    if (parse_unsigned(head.header("content-length")) != size) return Author::another;
    // That of an encrypted object is no digest of its bytes.
    return head.header("etag") == expected_tag() ? Author::this_upload : Author::unknown;
  }

  std::string version_in(const HttpResponse& success) const override {
    const std::string tag = xml_text(success, "CompleteMultipartUploadResult/ETag");
    return tag.empty() ? std::string(success.header("etag")) : quoted_tag(tag);
  }

  Refusal meaning_of(const HttpResponse& refusal) const override {
    if (refusal.status == 412 || (options_.replaces && error_code(refusal) == "NoSuchKey")) {
      return Refusal::unmet_condition;
    }
    return is_race(refusal) ? Refusal::lost_parts : Refusal::other;
  }

 private:
  /// Of one body.
  struct Sums {
    std::string md5;
    std::string checksum;
  };

  static bool is_race(const HttpResponse& reply) {
    return reply.status == 409 && error_code(reply) == "ConditionalRequestConflict";
  }

  std::string upload_url() const { return to_.url + "?uploadId=" + percent_encode(upload_id_); }

  /// The store refuses a body that was damaged on its way, and a bucket with Object Lock one
  /// without a checksum. MD5 is the one that every store takes. It is computed here, since signing
  /// the body would hash it on the network's thread, at every try.
  HttpRequest with_checksums(std::size_t index, HttpRequest request) {
    const std::string_view body = request.body.text();
    const std::optional<std::string> digest = md5(body);
    if (digest) request.headers.emplace_back("content-md5", to_base64(*digest));
    request.headers.emplace_back("x-amz-content-sha256",
                                 digest ? "UNSIGNED-PAYLOAD" : sha256_hex(body));
    Sums sums{digest.value_or("")};
    if (checksum_ != nullptr) {
      sums.checksum = to_base64(checksum_->of(body));
      request.headers.emplace_back("x-amz-checksum-" + to_lower(checksum_->name), sums.checksum);
    }
    const std::lock_guard lock(mutex_);
    sums_[index] = std::move(sums);
    return request;
  }

  std::string expected_tag() const {
    std::string digests;
    for (const auto& [index, sums] : sums_) digests += sums.md5;
    if (upload_id_.empty()) return quoted_tag(to_hex(digests));
    return fmt::format("\"{}-{}\"", to_hex(md5(digests).value_or("")), sums_.size());
  }

  void add_condition(HttpRequest& request) const {
    if (options_.replaces) {
      request.headers.emplace_back("if-match", entity_tag_of(*options_.replaces));
    } else if (!options_.overwrite && to_.on_google) {
      request.headers.emplace_back("x-goog-if-generation-match", "0");
    } else if (!options_.overwrite) {
      request.headers.emplace_back("if-none-match", "*");
    }
  }

  Buffer completion_body(const std::vector<std::string>& tags) const {
    std::string xml =
        R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
    for (std::size_t index = 0; index < tags.size(); ++index) {
      xml += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag>", index + 1,
                         xml_escaped(tags[index]));
      if (checksum_ != nullptr) {
        xml += fmt::format("<Checksum{0}>{1}</Checksum{0}>", checksum_->name,
                           sums_.at(index).checksum);
      }
      xml += "</Part>";
    }
    return Buffer::from_string(xml + "</CompleteMultipartUpload>");
  }

  const Server server_;
  S3Destination to_;
  const UploadOptions options_;
  const std::string mark_ = random_token();
  const ChecksumKind* checksum_ = nullptr;  // The one that the caller's headers ask for.

  std::string upload_id_;
  std::mutex mutex_;  // For parts that add their sums at once.
  std::map<std::size_t, Sums> sums_;
};

}  // namespace

KeyValues without_object_settings(const KeyValues& headers) {
  KeyValues kept = without_headers(
      headers, {"x-amz-acl", "x-amz-checksum-algorithm", "x-amz-checksum-type", "x-amz-grant-",
                "x-amz-meta-", "x-amz-object-lock-", "x-amz-server-side-encryption",
                "x-amz-storage-class", "x-amz-tagging", "x-amz-website-redirect-location"});
  // A key of the caller's own is needed for every part and every read.
  std::ranges::copy_if(headers, std::back_inserter(kept), [](const auto& header) {
    return to_lower(header.first).starts_with("x-amz-server-side-encryption-customer-");
  });
  return kept;
}

std::unique_ptr<UploadProtocol> s3_upload(Server server, S3Destination destination,
                                          UploadOptions options) {
  return std::make_unique<S3Upload>(std::move(server), std::move(destination), std::move(options));
}

}  // namespace marquet
