#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/process.hpp"
#include "marquet/buffer.hpp"
#include "marquet/byte_range.hpp"
#include "storage/posix.hpp"

namespace marquet {

// The cache's tier on disk: one file for each user, which any number of processes share.
//
//   header | buckets of slots | a ring of entries
//
// A new entry goes at the ring's head, over the oldest, and a slot says where it is. One that is
// read when it is nearly the oldest is written anew. So the file never outgrows the budget in its
// header, and nothing has to be cleaned up after a crash. Nothing in it is trusted: an entry is cut
// into frames, whose checksums are seeded by its name, length and place. Whatever is torn,
// overwritten or damaged fails those, and is a miss. docs/serving.md gives the layout.

/// Bytes by name. Once it is made, no method fails. They block, and are safe from any thread.
class DiskCache {
 public:
  /// Makes the folder and the file if need be. With no `budget`, the file keeps the one that it
  /// has.
  DiskCache(const std::string& folder, std::optional<std::uint64_t> budget);

  /// The entry, or `part` of it.
  std::optional<Buffer> find(std::string_view name, std::optional<ByteRange> part = std::nullopt);
  /// Nothing larger than a quarter of the budget is kept.
  void put(std::string_view name, ByteSpan bytes);
  void erase(std::string_view name);
  void clear();

  std::uint64_t hits() const noexcept { return hits_; }
  std::uint64_t file_bytes() const;

 private:
  struct Handle;
  struct Header;
  struct Name;
  struct Slot;

  std::shared_ptr<const Handle> open() const;
  /// The file that now has the cache's name, which may have been removed or replaced.
  std::shared_ptr<const Handle> current();
  Header start_anew(const Handle& file, std::uint64_t budget) const;
  void write(const Name& name, ByteSpan bytes);

  const std::string folder_;
  const std::string path_;
  const std::optional<std::uint64_t> budget_;
  std::atomic<std::uint64_t> last_budget_;  // That of the last sound header.
  ForkSafe<std::shared_ptr<const Handle>> file_;
  PerProcess<std::mutex> head_mutex_;
  std::atomic<std::uint64_t> hits_ = 0;
};

}  // namespace marquet
