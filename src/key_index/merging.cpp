#include "key_index/merging.hpp"

#include <algorithm>
#include <queue>
#include <set>

#include "key_index/pieces.hpp"
#include "marquet/loop.hpp"

namespace marquet::key_index {
namespace {

/// Reads a section of a run from its start on, in large requests.
class SectionReader {
 public:
  SectionReader(const MergeInput& input, ByteRange section, std::uint64_t at_once)
      : input_(input), section_(section), at_once_(at_once) {}

  /// Valid until the next call.
  ByteSpan read(ByteRange range) {
    if (!section_.contains(range)) fail(ErrorKind::corrupt, "a list of rows is cut short");
    if (!ByteRange{offset_, held_.size()}.contains(range)) {
      offset_ = range.offset;
      held_ = input_.read({{offset_, std::clamp(at_once_, range.length, section_.end() - offset_)}})
                  .front();
    }
    return held_.span().subspan(range.offset - offset_, range.length);
  }

 private:
  const MergeInput& input_;
  ByteRange section_;
  std::uint64_t at_once_;
  std::uint64_t offset_ = 0;
  Buffer held_;
};

/// Gives the rows of a run, hash by hash.
class RowCursor {
 public:
  RowCursor(const MergeInput& input, std::uint64_t at_once)
      : run_(input.run),
        blocks_(input, run_.blocks, at_once),
        lists_(input, run_.lists, at_once),
        next_block_(run_.blocks.offset) {}

  std::uint64_t hash = 0;
  std::vector<RowRange> rows;  ///< Some of those of `hash`.

  /// False at the end.
  bool next() {
    rows.clear();
    if (list_.length == 0) {
      if (entries_.size() - next_entry_ < 2) blaming(run_, [&] { read_blocks(); });
      if (next_entry_ == entries_.size()) return false;
      const Entry entry = entries_[next_entry_++];
      hash = entry.hash;
      if (const auto row = static_cast<std::int64_t>(entry.value); row < run_.rows) {
        rows.push_back({row, row + 1});
        return true;
      }
      blaming(run_, [&] {
        list_ = list_of(run_, entry,
                        next_entry_ < entries_.size() ? &entries_[next_entry_++] : nullptr);
      });
    }
    blaming(run_, [&] { read_part(); });
    return true;
  }

 private:
  void read_blocks() {
    InterruptScope::poll();
    entries_.erase(entries_.begin(),
                   entries_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_entry_, 0)));
    for (; entries_.size() < 2 && next_block_ < run_.blocks.end(); next_block_ += block_bytes) {
      read_entries(run_, blocks_.read({next_block_, block_bytes}), next_block_, std::nullopt,
                   entries_);
    }
    if (!std::ranges::is_sorted(entries_, {}, &Entry::hash))
      fail(ErrorKind::corrupt, "its entries are out of order");
  }

  void read_part() {
    const ByteRange piece{
        list_.offset + part_prefix_bytes,
        load<std::uint32_t>(lists_.read({list_.offset, part_prefix_bytes}).data())};
    if (!list_.contains(piece)) fail(ErrorKind::corrupt, "a list of rows is cut short");
    read_list_part(run_, lists_.read(piece), piece.offset, rows);
    list_ = {piece.end(), list_.end() - piece.end()};
  }

  const RunEntry& run_;
  SectionReader blocks_;
  SectionReader lists_;
  std::uint64_t next_block_;
  std::vector<Entry> entries_;
  std::size_t next_entry_ = 0;
  ByteRange list_;  // What is left of the one under way.
};

std::uint64_t bytes_at_once(std::uint64_t memory_bytes, std::size_t inputs) {
  return std::clamp<std::uint64_t>(memory_bytes / 8 / inputs, 16 * block_bytes,
                                   std::uint64_t{8} << 20);
}

/// Gives each file of a run with its maps, reading those of several shelves at once.
void for_each_file(
    const MergeInput& input, std::uint64_t at_once,
    const std::function<void(std::size_t, std::span<const std::string_view>)>& visit) {
  const Contents& contents = *input.contents;
  std::span<const Shelf> shelves = contents.shelves;
  for (std::size_t file = 0; !shelves.empty();) {
    std::vector<ByteRange> ranges;
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < shelves.size() && bytes < at_once; ++count) {
      for (std::size_t leaf = 0; leaf < shelves[count].piece_bytes.size(); ++leaf) {
        bytes += ranges.emplace_back(contents.piece_of(leaf, shelves[count].end - 1)).length;
      }
    }
    std::vector<Buffer> pieces;
    blaming(input.run, [&] { pieces = input.read(std::move(ranges)); });

    auto piece = pieces.begin();
    for (const Shelf& shelf : shelves.first(count)) {
      std::vector<std::vector<std::string_view>> by_leaf(shelf.piece_bytes.size());
      blaming(input.run, [&] {
        for (std::size_t leaf = 0; leaf < by_leaf.size(); ++leaf)
          by_leaf[leaf] = contents.split_piece(leaf, file, piece++->span());
      });
      for (std::size_t place = 0; file < shelf.end; ++file, ++place) {
        std::vector<std::string_view> maps(
            contents.outline(contents.files[file].kind).columns().size());
        for (std::size_t leaf = 0; leaf < maps.size(); ++leaf) maps[leaf] = by_leaf[leaf][place];
        visit(file, maps);
      }
    }
    shelves = shelves.subspan(count);
  }
}

