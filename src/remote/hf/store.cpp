#include "remote/hf/store.hpp"

#include <unistd.h>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "remote/http/json_fields.hpp"
#include "remote/objects/bucket_store.hpp"
#include "remote/tokens/services.hpp"

namespace marquet {
namespace {

/// The one that the hub's own tools would send. Empty for none.
std::string hub_token(const StorageOptions& options) {
  if (options.anonymous) return {};
  std::string token = first_set({options.hf.token, environment({"HF_TOKEN"})});
  if (!token.empty()) return token;
  const std::string caches =
      first_set({environment({"XDG_CACHE_HOME"}), environment({"HOME"}) + "/.cache"});
  const std::string home = first_set({environment({"HF_HOME"}), caches + "/huggingface"});
  const std::string path = first_set({environment({"HF_TOKEN_PATH"}), home + "/token"});
  return ::access(path.c_str(), R_OK) == 0 ? read_small_file(path) : "";
}

Error hub_error(const HttpResponse& refusal) {
  return error_with(refusal, refusal.header("x-error-code"), refusal.header("x-error-message"));
}

/// The query of the `Link` header's next page. The rest is not taken, so the token stays here.
std::string next_query(const HttpResponse& response) {
  for (const std::string_view link : split(response.header("link"), '<')) {
    const auto [url, parameters] = split_once(link, '>');
    if (parameters.find("next") == std::string_view::npos) continue;
    const std::string_view query = split_once(url, '?').second;
    if (query.empty())
      fail(ErrorKind::io, "the hub cut its listing short, and gave no way to go on");
    return std::string(query);
  }
  return {};
}

/// Its ids are not the ETags that a download gives, so it tells no versions.
ListingPage parse_tree(const HttpResponse& response) {
  const JsonFields body(response.body.text());
  if (!body.is_array()) fail(ErrorKind::io, "the server's reply is not a listing of the hub");
  ListingPage page{.next_token = next_query(response)};
  for (const JsonFields& entry : body.items()) {
    if (entry["type"] != "file") continue;
    page.objects.push_back({entry["path"], listed_size(entry["size"], entry["path"])});
  }
  return page;
}

ListingProtocol tree_listing(const std::string& tree_url) {
  const auto url_of = [tree_url](const PageQuery& page) {
    const std::size_t slash = page.prefix.rfind('/');
    const std::string folder =
        slash == std::string::npos ? "" : '/' + percent_encode(page.prefix.substr(0, slash));
    const char* depth = page.recursive ? "recursive=true" : "recursive=false";
    return tree_url + folder + '?' + first_set({page.token, depth});
  };
  const auto is_empty = [](const HttpResponse& refusal) {
    return refusal.header("x-error-code") == "EntryNotFound";
  };
  return {.url_of = url_of, .parse = parse_tree, .is_empty = is_empty};
}

class HubStore final : public BucketStore {
 public:
  explicit HubStore(const StorageOptions& options)
      : BucketStore(options),
        endpoint_(normal_endpoint(first_set(
            {options.hf.endpoint, environment({"HF_ENDPOINT"}), "https://huggingface.co"}))),
        server_{.http = http_options(options),
                .headers = options.headers,
                .explain = hub_error,
                .signs_ranges = true} {
    if (!find_value(server_.headers, "authorization").empty()) return;
    if (const std::string token(trim(hub_token(options))); !token.empty()) {
      server_.headers.emplace_back("authorization", "Bearer " + token);
    } else {
      server_.explain = [](const HttpResponse& refusal) {
        return noting_no_credentials(hub_error(refusal), "Hugging Face");
      };
    }
  }

  void remove(const std::string& location) override {
    fail(ErrorKind::unsupported, "{}: an hf:// URL can be read, but not removed",
         printable(location));
  }

 private:
  Place locate(const std::string& location) const override {
    const auto [object, revision] = HubLocation::parse(location);
    const std::string files_url = fmt::format("{}/datasets/{}/resolve/{}", endpoint_, object.bucket,
                                              percent_encode(revision));
    return {.object = object,
            .bucket_identity = "hf " + files_url,
            .url = files_url + object.target(),
            .server = server_,
            .listing = tree_listing(fmt::format("{}/api/datasets/{}/tree/{}", endpoint_,
                                                object.bucket, percent_encode(revision)))};
  }

  std::unique_ptr<UploadProtocol> uploading(const Place& /*place*/,
                                            const UploadOptions& /*options*/) const override {
    fail(ErrorKind::unsupported, "an hf:// URL can be read, but not written");
  }

  const std::string endpoint_;
  Server server_;
};

/// The length of the revision that `text` starts with. Only the hub's own may hold slashes.
std::size_t revision_length(std::string_view text) {
  std::size_t from = 0;
  for (const std::string_view start : {"refs/convert/", "refs/pr/"}) {
    if (text.starts_with(start)) from = start.size();
  }
  return std::min(text.find('/', from), text.size());
}

}  // namespace

HubLocation HubLocation::parse(std::string_view location) {
  const std::size_t start = std::min(scheme_of(location).size() + 3, location.size());
  const auto [kind, after_kind] = split_once(location.substr(start), '/');
  const auto [owner, after_owner] = split_once(after_kind, '/');
  const std::string_view name = after_owner.substr(0, after_owner.find_first_of("@/"));
  if (kind != "datasets" || name.empty()) {
    fail(ErrorKind::invalid_argument, "an hf:// URL is hf://datasets/OWNER/NAME[@REVISION]/PATH");
  }
  check_plain_name(owner, "an owner");
  check_plain_name(name, "a data set");
  std::string_view rest = after_owner.substr(name.size());
  std::string revision = "main";
  if (rest.starts_with('@')) {
    const std::size_t length = revision_length(rest.substr(1));
    revision = percent_decode(rest.substr(1, length));
    rest.remove_prefix(1 + length);
  }
  if (revision.empty())
    fail(ErrorKind::invalid_argument, "an hf:// URL has no revision after its @");
  // DuckDB's name for the branch where the hub keeps a data set as Parquet.
  if (revision == "~parquet") revision = "refs/convert/parquet";
  return {{std::string(location.substr(0, location.size() - rest.size())) + '/',
           fmt::format("{}/{}", owner, name), std::string(rest.substr(rest.empty() ? 0 : 1))},
          revision};
}

std::shared_ptr<Store> hf_store(const StorageOptions& options) {
  return std::make_shared<HubStore>(options);
}

}  // namespace marquet
