#include "cache/disk.hpp"

#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/async/join.hpp"
#include "base/fail.hpp"

namespace marquet {

namespace {

constexpr std::uint32_t disk_format = 1;
constexpr std::array<char, 4> disk_magic = {'M', 'Q', 'D', 'C'};
constexpr std::uint64_t default_disk_budget = std::uint64_t{1} << 30;
constexpr std::uint64_t least_disk_budget = 4096;
constexpr std::uint64_t largest_disk_budget = std::uint64_t{1} << 60;
constexpr std::uint64_t frame_bytes = 16 << 10;
constexpr std::uint64_t frame_with_checksum = frame_bytes + sizeof(std::uint64_t);
constexpr std::size_t slots_a_bucket = 16;
constexpr std::uint64_t budget_a_slot = 1024;

/// What the first `bytes` of an entry take in the file.
std::uint64_t framed(std::uint64_t bytes) {
  return bytes + (bytes + frame_bytes - 1) / frame_bytes * sizeof(std::uint64_t);
}

/// Keeps other processes from taking the same room. An entry that is written over is only lost, so
/// this goes on without the lock rather than wait for a process that was stopped.
class HeadLock {
 public:
  explicit HeadLock(int descriptor) : descriptor_(descriptor) {
    constexpr int most_tries = 200;
    for (int tries = 0; !set(F_WRLCK) && (errno == EAGAIN || errno == EACCES) && tries < most_tries;
         ++tries)
      ::usleep(50);
  }
  HeadLock(const HeadLock&) = delete;
  HeadLock& operator=(const HeadLock&) = delete;
  ~HeadLock() { set(F_UNLCK); }

 private:
  bool set(short type) const {
    struct flock whole{};
    whole.l_type = type;
    return ::fcntl(descriptor_, F_SETLK, &whole) == 0;
  }

  const int descriptor_;
};

}  // namespace

struct DiskCache::Name {
  explicit Name(std::string_view text) {
    std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
    SHA256(as_bytes(text).data(), text.size(), digest.data());
    const auto words = std::bit_cast<std::array<std::uint64_t, 4>>(digest);
    bucket = words[0];
    tag = words[1];
    seed = words[2];
  }

  std::uint64_t bucket;
  std::uint64_t tag;
  std::uint64_t seed;
};

struct DiskCache::Slot {
  std::uint64_t tag = 0;
  std::uint64_t position = 0;  ///< How far the head had gone.
  std::uint64_t length = 0;    ///< 0 if the slot is free.

  std::uint64_t checksum(const Name& name, std::uint64_t frame, ByteSpan bytes) const {
    const std::array<std::uint64_t, 4> place = {name.seed, position, length, frame};
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(),
                                XXH3_64bits(place.data(), sizeof place));
  }
};

struct DiskCache::Header {
  using Bucket = std::array<Slot, slots_a_bucket>;

  std::array<char, 4> magic = disk_magic;
  std::uint32_t format = disk_format;
  std::uint64_t budget = 0;
  std::uint64_t head = 0;  ///< It only grows, and goes round the ring.
  std::uint64_t checksum = 0;

  std::uint64_t own_checksum() const { return XXH3_64bits(this, offsetof(Header, checksum)); }
  std::uint64_t buckets() const {
    return std::max<std::uint64_t>(budget / budget_a_slot / slots_a_bucket, 1);
  }
  std::uint64_t offset_of(const Name& name) const {
    return sizeof(Header) + name.bucket % buckets() * sizeof(Bucket);
  }
  std::uint64_t ring_bytes() const { return budget - sizeof(Header) - buckets() * sizeof(Bucket); }
  std::uint64_t offset_of(const Slot& slot) const {
    return budget - ring_bytes() + slot.position % ring_bytes();
  }
};

struct DiskCache::Handle {
  Descriptor descriptor;
  struct stat opened{};

  bool is_same(const struct stat& status) const {
    return status.st_dev == opened.st_dev && status.st_ino == opened.st_ino;
  }

  bool read(std::uint64_t offset, void* out, std::size_t length) const {
    return std::cmp_equal(::pread(descriptor.get(), out, length, static_cast<off_t>(offset)),
                          length);
  }

  void write(std::uint64_t offset, const void* bytes, std::size_t length) const {
    if (!std::cmp_equal(::pwrite(descriptor.get(), bytes, length, static_cast<off_t>(offset)),
                        length))
      fail(ErrorKind::io, "cannot write to the cache");
  }

  void cut_to(std::uint64_t bytes) const {
    if (::ftruncate(descriptor.get(), static_cast<off_t>(bytes)) != 0) fail_errno();
  }

