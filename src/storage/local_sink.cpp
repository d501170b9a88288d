#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <tuple>
#include <utility>

#include "base/platform.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "marquet/loop.hpp"
#include "storage/guarded_sink.hpp"
#include "storage/local.hpp"
#include "storage/posix.hpp"

namespace marquet {
namespace {

constexpr std::size_t buffer_bytes = 128 << 10;
constexpr std::uint64_t write_back_bytes = 2 << 20;
constexpr int wait_milliseconds = 20;

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// Where `path` leads, so that a symbolic link is written through and not replaced.
std::string follow_links(std::string path) {
  for (int hops = 0; hops < 40; ++hops) {
    std::array<char, PATH_MAX> target{};
    if (platform::descriptor_named(path) ||
        ::readlink(path.c_str(), target.data(), target.size() - 1) < 0) {
      return path;
    }
    path = target[0] == '/' ? target.data() : parent_of(path) + '/' + target.data();
  }
  errno = ELOOP;
  fail_errno();
}

std::string nearest_folder(const std::string& path) {
  std::string folder = parent_of(path);
  while (!exists(folder) && folder != parent_of(folder)) folder = parent_of(folder);
  return folder;
}

/// Best effort: some file systems cannot sync a folder, and the file is in place by now.
void sync_folder(const std::string& path) {
  const Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder) ::fsync(folder.get());
}

void sync_data(const Descriptor& file) {
  if (::fdatasync(file.get()) != 0 && errno != EINVAL) fail_errno("cannot write");
}

void make_folders(const std::string& path) {
  if (exists(path) || path == parent_of(path)) return;
  make_folders(parent_of(path));
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail_errno("cannot make its folder");
  sync_folder(parent_of(path));
}

/// The leading dot hides it from datasets.
std::string temporary_name(const std::string& folder) {
  static std::atomic<std::uint64_t> count = 0;
  return fmt::format("{}/.marquet-{:x}-{:x}-{:x}.tmp", folder, ::getpid(), count++,
                     Call::Clock::now().time_since_epoch().count());
}

void write_all(const Descriptor& file, ByteSpan bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) fail_errno("cannot write");
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    if (bytes.empty()) return;
    pollfd room{.fd = file.get(), .events = POLLOUT};
    ::poll(&room, 1, wait_milliseconds);
    InterruptScope::poll();
  }
}

