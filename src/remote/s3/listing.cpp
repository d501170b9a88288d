#include "remote/s3/listing.hpp"

#include <algorithm>
#include <pugixml.hpp>

#include "base/fail.hpp"
#include "remote/http/object_version.hpp"
#include "remote/http/url.hpp"

namespace marquet {
namespace {

std::string page_url(const PageQuery& query) {
  std::string url = "/?list-type=2&encoding-type=url&prefix=" + percent_encode(query.prefix);
  if (!query.recursive) url += "&delimiter=%2F";
  if (!query.token.empty()) url += "&continuation-token=" + percent_encode(query.token);
  if (!query.after.empty()) url += "&start-after=" + percent_encode(query.after);
  return url;
}

ListingPage parse_page(const HttpResponse& response) {
  pugi::xml_document document;
  const bool whole = document.load_buffer(response.body.data(), response.body.size(),
                                          pugi::parse_default | pugi::parse_ws_pcdata_single);
  const pugi::xml_node root = document.child("ListBucketResult");
  if (!whole || !root) fail(ErrorKind::io, "the server's reply is not an S3 listing");
  const bool encoded = std::string_view(root.child_value("EncodingType")) == "url";
  ListingPage page;
  for (const pugi::xml_node entry : root.children("Contents")) {
    std::string key = entry.child_value("Key");
    if (encoded) {
      std::replace(key.begin(), key.end(), '+', ' ');
      key = percent_decode(key);
    }
    const std::uint64_t size = listed_size(entry.child_value("Size"), key);
    page.objects.push_back({std::move(key), size, quoted_tag(entry.child_value("ETag")),
                            parse_instant(entry.child_value("LastModified"))});
  }
  if (root.child("IsTruncated").text().as_bool()) {
    page.next_token = root.child_value("NextContinuationToken");
    if (page.next_token.empty()) {
      fail(ErrorKind::io, "the server cut its listing short, and gave no way to go on");
    }
  }
  return page;
}

}  // namespace

ListingProtocol s3_listing() {
  return {.url_of = page_url, .parse = parse_page, .starts_anywhere = true};
}

}  // namespace marquet
