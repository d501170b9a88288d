#pragma once

#include <string>
#include <string_view>

#include "marquet/schema.hpp"

namespace marquet {

/// The parts of an `http` or `https` URL, still percent-encoded.
struct Url {
  std::string scheme;
  std::string user_info;  ///< `user:password`, or empty.
  std::string host;       ///< In lower case, with the port unless that is the scheme's own.
  std::string path;       ///< Starts with a slash. Dot segments are kept.
  std::string query;

  /// Spaces and bytes outside ASCII are encoded. Throws without repeating `text`, which may hold a
  /// secret.
  static Url parse(std::string_view text);

  /// Where a `Location` header leads from here.
  Url resolve(std::string_view reference) const;

  std::string origin() const { return scheme + "://" + host; }

  /// Without the brackets of an IPv6 address, too.
  std::string host_without_port() const;

  /// What messages may show: no user, password or query.
  std::string name() const { return origin() + path; }
  std::string text() const;
};

/// Encodes every byte but letters, digits, `-._~` and those in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

/// A `%` without two hex digits after it stays as it is, and so does `+`.
std::string percent_decode(std::string_view text);

/// The fields whose values are not empty, as a query or a form has them.
std::string query_of(const KeyValues& fields);

/// A store's address with no user, query or last slash, and HTTPS if it names no scheme. Empty if
/// `endpoint` is.
std::string normal_endpoint(const std::string& endpoint);

/// The scheme of `location` in lower case, or nothing if it does not start with `scheme://`.
std::string scheme_of(std::string_view location);

}  // namespace marquet
