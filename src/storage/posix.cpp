#include "storage/posix.hpp"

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
