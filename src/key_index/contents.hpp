#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/outline.hpp"
#include "key_index/root.hpp"

namespace marquet::key_index {

// What a run says of its files, besides where their keys and pages are. Its rows are numbered
// through its files in order, deleted ones included.

/// One version of a file. It is covered only where all of this matches.
struct FileId {
  std::string name;  ///< Below the folder, or as its table spells it.
  std::uint64_t bytes = 0;
  std::string version;  ///< In a table, the id of the snapshot that added it.

  /// Of a local file, when its inode last changed, in nanoseconds. Its version misses a copy that
  /// keeps the size and the time, which matters once a version is remembered for months.
  std::int64_t changed = 0;

  bool operator==(const FileId&) const = default;
};

/// What was done for a key in some files.
struct HashedKey {
  KeyType as;
  std::optional<std::size_t> leaf;  ///< Nothing if they have no such column.

  bool operator==(const HashedKey&) const = default;
};

/// What files have in common.
struct FileKind {
  Outline outline;  ///< Of the first of them.
  std::vector<HashedKey> keys;

  /// A digest of the outline. It leaves out the number of rows that pandas puts in every footer.
  std::string likeness;

  static FileKind of(const Metadata& file);

  /// Null if the key was not the index's at the time.
  const HashedKey* find(std::uint64_t seed) const;
};

struct IndexedFile {
  FileId id;
  std::size_t kind = 0;
  std::vector<std::int64_t> group_rows;
};

/// Some files in a row, whose page maps share a piece for each leaf. The section of maps has all
/// the pieces of the first leaf, then those of the second, and so on.
struct Shelf {
  std::size_t end = 0;  ///< One past its last file.
  std::vector<std::uint64_t> piece_bytes;
};

/// What is worth knowing of another immutable object, such as a table's manifest.
struct Note {
  std::string name;
  std::string body;
};

struct SavedContents {
  std::vector<FileKind> kinds;
  std::vector<IndexedFile> files;
  std::vector<Shelf> shelves;
  std::vector<Note> notes;
};

/// Beyond this, uncompressed, a run's contents are refused.
inline constexpr std::uint64_t largest_contents = std::uint64_t{1} << 30;

/// Without its checksum.
Buffer save_contents(const SavedContents& contents);

/// Equal only for kinds that one can stand for.
std::string name_of_kind(const FileKind& kind);

/// A run's contents, checked and made ready for searching. Immutable.
class Contents : public SavedContents {
 public:
  /// From the bytes of `RunEntry::contents`. Throws for damage.
  Contents(const RunEntry& run, ByteSpan piece, const Limits& limits,
           std::optional<TimeUnit> int96_unit);
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  /// The numbers of the files with this id. There may be several, indexed by different keys.
  std::vector<std::size_t> find(const FileId& id) const;

  const Metadata& outline(std::size_t kind) const { return outlines_[kind]; }

  RowRange rows_of(std::size_t file) const { return {first_rows_[file], first_rows_[file + 1]}; }
  std::size_t file_of_row(std::int64_t row) const;

  /// The maps of one leaf: of every file, or in the piece that has those of `file`.
  ByteRange maps_of(std::size_t leaf) const;
  ByteRange piece_of(std::size_t leaf, std::size_t file) const;

  /// The maps in that piece, from those of the shelf's first file on. They point into `piece`.
  /// Throws for damage.
  std::vector<std::string_view> split_piece(std::size_t leaf, std::size_t file,
                                            ByteSpan piece) const;
  std::size_t place_on_shelf(std::size_t file) const;

 private:
  void place_pieces(ByteRange maps);
  std::size_t shelf_of(std::size_t file) const;

  std::uint64_t run_;
  std::vector<Metadata> outlines_;
  std::vector<std::int64_t> first_rows_;
  std::unordered_multimap<std::string_view, std::size_t> by_name_;
  std::vector<ByteRange> leaf_maps_;
  std::vector<std::vector<std::uint64_t>>
      piece_offsets_;  // By shelf and leaf, within the leaf's maps.
};

}  // namespace marquet::key_index
