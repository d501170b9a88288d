#include "key_index/contents.hpp"

#include <algorithm>

#include "compression/codec.hpp"
#include "format/keys/footer_keys.hpp"
#include "key_index/saved.hpp"

namespace marquet::key_index {

void describe(auto& archive, HashedKey& key) { archive(key.as, key.leaf); }
void describe(auto& archive, FileKind& kind) {
  archive(kind.outline.thrift, kind.outline.marks, kind.outline.has_rows, kind.keys, kind.likeness);
}
void describe(auto& archive, IndexedFile& file) { archive(file.id, file.kind, file.group_rows); }
void describe(auto& archive, Shelf& shelf) { archive(shelf.end, shelf.piece_bytes); }
void describe(auto& archive, Note& note) { archive(note.name, note.body); }

namespace {

void require_of_contents(bool condition) {
  if (!condition) fail(ErrorKind::corrupt, "its list of files is damaged");
}

SavedContents load_contents(ByteSpan body) {
  require_of_contents(body.size() >= sizeof(std::uint64_t));
  const auto size = load<std::uint64_t>(body.data());
  require_of_contents(size <= largest_contents);
  const Buffer bytes = decompress(Codec::zstd, body.subspan(sizeof size), size);
  SavedContents saved;
  Loader load_from(bytes.span(), "its list of files");
  load_from(saved.kinds, saved.files, saved.shelves, saved.notes);
  return saved;
}

}  // namespace

const HashedKey* FileKind::find(std::uint64_t seed) const {
  const auto found =
      std::ranges::find(keys, seed, [](const HashedKey& key) { return key.as.seed; });
  return found == keys.end() ? nullptr : &*found;
}

Buffer save_contents(const SavedContents& contents) {
  BufferBuilder plain;
  Saver{plain}(contents.kinds, contents.files, contents.shelves, contents.notes);
  if (plain.size() > largest_contents) {
    fail(ErrorKind::limit_exceeded, "the names and schemas of {} files take over {} bytes",
         contents.files.size(), largest_contents);
  }
  BufferBuilder body;
  body.append_value(std::uint64_t{plain.size()});
  compress(Codec::zstd, 3, plain.span(), body);
  return body.finish();
}

FileKind FileKind::of(const Metadata& file) {
  const std::string whole =
      bare_outline_of(file) +
      std::string(Schema{file.schema().fields, without_row_count(file.schema())}.save().text());
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(whole.data(), whole.size()));
  return {.outline = outline_of(file), .likeness = std::string(as_text(digest.digest))};
}

std::string name_of_kind(const FileKind& kind) {
  BufferBuilder bytes;
  Saver{bytes}(kind.likeness, kind.outline.marks, kind.outline.has_rows, kind.keys);
  return std::string(as_text(bytes.span()));
}

Contents::Contents(const RunEntry& run, ByteSpan piece, const Limits& limits,
                   std::optional<TimeUnit> int96_unit)
    : SavedContents(load_contents(unsealed(piece, run.id, run.contents.offset))), run_(run.id) {
  for (const FileKind& kind : kinds) {
    const Metadata& outline =
        outlines_.emplace_back(parse_outline(kind.outline, limits, int96_unit));
    for (const HashedKey& key : kind.keys)
      require_of_contents(!key.leaf || *key.leaf < outline.columns().size());
  }
  place_pieces(run.maps);

  by_name_.reserve(files.size());
  std::int64_t rows = 0;
  for (const IndexedFile& file : files) {
    const std::size_t number = first_rows_.size();
    require_of_contents(file.kind < kinds.size() && file.id.bytes <= largest_value &&
                        outlines_[file.kind].columns().size() <=
                            shelves[shelf_of(number)].piece_bytes.size());
    by_name_.emplace(file.id.name, number);
    first_rows_.push_back(rows);
    for (const std::int64_t more : file.group_rows) {
      require_of_contents(more >= 0 && more <= run.rows - rows);
      rows += more;
    }
  }
  require_of_contents(rows == run.rows);
  first_rows_.push_back(rows);
}

void Contents::place_pieces(ByteRange maps) {
  std::size_t end = 0;
  std::uint64_t total = 0;
  for (const Shelf& shelf : shelves) {
    require_of_contents(shelf.end > std::exchange(end, shelf.end));
    leaf_maps_.resize(std::max(leaf_maps_.size(), shelf.piece_bytes.size()));
    std::vector<std::uint64_t>& offsets = piece_offsets_.emplace_back();
    for (const std::uint64_t bytes : shelf.piece_bytes) {
      require_of_contents(bytes <= maps.length - total);
      total += bytes;
      std::uint64_t& length = leaf_maps_[offsets.size()].length;
      offsets.push_back(std::exchange(length, length + bytes));
    }
  }
  require_of_contents(end == files.size());
  for (ByteRange& leaf : leaf_maps_)
    leaf.offset = std::exchange(maps.offset, maps.offset + leaf.length);
}

std::vector<std::size_t> Contents::find(const FileId& id) const {
  std::vector<std::size_t> found;
  for (auto [at, end] = by_name_.equal_range(id.name); at != end; ++at) {
    if (files[at->second].id == id) found.push_back(at->second);
  }
  return found;
}

std::size_t Contents::file_of_row(std::int64_t row) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(first_rows_, row) -
                                  first_rows_.begin()) -
         1;
}

std::size_t Contents::shelf_of(std::size_t file) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(shelves, file, {}, &Shelf::end) -
                                  shelves.begin());
}

std::size_t Contents::place_on_shelf(std::size_t file) const {
  const std::size_t shelf = shelf_of(file);
  return file - (shelf == 0 ? 0 : shelves[shelf - 1].end);
}

ByteRange Contents::maps_of(std::size_t leaf) const { return leaf_maps_[leaf]; }

ByteRange Contents::piece_of(std::size_t leaf, std::size_t file) const {
  const std::size_t shelf = shelf_of(file);
  return {leaf_maps_[leaf].offset + piece_offsets_[shelf][leaf], shelves[shelf].piece_bytes[leaf]};
}

std::vector<std::string_view> Contents::split_piece(std::size_t leaf, std::size_t file,
                                                    ByteSpan piece) const {
  Loader load_from(unsealed(piece, run_, piece_of(leaf, file).offset), "a page map");
  std::vector<std::string_view> maps(place_on_shelf(shelves[shelf_of(file)].end - 1) + 1);
  for (std::string_view& map : maps) load_from(map);
  return maps;
}

}  // namespace marquet::key_index
