#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "key_index/contents.hpp"
#include "marquet/storage.hpp"
#include "storage/temporary_file.hpp"

namespace marquet::key_index {

/// Bytes that are appended and read back. The first few megabytes stay in memory.
class Spool {
 public:
  std::uint64_t size() const noexcept { return (file_ ? file_->size() : 0) + recent_.size(); }
  void append(ByteSpan bytes);
  Buffer read(ByteRange range);

 private:
  void flush();

  BufferBuilder recent_;
  std::optional<TemporaryFile> file_;
};

/// Writes one run: first its files and notes, then the rows of each hash, in the order of the
/// hashes. It holds the list of files, and little else. One thread at a time.
class RunWriter {
 public:
  /// `sink` is for the name that a `RunEntry` of this id has.
  RunWriter(std::uint64_t id, std::unique_ptr<Sink> sink);

  /// `maps` has one for each leaf. Returns the number of the file's first row.
  std::int64_t add_file(FileId id, const FileKind& kind, std::vector<std::int64_t> group_rows,
                        std::span<const std::string_view> maps);
  void add_note(Note note) { contents_.notes.push_back(std::move(note)); }

  void add_rows(std::uint64_t hash, RowRange rows) {
    if (hash != hash_) end_hash(hash);
    hash_rows_ += rows.size();
    if (!ranges_.empty() && ranges_.back().end == rows.begin) {
      ranges_.back().end = rows.end;
      return;
    }
    if (ranges_.size() == ranges_a_part) write_list_part();
    ranges_.push_back(rows);
  }

  /// Likewise for entries whose values are rows.
  void add_rows(std::span<const Entry> entries);

  /// Publishes it.
  RunEntry finish();

 private:
  static constexpr std::size_t ranges_a_part = 16384;

  void end_shelf();
  void end_hash(std::uint64_t next);
  void write_list_part();
  void choose_shape();
  void write_blocks();
  void write_maps();
  void write_piece(ByteSpan body);
  std::uint64_t position() const { return sink_->tell() + unsent_.size(); }

  template <typename Visit>
  void place_entries(const Visit& visit);

  RunEntry run_;
  const std::unique_ptr<Sink> sink_;
  BufferBuilder unsent_;

  SavedContents contents_;
  std::map<std::string, std::size_t> kinds_;
  std::vector<BufferBuilder> shelf_;  // The pieces of the shelf that is being filled.
  std::uint64_t shelf_bytes_ = 0;
  Spool maps_;  // The pieces of the other shelves, without their checksums.

  std::uint64_t hash_ = 0;
  std::int64_t hash_rows_ = 0;
  std::vector<RowRange> ranges_;  // Of `hash_`, and not yet in its list.
  std::uint64_t list_start_ = 0;  // Where that list starts, if it has begun.
  Spool entries_;                 // The shape of the blocks is known only after the last.
};

}  // namespace marquet::key_index
