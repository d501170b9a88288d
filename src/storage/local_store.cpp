#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/fail.hpp"
#include "storage/local.hpp"
#include "storage/posix.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

std::chrono::system_clock::time_point modified_at(const struct stat& status) {
  using std::chrono::system_clock;
  return system_clock::from_time_t(status.st_mtim.tv_sec) +
         std::chrono::nanoseconds(status.st_mtim.tv_nsec);
}

/// Finds the regular files under a folder, through symbolic links too.
class FolderWalk {
 public:
  FolderWalk(const std::string& location, const ListOptions& options, const Call& call)
      : root_(local_path(location.empty() ? "." : location) + '/'),
        base_(location.empty() || location.ends_with('/') ? location : location + '/'),
        options_(options),
        call_(call) {}

  std::vector<ObjectVersion> run() && {
    visit("");
    std::sort(found_.begin(), found_.end(),
              [](const ObjectVersion& left, const ObjectVersion& right) {
                return left.location < right.location;
              });
    return std::move(found_);
  }

 private:
  using FolderId = std::pair<dev_t, ino_t>;

  /// `folder` is relative to the root, and is empty or ends in a slash.
  void visit(const std::string& folder) {
    call_.check();
    struct stat status{};
    if (::stat((root_ + folder).c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return;
      fail_errno(fmt::format("cannot list {}", quote(base_ + folder)));
    }
    const FolderId id{status.st_dev, status.st_ino};
    if (std::find(ancestors_.begin(), ancestors_.end(), id) != ancestors_.end()) return;
    ancestors_.push_back(id);
    for (const std::string& inner : read_folder(folder)) visit(inner + '/');
    ancestors_.pop_back();
  }

  /// Keeps the files, and returns the folders to enter.
  std::vector<std::string> read_folder(const std::string& folder) {
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> entries(::opendir((root_ + folder).c_str()), close);
    if (!entries) fail_errno(fmt::format("cannot list {}", quote(base_ + folder)));
    std::vector<std::string> folders;
    for (const dirent* entry = nullptr; errno = 0, entry = ::readdir(entries.get());) {
      const std::string_view name = entry->d_name;
      const std::string path = folder + entry->d_name;
      if (name == "." || name == ".." || !path.starts_with(options_.prefix)) continue;
      struct stat status{};
      if (::fstatat(::dirfd(entries.get()), entry->d_name, &status, 0) != 0) {
        if (errno == ENOENT || errno == ELOOP) continue;  // Just removed, or a broken link.
        fail_errno(fmt::format("cannot list {}", quote(base_ + path)));
      }
      if (S_ISREG(status.st_mode)) {
        found_.push_back({base_ + path, static_cast<std::uint64_t>(status.st_size),
                          file_version(status), modified_at(status)});
      } else if (S_ISDIR(status.st_mode) && options_.recursive &&
                 (!options_.enter || options_.enter(path))) {
        folders.push_back(path);
      }
    }
    if (errno != 0) fail_errno(fmt::format("cannot list {}", quote(base_ + folder)));
    return folders;
  }

  const std::string root_;
  const std::string base_;
  const ListOptions& options_;
  const Call& call_;
  std::vector<FolderId> ancestors_;
  std::vector<ObjectVersion> found_;
};

class LocalStore final : public Store {
 public:
  std::shared_ptr<Source> open(const std::string& location,
                               std::optional<std::uint64_t> size) override {
    return local_source(local_path(location), printable(location), size);
  }

  std::unique_ptr<Sink> create(const std::string& location, CreateOptions options) override {
    const std::string path = local_path(location);
    const std::string name = printable(location);
    return attempt_on(name, [&] { return local_sink(path, name, options); }).value();
  }

  std::unique_ptr<Sink> replace(const std::string& location, const std::string& version) override {
    const std::string path = local_path(location);
    const std::string name = printable(location);
    return attempt_on(name, [&] { return local_sink(path, name, {}, version); }).value();
  }

  void list(const std::string& location, ListOptions options, const Call& call,
            Callback<FoundObjects> done) override {
    list_versions(location, std::move(options), call, without_versions(std::move(done)));
  }

  void list_versions(const std::string& location, ListOptions options, const Call& call,
                     Callback<FoundVersions> done) override {
    call.post([location, options = std::move(options), call, done = std::move(done)] {
      done(attempt([&] { return FoundVersions{FolderWalk(location, options, call).run(), call}; }));
    });
  }

  void remove(const std::string& location) override {
    if (::unlink(local_path(location).c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) return;
    fail_errno(fmt::format("{}: cannot remove it", printable(location)));
  }
};

}  // namespace

/// What follows `file:` is taken as it is written, as Hadoop and Iceberg write it: a partition's
/// folder has a literal `%20` in its name.
std::string local_path(std::string_view location) {
  if (location.empty()) fail(ErrorKind::invalid_argument, "the path is empty");
  if (location.find('\0') != std::string_view::npos) {
    fail(ErrorKind::invalid_argument, "{}: a path cannot hold a NUL character", quote(location));
  }
  for (const std::string_view start : {"file://localhost/", "file:///", "file:/"}) {
    if (location.starts_with(start) && !location.substr(start.size()).starts_with('/')) {
      return std::string(location.substr(start.size() - 1));
    }
  }
  if (location.starts_with("file://")) location.remove_prefix(std::string_view("file://").size());
  return absolute_path(std::string(location));
}

std::shared_ptr<Store> local_store() { return std::make_shared<LocalStore>(); }

LocalEntry local_entry(const std::string& location) {
  struct stat status{};
  if (::stat(local_path(location).c_str(), &status) != 0) return LocalEntry::none;
  return S_ISDIR(status.st_mode) ? LocalEntry::folder : LocalEntry::other;
}

std::int64_t local_change_time(const std::string& location) {
  struct stat status{};
  if (::stat(local_path(location).c_str(), &status) != 0) return 0;
  return std::int64_t{status.st_ctim.tv_sec} * 1'000'000'000 + status.st_ctim.tv_nsec;
}

}  // namespace marquet
