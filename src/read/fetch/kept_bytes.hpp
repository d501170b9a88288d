#pragma once

#include <optional>
#include <string>

#include "cache/tiers.hpp"
#include "marquet/row_group_reader.hpp"

namespace marquet {

// What a `Cache` keeps of objects as their stores have them. The disk has each range that was
// asked of `fetch`, by the object's key, and so has pages, indexes and runs alike. Both tiers have
// a file's tail, and the version that it was last seen at. Local files never go to the disk, which
// would only copy them. What looks at the disk blocks, and so belongs on the executor.

/// Whether what is known of it may serve other handles and processes.
bool is_worth_remembering(const Source& source);

/// Null unless its ranges go to a disk.
DiskCache* disk_of(const Object& object);
/// From an entry of that range, or of the whole object.
std::optional<Buffer> find_on_disk(const Object& object, ByteRange range);
void keep_on_disk(const Object& object, ByteRange range, ByteSpan bytes);
/// For bytes that may have been damaged on their way from the store.
void forget_on_disk(const Object& object, ByteRange range);

/// Its own, or the one that its cache has. Empty if that has been pushed out.
Buffer tail_of(const Object& object);
/// Copies the object's own tail to its cache's memory.
void keep_tail(const Object& object);

/// The last time that a file was opened.
struct Sighting {
  Tail tail;
  std::string table_mark;  ///< As in `OpenOptions`.
};

std::optional<Sighting> recall(const CacheTiers& tiers, const Source& source);
/// Call it while the object has its tail.
void remember(const Object& object, const std::string& table_mark);

/// Reads a whole file that never changes, such as a manifest, unless the disk has it. `table_mark`
/// is as in `OpenOptions`, and `tiers` may be null.
void read_unchanging(const std::shared_ptr<Source>& source, const std::string& table_mark,
                     const std::shared_ptr<const CacheTiers>& tiers, const Call& call,
                     const Callback<Buffer>& done);

/// The `Object::key` of a version.
std::string key_of(const Source& source, const std::string& version, std::uint64_t size);

}  // namespace marquet