  /// Nothing if it is damaged. A read may overlap another's write, so it gets a second look.
  std::optional<Header> header() const {
    for (int look = 0; look < 2; ++look) {
      Header found;
      if (read(0, &found, sizeof found) && found.magic == disk_magic &&
          found.format == disk_format && found.checksum == found.own_checksum() &&
          found.budget >= least_disk_budget && found.budget <= largest_disk_budget)
        return found;
    }
    return std::nullopt;
  }

  void write_header(Header header) const {
    header.checksum = header.own_checksum();
    write(0, &header, sizeof header);
  }

  /// What lies past the file's end is free.
  Header::Bucket bucket(const Header& header, const Name& name) const {
    Header::Bucket slots{};
    read(header.offset_of(name), slots.data(), sizeof slots);
    return slots;
  }

  /// Takes the name's own slot, or else a free one, or else the oldest.
  void write_slot(const Header& header, const Name& name, const Slot& slot) const {
    const Header::Bucket slots = bucket(header, name);
    const auto claim = [&](const Slot& each) {
      const bool is_used = each.length != 0 && each.position <= header.head;
      return std::tuple(each.tag != name.tag, is_used, each.position);
    };
    const auto place =
        static_cast<std::size_t>(std::ranges::min_element(slots, {}, claim) - slots.begin());
    write(header.offset_of(name) + place * sizeof slot, &slot, sizeof slot);
  }

  std::optional<Buffer> read_part(const Header& header, const Name& name, const Slot& slot,
                                  ByteRange part) const {
    const std::uint64_t first = part.offset / frame_bytes;
    const std::uint64_t end =
        std::min((part.end() + frame_bytes - 1) / frame_bytes * frame_bytes, slot.length);
    BufferBuilder bytes(framed(end) - first * frame_with_checksum);
    if (!read(header.offset_of(slot) + first * frame_with_checksum, bytes.data(), bytes.size()))
      return std::nullopt;
    for (std::uint64_t at = 0; (first + at) * frame_bytes < end; ++at) {
      const ByteSpan frame = bytes.span().subspan(
          at * frame_with_checksum, std::min(frame_bytes, end - (first + at) * frame_bytes));
      const std::uint64_t checksum = slot.checksum(name, first + at, frame);
      if (std::memcmp(frame.data() + frame.size(), &checksum, sizeof checksum) != 0)
        return std::nullopt;
      std::memmove(bytes.data() + at * frame_bytes, frame.data(), frame.size());
    }
    return bytes.finish().slice(part.offset % frame_bytes, part.length);
  }

  void write_entry(const Header& header, const Name& name, const Slot& slot, ByteSpan bytes) const {
    constexpr std::size_t bytes_a_write = std::size_t{1} << 20;
    std::uint64_t offset = header.offset_of(slot);
    BufferBuilder frames;
    frames.reserve(framed(std::min(bytes.size(), bytes_a_write)));
    for (std::uint64_t number = 0; !bytes.empty(); ++number) {
      const ByteSpan frame = bytes.first(std::min(bytes.size(), frame_bytes));
      bytes = bytes.subspan(frame.size());
      frames.append(frame);
      frames.append_value(slot.checksum(name, number, frame));
      if (frames.size() < bytes_a_write && !bytes.empty()) continue;
      write(offset, frames.data(), frames.size());
      offset += frames.size();
      frames.clear();
    }
  }
};

DiskCache::DiskCache(const std::string& folder, std::optional<std::uint64_t> budget)
    : folder_(absolute_path(folder)),
      path_(fmt::format("{}/marquet-{}-{}.cache", folder_, disk_format, ::geteuid())),
      budget_(budget),
      last_budget_(budget.value_or(default_disk_budget)) {
  if (last_budget_ < least_disk_budget || last_budget_ > largest_disk_budget)
    fail(ErrorKind::invalid_argument, "disk_bytes must be from 4KiB to 2^60");
  try {
    file_.store(open());
  } catch (const Error& error) {
    throw error.within("the cache in " + printable(folder));
  }
  failure_of([&] {
    const std::shared_ptr<const Handle> file = current();
    const HeadLock lock(file->descriptor.get());
    const std::optional<Header> header = file->header();
    if (!header || header->budget != budget_.value_or(header->budget))
      start_anew(*file, last_budget_);
  });
}

