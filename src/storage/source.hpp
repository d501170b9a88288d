#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "marquet/storage.hpp"

// What the sources of every store have in common.
namespace marquet {

/// The tail length that asks for a whole object.
inline constexpr std::uint64_t whole_object = std::numeric_limits<std::uint64_t>::max();

/// The tail read of one file among many: 64 KiB, and at most a sixteenth of a known size.
std::uint64_t short_tail_bytes(std::optional<std::uint64_t> size);

/// The last `length` bytes of an object, or all of a shorter one.
ByteRange tail_range(std::uint64_t length, std::uint64_t object_bytes);

/// Throws unless `range` lies inside the object.
void check_range(const ByteRange& range, std::uint64_t object_bytes);

/// Whether an object that still has this version surely has the same bytes, whoever asks and
/// whenever. A server that promises less gives a version of several lines, good for one handle.
inline bool is_lasting(std::string_view version) {
  return !version.empty() && version.find('\n') == std::string_view::npos;
}

[[noreturn]] void fail_changed();

/// As `attempt`, with `name` before the message of an error.
template <typename Work>
auto attempt_on(std::string_view name, Work&& work) -> Result<decltype(work())> {
  try {
    return std::forward<Work>(work)();
  } catch (...) {
    return Error::current().within(name);
  }
}

/// For a store whose `list` is its `list_versions`.
Callback<FoundVersions> without_versions(Callback<FoundObjects> done);

}  // namespace marquet
