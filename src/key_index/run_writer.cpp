#include "key_index/run_writer.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/archive.hpp"
#include "key_index/pieces.hpp"
#include "marquet/loop.hpp"

namespace marquet::key_index {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{2} << 20;

/// With more rows, a hash gets a list, which costs a lookup a round.
constexpr std::int64_t most_rows_in_blocks = 128;
constexpr std::uint64_t widest_window = 16;
constexpr std::uint64_t first_entries_a_block = entries_a_block * 97 / 100;

constexpr std::uint64_t usual_piece_bytes = 4096;
constexpr std::uint64_t most_shelf_bytes = std::uint64_t{4} << 20;

ByteSpan bytes_of_object(const auto& object) {
  return {reinterpret_cast<const std::uint8_t*>(&object), sizeof object};
}

}  // namespace

void Spool::append(ByteSpan bytes) {
  recent_.append(bytes);
  if (recent_.size() >= buffer_bytes) flush();
}

void Spool::flush() {
  if (!file_) file_.emplace();
  file_->append(recent_.span());
  recent_.clear();
}

Buffer Spool::read(ByteRange range) {
  if (!file_) return Buffer::copy_of(recent_.span().subspan(range.offset, range.length));
  if (!recent_.empty()) flush();
  return file_->read(range.offset, range.length);
}

RunWriter::RunWriter(std::uint64_t id, std::unique_ptr<Sink> sink)
    : run_{.id = id}, sink_(std::move(sink)) {
  unsent_.append("MQKR");
  unsent_.append_value(format_version);
}

void RunWriter::write_piece(ByteSpan body) {
  const std::uint64_t checksum = checksum_of(body, run_.id, position());
  unsent_.append(body);
  unsent_.append_value(checksum);
  if (unsent_.size() >= buffer_bytes) sink_->write(unsent_.finish());
}

std::int64_t RunWriter::add_file(FileId id, const FileKind& kind,
                                 std::vector<std::int64_t> group_rows,
                                 std::span<const std::string_view> maps) {
  const auto [known, is_new] = kinds_.try_emplace(name_of_kind(kind), kinds_.size());
  if (is_new) contents_.kinds.push_back(kind);
  for (const HashedKey& key : kind.keys) {
    const bool is_hashed = key.as.type.id != TypeId::null;
    if (is_hashed && std::ranges::count(run_.types, key.as) == 0) run_.types.push_back(key.as);
  }

  const std::size_t before =
      contents_.files.size() - (contents_.shelves.empty() ? 0 : contents_.shelves.back().end);
  // An empty map is one byte of 0.
  while (shelf_.size() < maps.size()) shelf_.emplace_back().append_repeated(0, before);
  for (std::size_t leaf = 0; leaf < shelf_.size(); ++leaf) {
    const std::string_view map = leaf < maps.size() ? maps[leaf] : "";
    Saver{shelf_[leaf]}(map);
    shelf_bytes_ += map.size() + 1;
  }

  const std::int64_t first_row = run_.rows;
  for (const std::int64_t rows : group_rows) {
    if (std::cmp_greater(rows, largest_value / 2 - static_cast<std::uint64_t>(run_.rows))) {
      fail(ErrorKind::limit_exceeded, "{}: a key index holds at most {} rows", quote(id.name),
           largest_value / 2);
    }
    run_.rows += rows;
  }
  contents_.files.push_back({std::move(id), known->second, std::move(group_rows)});
  if (shelf_bytes_ >= std::min(usual_piece_bytes * shelf_.size(), most_shelf_bytes)) end_shelf();
  return first_row;
}

void RunWriter::end_shelf() {
  if (contents_.files.size() == (contents_.shelves.empty() ? 0 : contents_.shelves.back().end))
    return;
  Shelf& shelf = contents_.shelves.emplace_back(contents_.files.size());
  for (const BufferBuilder& piece : std::exchange(shelf_, {})) {
    shelf.piece_bytes.push_back(piece.size() + checksum_bytes);
    maps_.append(piece.span());
  }
  shelf_bytes_ = 0;
}

void RunWriter::add_rows(std::span<const Entry> entries) {
  const auto is_shared = [](const Entry& left, const Entry& right) {
    return left.hash == right.hash;
  };
  while (!entries.empty()) {
    const auto row = static_cast<std::int64_t>(entries.front().value);
    add_rows(entries.front().hash, {row, row + 1});
    entries = entries.subspan(1);
    if (entries.empty() || entries.front().hash == hash_) continue;
    // Hashes with one row each are entries as they stand. The last may have more rows to come.
    const auto lone = static_cast<std::size_t>(
        std::adjacent_find(entries.begin(), entries.end(), is_shared) - entries.begin());
    const std::span<const Entry> ready = entries.first(std::min(lone, entries.size() - 1));
    end_hash(0);
    entries_.append({reinterpret_cast<const std::uint8_t*>(ready.data()), ready.size_bytes()});
    entries = entries.subspan(ready.size());
  }
}

