#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

// All that is Linux's own. The rest of the library asks for no more than POSIX.1-2024 has.
//
// Each of these has a fallback in plain POSIX, which other systems get. `MARQUET_POSIX_ONLY=1`
// chooses those on Linux too, and that is how the tests run them.
namespace marquet::platform {

/// The cores that this process may run on.
std::size_t usable_cores();

void name_this_thread(const char* name) noexcept;

/// Gives back the memory of whole pages of an anonymous mapping. They stay mapped, and their
/// contents are lost.
void discard_pages(void* start, std::size_t size) noexcept;

/// Opens a file with no name in `folder`, of which even `kill -9` leaves nothing. Negative if the
/// system cannot, or could not name it later.
int open_unnamed(const std::string& folder, mode_t permissions);
/// Names such a file. False, with `errno`, if that fails or the name is taken.
bool link_unnamed(int descriptor, const std::string& path);

/// False, with `errno`, if that fails or `to` exists.
bool rename_unless_it_exists(const std::string& from, const std::string& to);

/// Appends up to `most` bytes of `from`, from `offset` on, to `to`. Returns as `write` does.
ssize_t copy_bytes(int from, off_t offset, int to, std::size_t most);

/// Has the disk start on these bytes, which leaves a later sync less to wait for.
void start_writing_back(int descriptor, std::uint64_t offset, std::uint64_t length) noexcept;

/// The time that a file would get if it were written now, where that advances in coarse ticks.
std::optional<timespec> tick_of_files() noexcept;

/// The descriptor of this process that a path such as /dev/fd/1 names.
std::optional<int> descriptor_named(std::string_view path);

}  // namespace marquet::platform