bool is_marked(const std::vector<bool>& marks, std::size_t at) {
  return at < marks.size() && marks[at];
}

/// Two updates at once may each have indexed a file.
class KeptFiles {
 public:
  /// False if it has the same file already, indexed in the same way.
  bool add(const IndexedFile& file, const FileKind& kind) {
    for (auto [twin, end] = kept_.equal_range(file.id.name); twin != end; ++twin) {
      if (*twin->second.first == file.id && twin->second.second->keys == kind.keys) return false;
    }
    kept_.emplace(file.id.name, std::pair(&file.id, &kind));
    return true;
  }

 private:
  std::unordered_multimap<std::string_view, std::pair<const FileId*, const FileKind*>> kept_;
};

/// Rows of an input that stay together, and what their numbers gain. Nothing if they are left out.
struct Stretch {
  std::int64_t end = 0;
  std::optional<std::int64_t> shift;
};

std::vector<Stretch> copy_files(const MergeInput& input, std::uint64_t at_once, KeptFiles& kept,
                                RunWriter& out) {
  const Contents& contents = *input.contents;
  std::vector<Stretch> stretches;
  for_each_file(input, at_once, [&](std::size_t number, std::span<const std::string_view> maps) {
    const IndexedFile& file = contents.files[number];
    Stretch stretch{contents.rows_of(number).end};
    if (!is_marked(input.dead_files, number) && kept.add(file, contents.kinds[file.kind])) {
      stretch.shift = out.add_file(file.id, contents.kinds[file.kind], file.group_rows, maps) -
                      contents.rows_of(number).begin;
    }
    if (!stretches.empty() && stretches.back().shift == stretch.shift) stretches.pop_back();
    stretches.push_back(stretch);
  });
  return stretches;
}

void copy_rows(const RowCursor& cursor, std::span<const Stretch> stretches, RunWriter& out) {
  for (RowRange rows : cursor.rows) {
    for (auto stretch = std::ranges::upper_bound(stretches, rows.begin, {}, &Stretch::end);
         rows.size() > 0; ++stretch) {
      const std::int64_t end = std::min(rows.end, stretch->end);
      if (stretch->shift && end > rows.begin)
        out.add_rows(cursor.hash, {rows.begin + *stretch->shift, end + *stretch->shift});
      rows.begin = end;
    }
  }
}

}  // namespace

void blaming(const RunEntry& run, const std::function<void()>& work) try {
  work();
} catch (const Error& error) {
  const ErrorKind kind = error.kind();
  if (kind != ErrorKind::corrupt && kind != ErrorKind::not_found && kind != ErrorKind::changed)
    throw;
  throw BadRun(error.within("run " + run.name()), run.id);
}

void merge(std::span<const MergeInput> inputs, std::uint64_t memory_bytes, RunWriter& out) {
  std::vector<std::vector<Stretch>> stretches;
  KeptFiles kept;
  std::set<std::string_view> noted;
  for (const MergeInput& input : inputs) {
    stretches.push_back(copy_files(input, bytes_at_once(memory_bytes, 1), kept, out));
    const std::vector<Note>& notes = input.contents->notes;
    for (std::size_t at = 0; at < notes.size(); ++at) {
      if (!is_marked(input.dead_notes, at) && noted.insert(notes[at].name).second)
        out.add_note(notes[at]);
    }
  }

  std::vector<RowCursor> cursors;
  using Head = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  for (const MergeInput& input : inputs) {
    RowCursor& cursor = cursors.emplace_back(input, bytes_at_once(memory_bytes, inputs.size()));
    if (cursor.next()) heads.emplace(cursor.hash, cursors.size() - 1);
  }
  while (!heads.empty()) {
    const std::size_t at = heads.top().second;
    heads.pop();
    RowCursor& cursor = cursors[at];
    bool has_more = true;
    do {
      copy_rows(cursor, stretches[at], out);
    } while ((has_more = cursor.next()) && (heads.empty() || Head(cursor.hash, at) < heads.top()));
    if (has_more) heads.emplace(cursor.hash, at);
  }
}

void verify(const MergeInput& input, std::uint64_t memory_bytes) {
  const std::uint64_t at_once = bytes_at_once(memory_bytes, 1);
  for_each_file(input, at_once, [](std::size_t, std::span<const std::string_view>) {});
  for (RowCursor cursor(input, at_once); cursor.next();) {
  }
}

}  // namespace marquet::key_index