void RunWriter::end_hash(std::uint64_t next) {
  const auto add_entry = [&](std::uint64_t value) {
    entries_.append(bytes_of_object(Entry{hash_, value}));
  };
  if (hash_rows_ > most_rows_in_blocks) {
    write_list_part();
    const auto rows = static_cast<std::uint64_t>(run_.rows);
    add_entry(rows + list_start_);
    add_entry(rows + position() - std::exchange(list_start_, 0));
  }
  for (const RowRange range : ranges_) {
    for (std::int64_t row = range.begin; row < range.end; ++row)
      add_entry(static_cast<std::uint64_t>(row));
  }
  ranges_.clear();
  hash_rows_ = 0;
  hash_ = next;
}

void RunWriter::write_list_part() {
  if (list_start_ == 0) list_start_ = position();
  BufferBuilder body;
  std::int64_t end = 0;
  for (const RowRange range : ranges_)
    Saver{body}(range.begin - std::exchange(end, range.end), range.size());
  ranges_.clear();
  unsent_.append_value(static_cast<std::uint32_t>(body.size() + checksum_bytes));
  write_piece(body.span());
}

/// Gives each entry with the block that it falls in under the run's shape.
template <typename Visit>
void RunWriter::place_entries(const Visit& visit) {
  std::uint64_t slot = 0;
  for (std::uint64_t offset = 0; offset < entries_.size(); offset += buffer_bytes) {
    InterruptScope::poll();
    const Buffer bytes = entries_.read({offset, std::min(buffer_bytes, entries_.size() - offset)});
    for (const Entry& entry : std::span(bytes.as<Entry>(), bytes.size() / sizeof(Entry))) {
      const std::uint64_t home = run_.shape.home_of(entry.hash);
      slot = std::max(slot, home * entries_a_block);
      visit(entry, home, slot++);
    }
  }
}

/// Keys that repeat fill blocks unevenly, and get more of them until the window is narrow enough.
void RunWriter::choose_shape() {
  BlockShape& shape = run_.shape;
  const std::uint64_t values = static_cast<std::uint64_t>(run_.rows) + position() + 1;
  shape.value_bits = std::max(shape.value_bits, static_cast<std::uint32_t>(std::bit_width(values)));
  shape.homes =
      std::max(entries_.size() / sizeof(Entry) / first_entries_a_block + 1, shape.least_homes());
  const std::uint64_t most_homes = 4 * shape.homes;
  for (;; shape.homes = std::max(shape.homes + shape.homes / 32 + 1, shape.least_homes())) {
    shape.window = 1;
    place_entries([&](const Entry&, std::uint64_t home, std::uint64_t slot) {
      shape.window = std::max(shape.window, slot / entries_a_block - home + 1);
    });
    if (shape.homes >= shape.least_homes() &&
        (shape.window <= widest_window || shape.homes >= most_homes))
      return;
  }
}

void RunWriter::write_blocks() {
  std::array<std::uint64_t, entries_a_block> block;
  block.fill(no_entry);
  std::uint64_t written = 0;
  const auto write_until = [&](std::uint64_t end) {
    for (; written < end; ++written) {
      write_piece(bytes_of_object(block));
      block.fill(no_entry);
    }
  };
  place_entries([&](const Entry& entry, std::uint64_t /*home*/, std::uint64_t slot) {
    write_until(slot / entries_a_block);
    block[slot % entries_a_block] = run_.shape.pack(entry.hash, entry.value);
  });
  write_until(std::max(written + 1, run_.shape.homes));
}

void RunWriter::write_maps() {
  std::vector<std::vector<ByteRange>> by_leaf;
  std::uint64_t offset = 0;
  for (const Shelf& shelf : contents_.shelves) {
    by_leaf.resize(std::max(by_leaf.size(), shelf.piece_bytes.size()));
    for (std::size_t leaf = 0; leaf < shelf.piece_bytes.size(); ++leaf) {
      offset = by_leaf[leaf].emplace_back(offset, shelf.piece_bytes[leaf] - checksum_bytes).end();
    }
  }
  for (const std::vector<ByteRange>& pieces : by_leaf) {
    for (const ByteRange piece : pieces) write_piece(maps_.read(piece).span());
  }
}

RunEntry RunWriter::finish() {
  end_shelf();
  end_hash(0);
  std::uint64_t start = run_header_bytes;
  const auto end_section = [&](ByteRange& section) {
    section = {start, position() - start};
    start = section.end();
  };
  end_section(run_.lists);
  choose_shape();
  write_blocks();
  end_section(run_.blocks);
  write_maps();
  end_section(run_.maps);
  write_piece(save_contents(contents_).span());
  end_section(run_.contents);
  sink_->write(unsent_.finish());
  sink_->commit();
  run_.version = sink_->version();
  return run_;
}

}  // namespace marquet::key_index
