#include "storage/posix.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

ErrorKind kind_of(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR: return ErrorKind::not_found;
    case EEXIST: return ErrorKind::already_exists;
    case EACCES:
    case EPERM:
    case EROFS: return ErrorKind::permission_denied;
    case EISDIR:
    case ENAMETOOLONG: return ErrorKind::invalid_argument;
    case ENOMEM: return ErrorKind::out_of_memory;
    default: return ErrorKind::io;
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

struct stat Descriptor::status() const {
  struct stat result{};
  if (::fstat(number_, &result) != 0) fail_errno();
  return result;
}

std::string Descriptor::read_to_end(std::size_t limit) const {
  std::string text;
  std::array<char, 4096> block{};
  while (const ssize_t count = ::read(number_, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail_errno("cannot read");
    if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
    if (text.size() > limit) fail(ErrorKind::limit_exceeded, "it is over {} bytes long", limit);
  }
  return text;
}

std::pair<Descriptor, Descriptor> make_pipe(int flags) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | flags) != 0) fail_errno("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void fail_errno(std::string_view action) {
  const int error = errno;
  fail(kind_of(error), "{}{}{}", action, action.empty() ? "" : ": ",
       to_lower(std::generic_category().message(error)));
}

std::string file_version(const struct stat& status) {
  return fmt::format("{:x}-{:x}-{:x}-{:x}.{:x}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr) return path;
  return fmt::format("{}/{}", folder.data(), path);
}

}  // namespace marquet
