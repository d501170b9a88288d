#include "read/fetch/kept_bytes.hpp"

#include <atomic>

#include "base/archive.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"

namespace marquet {

namespace {

/// A sighting without its bytes. Those never change, and so are an entry of their own.
struct LastSeen {
  std::string version;
  std::uint64_t size = 0;
  std::string table_mark;
};

void describe(auto& archive, LastSeen& seen) { archive(seen.version, seen.size, seen.table_mark); }

// The names of entries on disk, which are part of its format.
std::string name_of_range(const Object& object, ByteRange range) {
  return fmt::format("range {} {} {}", range.offset, range.length, object.key);
}
std::string name_of_tail(const std::string& key) { return "tail " + key; }
std::string name_of_sighting(const Source& source) { return "seen " + source.identity(); }

void keep_in_memory(const CacheTiers& tiers, const std::string& name, ByteSpan bytes) {
  constexpr std::size_t owner_bytes = 128;
  if (!tiers.memory->admits(bytes.size() + owner_bytes)) return;
  failure_of(
      [&] { tiers.memory->keep({name}, Buffer::copy_of(bytes), bytes.size() + owner_bytes); });
}

std::optional<Sighting> recall_from(
    const Source& source, const std::function<std::optional<Buffer>(const std::string&)>& find) {
  const std::optional<Buffer> saved = find(name_of_sighting(source));
  if (!saved) return std::nullopt;
  LastSeen seen;
  Loader(saved->span(), "a cache's entry")(seen);
  std::optional<Buffer> tail = find(name_of_tail(key_of(source, seen.version, seen.size)));
  if (!tail) return std::nullopt;
  return Sighting{{std::move(*tail), seen.size, std::move(seen.version)},
                  std::move(seen.table_mark)};
}

}  // namespace

std::string key_of(const Source& source, const std::string& version, std::uint64_t size) {
  static std::atomic<std::uint64_t> handles = 0;
  const std::string identity = source.identity();
  if (identity.empty() || version.empty()) return fmt::format("handle {}", ++handles);
  return fmt::format("{}:{}{}:{}{}", identity.size(), identity, version.size(), version, size);
}

bool is_worth_remembering(const Source& source) {
  const std::string identity = source.identity();
  return !identity.empty() && !identity.starts_with("file:");
}

DiskCache* disk_of(const Object& object) {
  return object.tiers && object.has_lasting_key ? object.tiers->disk.get() : nullptr;
}

std::optional<Buffer> find_on_disk(const Object& object, ByteRange range) {
  DiskCache& disk = *disk_of(object);
  std::optional<Buffer> bytes = disk.find(name_of_range(object, range));
  return bytes ? bytes : disk.find(name_of_range(object, {0, object.size}), range);
}

void keep_on_disk(const Object& object, ByteRange range, ByteSpan bytes) {
  disk_of(object)->put(name_of_range(object, range), bytes);
}

void forget_on_disk(const Object& object, ByteRange range) {
  if (object.tiers) object.tiers->memory->erase<Buffer>({name_of_tail(object.key)});
  DiskCache* disk = disk_of(object);
  if (disk == nullptr) return;
  disk->erase(name_of_range(object, range));
  disk->erase(name_of_tail(object.key));
}

Buffer tail_of(const Object& object) {
  if (!object.tiers || !object.tail.empty()) return object.tail;
  const auto kept = object.tiers->memory->find<Buffer>({name_of_tail(object.key)});
  return kept ? *kept : Buffer();
}

void keep_tail(const Object& object) {
  const std::string name = name_of_tail(object.key);
  const auto kept = object.tiers->memory->peek<Buffer>({name});
  if (!kept || kept->size() < object.tail.size())
    keep_in_memory(*object.tiers, name, object.tail.span());
}

std::optional<Sighting> recall(const CacheTiers& tiers, const Source& source) {
  std::optional<Sighting> known = recall_from(source, [&](const std::string& name) {
    const auto kept = tiers.memory->find<Buffer>({name});
    return kept ? std::optional(*kept) : std::nullopt;
  });
  if (known || !tiers.disk) return known;
  return recall_from(source, [&](const std::string& name) { return tiers.disk->find(name); });
}

void remember(const Object& object, const std::string& table_mark) {
  BufferBuilder seen;
  Saver{seen}(LastSeen{object.version, object.size, table_mark});
  const std::string name = name_of_sighting(*object.source);
  keep_in_memory(*object.tiers, name, seen.span());
  keep_tail(object);
  DiskCache* disk = disk_of(object);
  if (disk == nullptr) return;
  disk->put(name_of_tail(object.key), object.tail.span());
  disk->put(name, seen.span());
}

void read_unchanging(const std::shared_ptr<Source>& source, const std::string& table_mark,
                     const std::shared_ptr<const CacheTiers>& tiers, const Call& call,
                     const Callback<Buffer>& done) {
  if (!tiers || !tiers->disk || !is_worth_remembering(*source))
    return read_object(source, call, done);
  then(call, failing(done), [=, disk = tiers->disk] {
    const std::string name = "whole " + key_of(*source, table_mark, 0);
    if (std::optional<Buffer> kept = disk->find(name)) return done(std::move(*kept));
    read_object(source, call, then<Buffer>(call, failing(done), [=](const Buffer& bytes) {
                  disk->put(name, bytes.span());
                  done(bytes);
                }));
  })({});
}

}  // namespace marquet
