#include "remote/azure/upload.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "format/base64.hpp"
#include "remote/http/digest.hpp"
#include "remote/http/url.hpp"

// Blocks are staged under the blob's name, unseen, until a list of them is committed. There is no
// upload to open or abort: the service drops staged blocks after a week, or when anyone writes the
// blob. Ids start with a random mark, so two writers of one blob never commit each other's blocks.
namespace marquet {
namespace {

constexpr const char* blob_mark_header = "x-ms-meta-marquetupload";
constexpr std::size_t most_blocks = 50'000;
constexpr std::uint64_t largest_block = std::uint64_t{4000} << 20;

class BlobUpload final : public UploadProtocol {
 public:
  BlobUpload(Server server, std::string url, KeyValues headers, UploadOptions options)
      : server_(std::move(server)),
        url_(std::move(url)),
        creating_headers_(std::move(headers)),
        options_(std::move(options)) {
    for (auto& [name, value] : creating_headers_) {
      // On a list of blocks, the plain header would describe the list.
      if (equal_ignoring_case(name, "content-type")) name = "x-ms-blob-content-type";
    }
    creating_headers_.emplace_back(blob_mark_header, mark_);
    if (options_.replaces) creating_headers_.emplace_back("if-match", *options_.replaces);
    if (!options_.overwrite) creating_headers_.emplace_back("if-none-match", "*");
  }

  PartRules part_rules() const override {
    return {std::min(options_.part_bytes, largest_block), most_blocks};
  }

  HttpResponse put_whole(Buffer bytes) override {
    HttpRequest request = checked_put("", creating_headers_, std::move(bytes));
    request.headers.emplace_back("x-ms-blob-type", "BlockBlob");
    return send_to_publish(std::move(request), server_.http);
  }

  std::optional<HttpResponse> begin() override { return std::nullopt; }

  Part part(std::size_t index, Buffer bytes) override {
    const std::string id = to_base64(fmt::format("{}{:016}", mark_, index));
    const std::string query = "?comp=block&blockid=" + percent_encode(id);
    return {checked_put(query, server_.headers, std::move(bytes)),
            [explain = server_.explain, id](const HttpResponse& reply) {
              if (!reply.ok()) throw explain(reply);
              return id;
            }};
  }

  HttpResponse complete(const std::vector<std::string>& ids, Buffer /*last*/) override {
    std::string xml = R"(<?xml version="1.0" encoding="utf-8"?><BlockList>)";
    for (const std::string& id : ids) xml += fmt::format("<Latest>{}</Latest>", id);
    const Buffer list = Buffer::from_string(xml + "</BlockList>");
    return send_to_publish(checked_put("?comp=blocklist", creating_headers_, list), server_.http,
                           ids.size());
  }

  std::optional<HttpRequest> abort_request() const override { return std::nullopt; }
  HttpRequest inspection() const override { return {"HEAD", url_, server_.headers}; }

  Author author_in(const HttpResponse& head, std::uint64_t /*size*/) const override {
    return head.header(blob_mark_header) == mark_ ? Author::this_upload : Author::another;
  }

  std::string version_in(const HttpResponse& success) const override {
    return std::string(success.header("etag"));
  }

  Refusal meaning_of(const HttpResponse& refusal) const override {
    const std::string code = error_code(refusal);
    if (code == "ConditionNotMet" || code == "BlobAlreadyExists" || code == "BlobNotFound") {
      return Refusal::unmet_condition;
    }
    return code == "InvalidBlockList" ? Refusal::lost_parts : Refusal::other;
  }

 private:
  HttpRequest checked_put(const std::string& query, KeyValues headers, Buffer body) const {
    if (const auto digest = md5(body.text()))
      headers.emplace_back("content-md5", to_base64(*digest));
    return {"PUT", url_ + query, std::move(headers), std::move(body)};
  }

  const Server server_;
  const std::string url_;
  KeyValues creating_headers_;
  const UploadOptions options_;
  const std::string mark_ = random_token();
};

}  // namespace

KeyValues without_blob_settings(KeyValues headers) {
  return without_headers(std::move(headers),
                         {"content-type", "x-ms-access-tier", "x-ms-blob-", "x-ms-immutability-",
                          "x-ms-legal-hold", "x-ms-meta-", "x-ms-tags"});
}

std::unique_ptr<UploadProtocol> azure_upload(Server server, std::string url, KeyValues headers,
                                             UploadOptions options) {
  return std::make_unique<BlobUpload>(std::move(server), std::move(url), std::move(headers),
                                      std::move(options));
}

}  // namespace marquet
