#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "base/fail.hpp"
#include "base/platform.hpp"
#include "storage/local.hpp"
#include "storage/posix.hpp"
#include "storage/source.hpp"
#include "storage/stored_source.hpp"

namespace marquet {
namespace {

/// Small ranges share a task, and so one `open`, up to this many bytes.
constexpr std::uint64_t task_bytes = 256 << 10;

/// File times advance in ticks of a few milliseconds, and a second write within the tick of the
/// first would leave the version as it was. Returns whether it had to wait for that tick to end.
bool outlast_tick(const struct stat& status) {
  const auto within_tick = [&] {
    const std::optional<timespec> now = platform::tick_of_files();
    return now && now->tv_sec == status.st_mtim.tv_sec && now->tv_nsec == status.st_mtim.tv_nsec;
  };
  if (!within_tick()) return false;
  for (int pause = 0; pause < 50 && within_tick(); ++pause) ::usleep(250);
  return true;
}

Buffer read_range(const Descriptor& file, const ByteRange& range, const Call& call) {
  const auto began = Call::Clock::now();
  BufferBuilder bytes(range.length);
  for (std::uint64_t filled = 0; filled < range.length;) {
    const ssize_t count = ::pread(file.get(), bytes.data() + filled, range.length - filled,
                                  static_cast<off_t>(range.offset + filled));
    if (count < 0 && errno != EINTR) fail_errno("cannot read");
    if (count == 0) fail_changed();
    if (count > 0) filled += static_cast<std::uint64_t>(count);
  }
  call.time_request(began);
  return bytes.finish();
}

// It holds no descriptor between reads, so a program can keep any number of them, and a file that
// is replaced behaves as an object in a store does.
class LocalSource final : public StoredSource, public std::enable_shared_from_this<LocalSource> {
 public:
  LocalSource(std::string path, std::string name, std::optional<std::uint64_t> size)
      : path_(std::move(path)), name_(std::move(name)), size_(size) {}

  std::string name() const override { return name_; }
  std::string location() const override { return path_; }
  std::string identity() const override { return "file://" + path_; }
  std::optional<std::uint64_t> known_size() const override { return size_; }

  CostModel cost() const override {
    return {.latency_seconds = 5e-6, .bytes_per_second = 4e9, .connections = 16};
  }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    call.post([self = shared_from_this(), length, call, done = std::move(done)] {
      done(attempt_on(self->name_, [&] {
        call.check();
        return self->tail(length, call);
      }));
    });
  }

  void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
            RangeCallback done) override {
    const auto request =
        std::make_shared<const Request>(Request{std::move(ranges), version, call, std::move(done)});
    const std::size_t count = request->ranges.size();
    for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
      for (std::uint64_t bytes = 0; end < count && bytes < task_bytes; ++end) {
        bytes += request->ranges[end].length;
      }
      call.post([self = shared_from_this(), request, begin, end] {
        self->read_some(*request, begin, end);
      });
    }
  }

 private:
  struct Request {
    std::vector<ByteRange> ranges;
    std::string version;
    Call call;
    RangeCallback done;
  };

  Descriptor open_file(bool seen_before) const {
    // Without O_NONBLOCK, opening a named pipe waits for a writer.
    Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file && errno == ENOENT && seen_before) fail_changed();
    if (!file) fail_errno();
    return file;
  }

  static std::uint64_t size_of(const struct stat& status) {
    if (S_ISDIR(status.st_mode)) fail(ErrorKind::invalid_argument, "it is a folder, not a file");
    if (!S_ISREG(status.st_mode)) {
      fail(ErrorKind::invalid_argument,
           "it is a pipe or a device, which cannot be read from its end (save it to a file first)");
    }
    return static_cast<std::uint64_t>(status.st_size);
  }

  Tail tail(std::uint64_t length, const Call& call) const {
    const Descriptor file = open_file(false);
    struct stat status = file.status();
    if (outlast_tick(status)) status = file.status();
    const std::uint64_t size = size_of(status);
    Tail result{read_range(file, tail_range(length, size), call), size, file_version(status)};
    if (file_version(file.status()) != result.version) fail_changed();
    return result;
  }

  void read_some(const Request& request, std::size_t begin, std::size_t end) const {
    Result<std::vector<Buffer>> buffers = attempt_on(name_, [&] {
      request.call.check();
      const Descriptor file = open_file(!request.version.empty());
      const auto checked_size = [&] {
        const struct stat status = file.status();
        if (!request.version.empty() && file_version(status) != request.version) fail_changed();
        return size_of(status);
      };
      const std::uint64_t size = checked_size();
      std::vector<Buffer> result;
      for (std::size_t index = begin; index < end; ++index) {
        check_range(request.ranges[index], size);
        result.push_back(read_range(file, request.ranges[index], request.call));
      }
      checked_size();  // A write may have begun meanwhile.
      return result;
    });
    for (std::size_t index = begin; index < end; ++index) {
      if (buffers.ok()) {
        request.done(index, std::move(buffers.value()[index - begin]));
      } else {
        request.done(index, buffers.error());
      }
    }
  }

  const std::string path_;
  const std::string name_;
  const std::optional<std::uint64_t> size_;
};

}  // namespace

std::shared_ptr<Source> local_source(std::string path, std::string name,
                                     std::optional<std::uint64_t> size) {
  return std::make_shared<LocalSource>(std::move(path), std::move(name), size);
}

}  // namespace marquet
