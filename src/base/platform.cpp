#include "base/platform.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/sendfile.h>
#endif

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/text.hpp"

namespace marquet::platform {
namespace {

#ifdef __linux__
// At load, since a `fork` during a first use would leave the child waiting for its end.
const bool uses_linux = [] {
  const char* const posix_only = std::getenv("MARQUET_POSIX_ONLY");
  return posix_only == nullptr || std::string_view(posix_only) != "1";
}();

#endif

std::string path_of_descriptor(int descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor);
}

}  // namespace

std::size_t usable_cores() {
#ifdef __linux__
  cpu_set_t usable;
  if (uses_linux && sched_getaffinity(0, sizeof usable, &usable) == 0)
    return static_cast<std::size_t>(CPU_COUNT(&usable));
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

void name_this_thread([[maybe_unused]] const char* name) noexcept {
#ifdef __linux__
  if (uses_linux) pthread_setname_np(pthread_self(), name);
#endif
}

void discard_pages(void* start, std::size_t size) noexcept {
#ifdef __linux__
  if (uses_linux && madvise(start, size, MADV_DONTNEED) == 0) return;
#endif
  [[maybe_unused]] const void* const fresh =
      mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

int open_unnamed([[maybe_unused]] const std::string& folder, [[maybe_unused]] mode_t permissions) {
#ifdef __linux__
  const int file =
      uses_linux ? ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, permissions) : -1;
  if (file < 0 || ::access(path_of_descriptor(file).c_str(), F_OK) == 0) return file;
  ::close(file);
#endif
  return -1;
}

bool link_unnamed(int descriptor, const std::string& path) {
  return ::linkat(AT_FDCWD, path_of_descriptor(descriptor).c_str(), AT_FDCWD, path.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
}

bool rename_unless_it_exists(const std::string& from, const std::string& to) {
#ifdef __linux__
  // Some file systems have this and no hard links.
  if (uses_linux &&
      ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0)
    return true;
#endif
  if (::link(from.c_str(), to.c_str()) != 0) return false;
  ::unlink(from.c_str());
  return true;
}

ssize_t copy_bytes(int from, off_t offset, int to, std::size_t most) {
#ifdef __linux__
  if (uses_linux) return ::sendfile(to, from, &offset, most);
#endif
  std::array<char, std::size_t{16} << 10> block{};
  const ssize_t count = ::pread(from, block.data(), std::min(most, block.size()), offset);
  return count <= 0 ? count : ::write(to, block.data(), static_cast<std::size_t>(count));
}

void start_writing_back([[maybe_unused]] int descriptor, [[maybe_unused]] std::uint64_t offset,
                        [[maybe_unused]] std::uint64_t length) noexcept {
#ifdef __linux__
  if (!uses_linux) return;
  ::sync_file_range(descriptor, static_cast<off_t>(offset), static_cast<off_t>(length),
                    SYNC_FILE_RANGE_WRITE);
#endif
}

// This describes the kernel's files, so there is no choice to make.
std::optional<timespec> tick_of_files() noexcept {
#ifdef __linux__
  if (timespec now{}; ::clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0) return now;
#endif
  return std::nullopt;
}

std::optional<int> descriptor_named(std::string_view path) {
  const std::string own = fmt::format("/proc/{}/fd/", ::getpid());
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/", own.c_str()}) {
    if (!path.starts_with(folder)) continue;
    const std::optional<std::uint64_t> number = parse_unsigned(path.substr(folder.size()));
    if (number && *number <= INT_MAX) return static_cast<int>(*number);
  }
  return std::nullopt;
}

}  // namespace marquet::platform
