#include "marquet/error.hpp"

#include <new>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {

std::string_view to_string(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return "invalid_argument";
    case ErrorKind::not_found: return "not_found";
    case ErrorKind::already_exists: return "already_exists";
    case ErrorKind::permission_denied: return "permission_denied";
    case ErrorKind::corrupt: return "corrupt";
    case ErrorKind::unsupported: return "unsupported";
    case ErrorKind::limit_exceeded: return "limit_exceeded";
    case ErrorKind::out_of_memory: return "out_of_memory";
    case ErrorKind::io: return "io";
    case ErrorKind::timeout: return "timeout";
    case ErrorKind::cancelled: return "cancelled";
    case ErrorKind::changed: return "changed";
    case ErrorKind::conflict: return "conflict";
    case ErrorKind::closed: return "closed";
    case ErrorKind::external: return "external";
  }
  return "unknown";
}

Error::Error(ErrorKind kind, std::string message, bool retryable, std::exception_ptr cause)
    // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it takes the pointer for an exception.
    : kind_(kind), retryable_(retryable), message_(std::move(message)), cause_(std::move(cause)) {}

Error Error::current() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorKind::external, error.what(), false, std::current_exception()};
  } catch (...) {
    return {ErrorKind::external, "an unknown exception", false, std::current_exception()};
  }
}

Error Error::within(std::string_view place) const {
  // A source names itself in its errors, and a reader above it need not know that.
  if (message_.starts_with(place) && message_.compare(place.size(), 2, ": ") == 0) return *this;
  return {kind_, fmt::format("{}: {}", place, message_), retryable_, cause_};
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  const bool cut = text.size() > longest;
  std::string out = "\"";
  for (std::size_t at = 0; at < text.size() && at < longest;) {
    const auto lead = static_cast<unsigned char>(text[at]);
    const std::size_t length = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    const std::string_view character = text.substr(at, length);
    const bool valid = is_utf8(character);
    const bool control = lead < 0x20 || lead == 0x7F ||
                         (valid && lead == 0xC2 && static_cast<unsigned char>(character[1]) < 0xA0);
    if (!valid || control) {
      out += fmt::format("\\x{:02x}", lead);
      ++at;
      continue;
    }
    if (lead == '"' || lead == '\\') out += '\\';
    out += character;
    at += length;
  }
  return out + (cut ? "...\"" : "\"");
}

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

}  // namespace marquet