/// Null if the disk is full.
std::shared_ptr<const DiskCache::Handle> DiskCache::open() const {
  // Whatever goes wrong with the folders shows when the file is opened.
  std::error_code ignored;
  std::filesystem::create_directories(
      std::filesystem::path(folder_ + "/").parent_path().parent_path(), ignored);
  if (::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST && errno != ENOSPC &&
      errno != EDQUOT)
    fail_errno("cannot make the folder");
  for (bool may_replace = true;; may_replace = false) {
    Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                           S_IRUSR | S_IWUSR));
    if (!file && (errno == ENOSPC || errno == EDQUOT || errno == ENOENT)) return nullptr;
    if (!file) fail_errno("cannot open its file");
    const struct stat status = file.status();
    const bool is_own = S_ISREG(status.st_mode) && status.st_uid == ::geteuid();
    if (is_own && status.st_nlink <= 1 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
      return std::make_shared<const Handle>(std::move(file), status);
    // Others may have read or changed it, and may have it open still.
    if (!is_own || !may_replace || ::unlink(path_.c_str()) != 0)
      fail(ErrorKind::permission_denied, "{} is not a file of this user's alone", printable(path_));
  }
}

std::shared_ptr<const DiskCache::Handle> DiskCache::current() {
  std::shared_ptr<const Handle> file = file_.load();
  struct stat named{};
  if (file && ::lstat(path_.c_str(), &named) == 0 && file->is_same(named)) return file;
  file_.store(nullptr);
  file = open();
  if (!file) fail(ErrorKind::io, "the disk is full");
  file_.store(file);
  return file;
}

DiskCache::Header DiskCache::start_anew(const Handle& file, std::uint64_t budget) const {
  const Header header{.budget = budget};
  file.cut_to(0);
  file.write_header(header);
  return header;
}

std::optional<Buffer> DiskCache::find(std::string_view name, std::optional<ByteRange> part) {
  std::optional<Buffer> bytes;
  failure_of([&] {
    const std::shared_ptr<const Handle> file = file_.load();
    const std::optional<Header> header = file ? file->header() : std::nullopt;
    if (!header) return;
    const Name hashed(name);
    const Header::Bucket slots = file->bucket(*header, hashed);
    const auto slot = std::ranges::find(slots, hashed.tag, &Slot::tag);
    if (slot == slots.end() || slot->length == 0 || slot->length > header->budget / 4) return;
    const ByteRange whole{0, slot->length};
    if (part && !whole.contains(*part)) return;
    bytes = file->read_part(*header, hashed, *slot, part.value_or(whole));
    if (!bytes) return;
    ++hits_;
    const bool is_old = header->head > slot->position + header->ring_bytes() / 4 * 3;
    if (is_old && !part) write(hashed, bytes->span());
  });
  return bytes;
}

void DiskCache::put(std::string_view name, ByteSpan bytes) {
  if (!bytes.empty()) failure_of([&] { write(Name(name), bytes); });
}

void DiskCache::write(const Name& name, ByteSpan bytes) {
  const std::shared_ptr<const Handle> file = current();
  Header header;
  Slot slot{name.tag, 0, bytes.size()};
  {
    const std::lock_guard threads(head_mutex_.get());
    const HeadLock processes(file->descriptor.get());
    const std::optional<Header> found = file->header();
    // Of processes that differ, the one with the least budget has its way.
    const bool fits = found && found->budget <= budget_.value_or(found->budget);
    header = fits ? *found : start_anew(*file, budget_.value_or(last_budget_));
    last_budget_ = header.budget;
    // A write under an earlier budget may have ended since.
    if (std::cmp_greater(file->descriptor.status().st_size, header.budget))
      file->cut_to(header.budget);
    if (bytes.size() > header.budget / 4) return;
    const std::uint64_t room = header.ring_bytes() - header.head % header.ring_bytes();
    slot.position = header.head + (framed(bytes.size()) <= room ? 0 : room);
    header.head = slot.position + framed(bytes.size());
    file->write_header(header);
    file->write_slot(header, name, slot);
  }
  file->write_entry(header, name, slot, bytes);
}

void DiskCache::erase(std::string_view name) {
  failure_of([&] {
    const std::shared_ptr<const Handle> file = current();
    const Name hashed(name);
    if (const std::optional<Header> header = file->header())
      file->write_slot(*header, hashed, {hashed.tag});
  });
}

void DiskCache::clear() {
  failure_of([&] {
    const std::shared_ptr<const Handle> file = current();
    const HeadLock lock(file->descriptor.get());
    const std::optional<Header> header = file->header();
    start_anew(*file, header ? header->budget : last_budget_.load());
  });
}

std::uint64_t DiskCache::file_bytes() const {
  struct stat status{};
  return ::lstat(path_.c_str(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

}  // namespace marquet
