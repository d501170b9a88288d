#include "iceberg/catalog/sqlite_files.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "storage/posix.hpp"

namespace marquet::iceberg {
namespace {

struct LockBytes {
  off_t start = 0;
  off_t length = 0;
};

// From SQLite's file format: the lock-byte page of a database, and the header of a WAL index.
constexpr LockBytes whole_file;
constexpr LockBytes pending_byte{0x4000'0000, 1};
constexpr LockBytes reserved_byte{pending_byte.start + 1, 1};
constexpr LockBytes shared_bytes{pending_byte.start + 2, 510};
constexpr off_t first_wal_lock = 120;
constexpr LockBytes wal_in_use_byte{first_wal_lock + SQLITE_SHM_NLOCK, 1};

/// `type` is `F_RDLCK`, `F_WRLCK` or `F_UNLCK`. Never waits.
int set_lock(int descriptor, short type, LockBytes bytes) {
  struct flock lock{
      .l_type = type, .l_whence = SEEK_SET, .l_start = bytes.start, .l_len = bytes.length};
  if (::fcntl(descriptor, F_OFD_SETLK, &lock) == 0) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES || errno == EINTR ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

/// The type of a lock that another holds there, or -1 on failure.
int lock_of_others(int descriptor, LockBytes bytes) {
  struct flock lock{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = bytes.start, .l_len = bytes.length};
  return ::fcntl(descriptor, F_OFD_GETLK, &lock) == 0 ? lock.l_type : -1;
}

/// The descriptors that could not be closed yet, and those of the open connection.
class Descriptors {
 public:
  /// Negative on failure.
  int open(const char* path, int flags, mode_t mode) {
    struct stat named{};
    if (::stat(path, &named) == 0) {
      for (const int descriptor : all_) {
        struct stat kept{};
        if (::fstat(descriptor, &kept) != 0) continue;
        if (kept.st_dev == named.st_dev && kept.st_ino == named.st_ino) return descriptor;
      }
    }
    // With a standard stream closed, the host's next message would land in the database.
    int probe = 0;
    while (probe >= 0 && probe <= STDERR_FILENO) probe = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (probe >= 0) ::close(probe);

    all_.reserve(all_.size() + 1);
    const int descriptor = ::open(path, O_RDWR | O_CLOEXEC | flags, mode);
    if (descriptor >= 0) all_.push_back(descriptor);
    return descriptor;
  }

  void close_those_that_nobody_locks() {
    std::erase_if(all_, [](int descriptor) {
      if (set_lock(descriptor, F_WRLCK, whole_file) == SQLITE_BUSY) return false;
      ::close(descriptor);
      return true;
    });
  }

  /// For the child of a `fork`, which would share its parent's locks through them.
  void close_all() {
    for (const int descriptor : all_) ::close(descriptor);
    all_.clear();
  }

 private:
  std::vector<int> all_;
};

/// Made by the first turn, and never destroyed, since a thread may outlive `main`.
struct SqliteState {
  sqlite3_vfs* standard = nullptr;  // Null if `own` cannot be used.
  sqlite3_vfs own{};
  std::string name;
  Descriptors descriptors;
};

std::mutex turn_mutex;
SqliteState* sqlite_state = nullptr;

/// An open database. SQLite holds it by `handle`.
struct DatabaseFile {
  sqlite3_file handle{};
  const char* path = nullptr;
  int descriptor = -1;
  int level = SQLITE_LOCK_NONE;
  int index_descriptor = -1;
  std::vector<std::span<char>> index_maps;  // By region, each from the start of the file.

  std::string index_path() const { return std::string(path) + "-shm"; }

  int close() {
    unmap_index(0);
    const int status = unlock(SQLITE_LOCK_NONE);
    this->~DatabaseFile();
    return status;
  }

  int read(void* out, int count, sqlite3_int64 offset) const {
    for (std::span rest(static_cast<char*>(out), static_cast<std::size_t>(count)); !rest.empty();) {
      const ssize_t got =
          uninterrupted([&] { return ::pread(descriptor, rest.data(), rest.size(), offset); });
      if (got < 0) return SQLITE_IOERR_READ;
      if (got == 0) {
        std::ranges::fill(rest, 0);
        return SQLITE_IOERR_SHORT_READ;
      }
      rest = rest.subspan(static_cast<std::size_t>(got));
      offset += got;
    }
    return SQLITE_OK;
  }

  int write(const void* bytes, int count, sqlite3_int64 offset) const {
    std::span rest(static_cast<const char*>(bytes), static_cast<std::size_t>(count));
    while (!rest.empty()) {
      const ssize_t put =
          uninterrupted([&] { return ::pwrite(descriptor, rest.data(), rest.size(), offset); });
      if (put <= 0) return put == 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
      rest = rest.subspan(static_cast<std::size_t>(put));
      offset += put;
    }
    return SQLITE_OK;
  }

  int truncate(sqlite3_int64 size) const {
    const bool done = uninterrupted([&] { return ::ftruncate(descriptor, size); }) == 0;
    return done ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
  }

  int sync(int /*flags*/) const {
    return uninterrupted([&] { return ::fdatasync(descriptor); }) == 0 ? SQLITE_OK
                                                                       : SQLITE_IOERR_FSYNC;
  }

  int size(sqlite3_int64* out) const {
    *out = ::lseek(descriptor, 0, SEEK_END);
    return *out < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK;
  }

  // A writer holds the pending byte while readers finish, and a new reader must pass through it.
  int lock(int wanted) {
    if (wanted <= level) return SQLITE_OK;
    const short type = wanted == SQLITE_LOCK_SHARED ? F_RDLCK : F_WRLCK;
    const bool reserves = wanted == SQLITE_LOCK_RESERVED;
    int status = set_lock(descriptor, type, reserves ? reserved_byte : pending_byte);
    if (status == SQLITE_OK && !reserves) {
      status = set_lock(descriptor, type, shared_bytes);
      if (type == F_RDLCK) set_lock(descriptor, F_UNLCK, pending_byte);
      if (type == F_WRLCK) level = SQLITE_LOCK_PENDING;
    }
    if (status == SQLITE_OK) level = wanted;
    return status;
  }

  int unlock(int wanted) {
    if (wanted == SQLITE_LOCK_SHARED) {
      if (level <= wanted) return SQLITE_OK;
      if (set_lock(descriptor, F_RDLCK, shared_bytes) != SQLITE_OK) return SQLITE_IOERR_RDLOCK;
    }
    level = wanted;
    const LockBytes freed =
        wanted == SQLITE_LOCK_SHARED ? LockBytes{pending_byte.start, 2} : whole_file;
    return set_lock(descriptor, F_UNLCK, freed) == SQLITE_OK ? SQLITE_OK : SQLITE_IOERR_UNLOCK;
  }

  int is_reserved(int* out) const {
    const int type = lock_of_others(descriptor, reserved_byte);
    *out = level > SQLITE_LOCK_SHARED || type != F_UNLCK;
    return type < 0 ? SQLITE_IOERR_CHECKRESERVEDLOCK : SQLITE_OK;
  }

  int open_index() {
    struct stat database{};
    if (::fstat(descriptor, &database) != 0) return SQLITE_IOERR_FSTAT;
    const mode_t mode = database.st_mode & ACCESSPERMS;
    const int index =
        sqlite_state->descriptors.open(index_path().c_str(), O_CREAT | O_NOFOLLOW, mode);
    if (index < 0) return SQLITE_CANTOPEN;

    const int others = lock_of_others(index, wal_in_use_byte);
    int status = others == F_RDLCK ? SQLITE_OK : set_lock(index, F_WRLCK, wal_in_use_byte);
    if (status == SQLITE_OK && others != F_RDLCK) {
      // What its last user left cannot be trusted. Whoever may use the database must be able to
      // use this, where that can be arranged.
      if (::ftruncate(index, 0) != 0) status = SQLITE_IOERR_SHMOPEN;
      ::fchmod(index, mode);
      [[maybe_unused]] const int given = ::fchown(index, database.st_uid, database.st_gid);
    }
    if (status == SQLITE_OK) status = set_lock(index, F_RDLCK, wal_in_use_byte);
    if (status == SQLITE_OK) index_descriptor = index;
    if (status != SQLITE_OK) set_lock(index, F_UNLCK, whole_file);
    return status;
  }

  int map_index(int region, int region_bytes, int may_grow, void volatile** out) {
    *out = nullptr;
    if (const int status = index_descriptor < 0 ? open_index() : SQLITE_OK) return status;
    const auto place = static_cast<std::size_t>(region);
    if (index_maps.size() <= place) index_maps.resize(place + 1);
    const off_t end = (off_t{region} + 1) * region_bytes;
    if (index_maps[place].empty()) {
      if (::lseek(index_descriptor, 0, SEEK_END) < end) {
        if (may_grow == 0) return SQLITE_OK;
        if (::posix_fallocate(index_descriptor, 0, end) != 0) return SQLITE_IOERR_SHMSIZE;
      }
      const auto length = static_cast<std::size_t>(end);
      void* map = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, index_descriptor, 0);
      if (map == MAP_FAILED) return SQLITE_IOERR_SHMMAP;
      index_maps[place] = {static_cast<char*>(map), length};
    }
    *out = index_maps[place].data() + (end - region_bytes);
    return SQLITE_OK;
  }

  int lock_index(int first, int count, int flags) const {
    short type = (flags & SQLITE_SHM_SHARED) != 0 ? F_RDLCK : F_WRLCK;
    if ((flags & SQLITE_SHM_UNLOCK) != 0) type = F_UNLCK;
    return set_lock(index_descriptor, type, {first_wal_lock + first, count});
  }

  int unmap_index(int removes) {
    if (index_descriptor < 0) return SQLITE_OK;
    for (const std::span<char> map : std::exchange(index_maps, {})) {
      if (!map.empty()) ::munmap(map.data(), map.size());
    }
    set_lock(std::exchange(index_descriptor, -1), F_UNLCK, whole_file);
    if (removes != 0) ::unlink(index_path().c_str());
    return SQLITE_OK;
  }
};

/// A method as SQLite calls it. No exception may pass through C.
template <auto Method, typename... Arguments>
int file_method(sqlite3_file* handle, Arguments... arguments) noexcept try {
  return (reinterpret_cast<DatabaseFile*>(handle)->*Method)(arguments...);
} catch (const std::bad_alloc&) {
  return SQLITE_IOERR_NOMEM;
}

constexpr sqlite3_io_methods database_methods = {
    .iVersion = 2,
    .xClose = file_method<&DatabaseFile::close>,
    .xRead = file_method<&DatabaseFile::read>,
    .xWrite = file_method<&DatabaseFile::write>,
    .xTruncate = file_method<&DatabaseFile::truncate>,
    .xSync = file_method<&DatabaseFile::sync>,
    .xFileSize = file_method<&DatabaseFile::size>,
    .xLock = file_method<&DatabaseFile::lock>,
    .xUnlock = file_method<&DatabaseFile::unlock>,
    .xCheckReservedLock = file_method<&DatabaseFile::is_reserved>,
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = file_method<&DatabaseFile::map_index>,
    .xShmLock = file_method<&DatabaseFile::lock_index>,
    .xShmBarrier = [](sqlite3_file*) { std::atomic_thread_fence(std::memory_order_seq_cst); },
    .xShmUnmap = file_method<&DatabaseFile::unmap_index>,
};

/// Journals take no locks, and are left to SQLite.
int open_for_sqlite(sqlite3_vfs* /*own*/, const char* path, sqlite3_file* handle, int flags,
                    int* granted) noexcept try {
  sqlite3_vfs* standard = sqlite_state->standard;
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) {
    return standard->xOpen(standard, path, handle, flags, granted);
  }
  handle->pMethods = nullptr;
  const int descriptor =
      sqlite_state->descriptors.open(path, (flags & SQLITE_OPEN_CREATE) != 0 ? O_CREAT : 0, 0644);
  if (descriptor < 0) return SQLITE_CANTOPEN;
  new (handle) DatabaseFile{.handle = {&database_methods}, .path = path, .descriptor = descriptor};
  if (granted != nullptr) *granted = flags;
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_IOERR_NOMEM;
}

bool kernel_locks_open_files() {
  const int probe = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (probe < 0) return true;
  const bool lacks = lock_of_others(probe, whole_file) < 0 && errno == EINVAL;
  ::close(probe);
  return !lacks;
}

SqliteState* new_sqlite_state() {
  sqlite3_vfs* standard = sqlite3_vfs_find("unix");
  if (standard == nullptr) fail(ErrorKind::io, "SQLite could not be started");
  auto* state = new SqliteState{.own = *standard};
  if (!kernel_locks_open_files()) return state;
  state->standard = standard;
  // A process may hold two copies of marquet too.
  state->name = "marquet-" + std::to_string(reinterpret_cast<std::uintptr_t>(state));
  state->own.zName = state->name.c_str();
  state->own.szOsFile = std::max(standard->szOsFile, static_cast<int>(sizeof(DatabaseFile)));
  state->own.xOpen = open_for_sqlite;
  sqlite3_vfs_register(&state->own, 0);
  return state;
}

// Where the host uses the same copy of SQLite, one of its threads may hold these at a `fork`.
constexpr std::array library_mutexes = {SQLITE_MUTEX_STATIC_MAIN, SQLITE_MUTEX_STATIC_MEM,
                                        SQLITE_MUTEX_STATIC_PRNG, SQLITE_MUTEX_STATIC_LRU,
                                        SQLITE_MUTEX_STATIC_PMEM, SQLITE_MUTEX_STATIC_VFS1};

void leave_library_mutexes(std::size_t count) {
  for (const int id : std::span(library_mutexes).first(count)) {
    sqlite3_mutex_leave(sqlite3_mutex_alloc(id));
  }
}

// All or none, since SQLite does not say in which order it takes them.
void before_fork() {
  turn_mutex.lock();
  for (std::size_t held = 0; sqlite_state != nullptr && held < library_mutexes.size();) {
    if (sqlite3_mutex_try(sqlite3_mutex_alloc(library_mutexes[held])) == SQLITE_OK) {
      ++held;
    } else {
      leave_library_mutexes(std::exchange(held, 0));
      std::this_thread::yield();
    }
  }
}

void after_fork() {
  if (sqlite_state != nullptr) leave_library_mutexes(library_mutexes.size());
  turn_mutex.unlock();
}

void after_fork_in_child() {
  if (sqlite_state != nullptr) sqlite_state->descriptors.close_all();
  after_fork();
}

[[maybe_unused]] const int watches_forks =
    pthread_atfork(before_fork, after_fork, after_fork_in_child);

}  // namespace

SqliteTurn::SqliteTurn() : lock_(turn_mutex) {
  if (sqlite_state == nullptr) sqlite_state = new_sqlite_state();
}

SqliteTurn::~SqliteTurn() { sqlite_state->descriptors.close_those_that_nobody_locks(); }

const char* SqliteTurn::vfs_for(const char* path) const {
  const bool is_writable = ::faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT;
  return is_writable && sqlite_state->standard != nullptr ? sqlite_state->own.zName : nullptr;
}

}  // namespace marquet::iceberg
