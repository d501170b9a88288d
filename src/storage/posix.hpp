#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

// The few pieces of the file system's interface that local sources, sinks and listings share.
namespace marquet {

/// Owns a file descriptor, or a negative number.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const noexcept { return number_ >= 0; }
  int get() const noexcept { return number_; }
  struct stat status() const;

  /// Throws if there are more than `limit` bytes.
  std::string read_to_end(std::size_t limit) const;

 private:
  int number_;
};

/// The ends to read and to write. They close on `exec`, and have `flags` besides.
std::pair<Descriptor, Descriptor> make_pipe(int flags);

/// Makes a system call again for as long as a signal ends it.
template <typename SystemCall>
auto uninterrupted(SystemCall call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// Throws what `errno` means, after "`action`: " unless that is empty.
[[noreturn]] void fail_errno(std::string_view action = {});

/// Differs between files, and between contents of one file that were written at different times.
std::string file_version(const struct stat& status);

/// `path` from the root, so that a change of the working directory does not change its meaning.
std::string absolute_path(const std::string& path);

}  // namespace marquet