/// A named pipe is waited on until it has a reader.
Descriptor open_device(const std::string& path, bool is_pipe) {
  for (;; InterruptScope::poll()) {
    Descriptor file(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (file) return file;
    if (!is_pipe || errno != ENXIO) fail_errno();
    ::poll(nullptr, 0, wait_milliseconds);
  }
}

/// A copy of the descriptor shares its place in a file and its mode of appending. A pipe is opened
/// anew, since only then can it be kept from blocking without a change to the caller's own.
Descriptor open_own(int number, const std::string& path, const struct stat& status) {
  if (S_ISFIFO(status.st_mode)) {
    Descriptor pipe(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (pipe) return pipe;
  }
  Descriptor copy(::fcntl(number, F_DUPFD_CLOEXEC, 0));
  if (!copy) fail_errno();
  return copy;
}

/// Keeps out the other holders, in this process and in others.
class FolderLock {
 public:
  explicit FolderLock(const std::string& path)
      : folder_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    while (!folder_ || ::flock(folder_.get(), LOCK_EX) != 0) {
      if (errno != EINTR) fail_errno("cannot lock its folder");
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  // Closing would not do, if the child of a `fork` had the descriptor too.
  ~FolderLock() { ::flock(folder_.get(), LOCK_UN); }

 private:
  Descriptor folder_;
};

/// A device, a pipe or an open descriptor such as /dev/stdout, which can only be written as the
/// bytes come.
class DeviceSink final : public GuardedSink {
 public:
  DeviceSink(Descriptor file, std::string name)
      : GuardedSink(std::move(name)), file_(std::move(file)) {}

 private:
  void append(Buffer bytes) override { write_all(file_, bytes.span()); }
  std::string publish() override {
    file_ = Descriptor();
    return {};
  }

  Descriptor file_;
};

// Where the file system allows, the bytes go to a file with no name, of which even `kill -9` leaves
// nothing. Missing folders are made only on commit.
class FileSink final : public GuardedSink {
 public:
  FileSink(std::string path, std::string name, CreateOptions options, std::optional<mode_t> mode,
           std::optional<std::string> replaces)
      : GuardedSink(std::move(name)),
        path_(std::move(path)),
        options_(options),
        replaces_(std::move(replaces)) {
    const std::string folder = nearest_folder(path_);
    const mode_t permissions = mode.value_or(0666);
    file_ = Descriptor(platform::open_unnamed(folder, permissions));
    if (!file_) {
      temporary_ = temporary_name(folder);
      file_ = Descriptor(
          ::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, permissions));
    }
    if (!file_) fail_errno("cannot create it");
    if (mode) ::fchmod(file_.get(), *mode);  // Undoes the umask.
  }

  ~FileSink() override {
    if (!temporary_.empty() && !process_.inherited()) ::unlink(temporary_.c_str());
  }

 private:
  void append(Buffer bytes) override {
    if (buffered_.size() + bytes.size() > buffer_bytes) flush();
    if (bytes.size() < buffer_bytes) {
      buffered_.append(bytes.span());
    } else {
      write_out(bytes.span());
    }
  }

  std::string publish() override {
    flush();
    if (std::optional<std::string> version = fill_empty_file()) return std::move(*version);
    sync_data(file_);
    std::optional<FolderLock> lock;
    if (replaces_) claim_replaced(lock);
    std::string version = file_version(file_.status());
    make_folders(parent_of(path_));
    if (temporary_.empty()) {
      give_name();
    } else {
      move_into_place();
    }
    file_ = Descriptor();
    sync_folder(parent_of(path_));
    return version;
  }

  /// Whoever made an empty file, such as a Tempfile, may have it open, and would not see another
  /// that took its name. Returns its version, or nothing if there is no such file to fill.
  std::optional<std::string> fill_empty_file() {
    struct stat status{};
    const bool is_empty_file =
        ::stat(path_.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
    if (!options_.overwrite || replaces_ || !is_empty_file) return std::nullopt;
    const Descriptor target(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!target) return std::nullopt;
    // Of two writers that find it empty, the second replaces what the first has put there.
    const FolderLock lock(parent_of(path_));
    if (target.status().st_size != 0) return std::nullopt;
    try {
      for (off_t done = 0; std::cmp_less(done, size_); InterruptScope::poll()) {
        const ssize_t count = uninterrupted([&] {
          return platform::copy_bytes(file_.get(), done, target.get(), write_back_bytes);
        });
        if (count <= 0) fail_errno("cannot write");
        done += count;
      }
      sync_data(target);
    } catch (...) {
      [[maybe_unused]] const int best_effort = ::ftruncate(target.get(), 0);
      throw;
    }
    file_ = Descriptor();
    if (!temporary_.empty()) ::unlink(std::exchange(temporary_, {}).c_str());
    return file_version(target.status());
  }

  /// Checks the version under a lock that every other replacement takes too.
  void claim_replaced(std::optional<FolderLock>& lock) const {
    if (!exists(parent_of(path_))) fail_superseded();
    lock.emplace(parent_of(path_));
    struct stat old{};
    if (::stat(path_.c_str(), &old) != 0 && errno != ENOENT) fail_errno("cannot replace it");
    if (file_version(old) != *replaces_) fail_superseded();
    // Inodes are reused and the clock of files is coarse, so a version could otherwise recur.
    const timespec own = file_.status().st_mtim;
    if (std::tie(own.tv_sec, own.tv_nsec) > std::tie(old.st_mtim.tv_sec, old.st_mtim.tv_nsec))
      return;
    constexpr long second = 1'000'000'000;
    const long later = old.st_mtim.tv_nsec + 1000;
    const std::array<timespec, 2> times = {
        {{0, UTIME_OMIT}, {old.st_mtim.tv_sec + later / second, later % second}}};
    if (::futimens(file_.get(), times.data()) != 0) fail_errno("cannot replace it");
  }

  void flush() {
    write_out(buffered_.span());
    buffered_.clear();
  }

  void write_out(ByteSpan bytes) {
    write_all(file_, bytes);
    size_ += bytes.size();
    const std::uint64_t whole = size_ - size_ % write_back_bytes;
    if (whole == written_back_) return;
    platform::start_writing_back(file_.get(), written_back_, whole - written_back_);
    written_back_ = whole;
  }

  void give_name() {
    if (platform::link_unnamed(file_.get(), path_)) return;
    if (errno != EEXIST) fail_errno("cannot create it");
    if (!options_.overwrite) fail_exists();
    temporary_ = temporary_name(parent_of(path_));
    if (!platform::link_unnamed(file_.get(), temporary_)) fail_errno("cannot replace it");
    move_into_place();
  }

  void move_into_place() {
    const bool moved = options_.overwrite ? ::rename(temporary_.c_str(), path_.c_str()) == 0
                                          : platform::rename_unless_it_exists(temporary_, path_);
    if (!moved && errno == EEXIST) fail_exists();
    if (!moved) fail_errno("cannot put it in place");
    temporary_.clear();
  }

  const std::string path_;
  const CreateOptions options_;
  const std::optional<std::string> replaces_;
  const ProcessMark process_;
  Descriptor file_;
  std::string temporary_;  // Empty while the file has no name, and once it has its own.
  BufferBuilder buffered_;
  std::uint64_t size_ = 0;
  std::uint64_t written_back_ = 0;
};

}  // namespace

std::unique_ptr<Sink> local_sink(const std::string& path, std::string name, CreateOptions options,
                                 std::optional<std::string> replaces) {
  struct stat status{};
  const bool found = ::stat(path.c_str(), &status) == 0;
  if (!found && errno != ENOENT) fail_errno("cannot create it");
  if (path.ends_with('/') || (found && S_ISDIR(status.st_mode))) {
    fail(ErrorKind::invalid_argument, "it is a folder, not a file");
  }
  if (replaces && !S_ISREG(status.st_mode)) fail_superseded();
  std::string target = follow_links(path);
  if (const std::optional<int> own = platform::descriptor_named(target)) {
    return std::make_unique<DeviceSink>(open_own(*own, path, status), std::move(name));
  }
  if (found && !S_ISREG(status.st_mode)) {
    return std::make_unique<DeviceSink>(open_device(path, S_ISFIFO(status.st_mode)),
                                        std::move(name));
  }
  if (found && !options.overwrite) fail_exists();
  const auto mode = found ? std::optional<mode_t>(status.st_mode & 0777) : std::nullopt;
  return std::make_unique<FileSink>(std::move(target), std::move(name), options, mode,
                                    std::move(replaces));
}

}  // namespace marquet
