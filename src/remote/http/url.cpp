#include "remote/http/url.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// libcurl's own parser, so that the host which is checked is the host which is reached.
class ParsedUrl {
 public:
  /// A relative `text` is resolved against what was set before.
  void set(std::string_view text) {
    const std::string encoded = percent_encode(text, "!#$%&'()*+,/:;=?@[]");
    if (curl_url_set(url_.get(), CURLUPART_URL, encoded.c_str(), CURLU_PATH_AS_IS) != CURLUE_OK) {
      fail(ErrorKind::invalid_argument, "the URL is malformed");
    }
  }

  Url parts() const {
    Url url{.scheme = part(CURLUPART_SCHEME),
            .user_info = part(CURLUPART_USER),
            .host = to_lower(part(CURLUPART_HOST)),
            .path = part(CURLUPART_PATH),
            .query = part(CURLUPART_QUERY)};
    if (url.scheme != "http" && url.scheme != "https") {
      fail(ErrorKind::invalid_argument, "the URL's scheme is {}, not http or https",
           quote(url.scheme));
    }
    if (const std::string password = part(CURLUPART_PASSWORD); !password.empty()) {
      url.user_info += ':' + password;
    }
    if (const std::string port = part(CURLUPART_PORT); !port.empty()) url.host += ':' + port;
    return url;
  }

 private:
  std::string part(CURLUPart which) const {
    char* text = nullptr;
    if (curl_url_get(url_.get(), which, &text, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return {};
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text;
  }

  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

}  // namespace

Url Url::parse(std::string_view text) {
  ParsedUrl url;
  url.set(text);
  return url.parts();
}

Url Url::resolve(std::string_view reference) const {
  ParsedUrl url;
  url.set(name());
  url.set(reference);
  Url target = url.parts();
  if (target.user_info.empty() && target.origin() == origin()) target.user_info = user_info;
  return target;
}

std::string Url::host_without_port() const {
  const std::string_view whole = host;
  return std::string(whole.starts_with('[') ? split_once(whole.substr(1), ']').first
                                            : split_once(whole, ':').first);
}

std::string Url::text() const {
  return fmt::format("{}://{}{}{}{}{}{}", scheme, user_info, user_info.empty() ? "" : "@", host,
                     path, query.empty() ? "" : "?", query);
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out;
  out.reserve(text.size());
  for (const char c : text) {
    const bool unreserved = is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~';
    if (unreserved || keep.find(c) != std::string_view::npos) {
      out += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      out += {'%', digits[byte >> 4], digits[byte & 15]};
    }
  }
  return out;
}

std::string percent_decode(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      out += static_cast<char>(byte);
      at += 2;
    } else {
      out += text[at];
    }
  }
  return out;
}

std::string query_of(const KeyValues& fields) {
  std::string query;
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, percent_encode(value));
  }
  return query;
}

std::string normal_endpoint(const std::string& endpoint) {
  if (endpoint.empty()) return {};
  try {
    std::string url =
        Url::parse(scheme_of(endpoint).empty() ? "https://" + endpoint : endpoint).name();
    while (url.ends_with('/')) url.pop_back();
    return url;
  } catch (const Error& error) {
    throw error.within("the endpoint");
  }
}

std::string scheme_of(std::string_view location) {
  const std::string_view scheme = location.substr(0, location.find("://"));
  const auto allowed = [](char c) { return is_alphanumeric(c) || c == '+' || c == '-'; };
  const bool valid =
      scheme.size() < location.size() && std::all_of(scheme.begin(), scheme.end(), allowed);
  return valid ? to_lower(scheme) : std::string();
}

}  // namespace marquet
