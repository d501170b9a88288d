#include "scan/piece.hpp"

#include <algorithm>

#include "arrow/value_kinds.hpp"
#include "arrow/weight.hpp"

namespace marquet {
namespace {

constexpr std::uint64_t usual_piece_bytes = std::uint64_t{8} << 20;
constexpr std::uint64_t least_bytes_a_column = std::uint64_t{64} << 10;
constexpr std::uint64_t least_leeway = std::uint64_t{1} << 20;
constexpr std::uint64_t most_believed = std::uint64_t{1} << 40;
constexpr std::uint64_t least_piece_rows = 16;
constexpr std::uint64_t most_piece_rows = std::uint64_t{1} << 20;

// Handing a job to another thread is worth it from about this much decoding.
constexpr std::uint64_t least_job_bytes = std::uint64_t{256} << 10;

/// About the size of a leaf's byte arrays, where its pages do not show it.
struct MeanBytes {
  std::size_t in_dictionary = 0;
  std::size_t stated = 0;
};

/// A dictionary's entries say nothing of how often each is used, nor a page of suffixes how long
/// the prefixes are. The writer may have, but its mean says little of a handful of rows.
MeanBytes mean_bytes(const OpenGroup& group, const LeafPages& leaf, const RowSelection& rows) {
  constexpr std::int64_t handful = 16;
  MeanBytes mean{.in_dictionary = leaf.dictionary->mean_bytes()};
  if (leaf.column->physical_type == PhysicalType::byte_array && rows.rows_in_ranges() > handful) {
    mean.stated = group.plan.chunks[group.plan.position_of(leaf.leaf)].mean_value_bytes;
  }
  return mean;
}

std::uint64_t selected_bytes(const LeafPages& leaf, const DataPage& page, MeanBytes mean,
                             const RowSelection& rows) {
  if (page.rows.size() == 0) return 0;
  const double share =
      static_cast<double>(rows.rows_within(page.rows)) / static_cast<double>(page.rows.size());
  std::uint64_t bytes = leaf.decoded_bytes(page, mean.in_dictionary);
  const Encoding encoding = page.header().encoding;
  if (uses_dictionary(encoding) || encoding == Encoding::delta_byte_array)
    bytes = std::max(bytes, std::uint64_t{page.header().value_count} * mean.stated);
  return static_cast<std::uint64_t>(share * static_cast<double>(bytes));
}

/// The bytes that a row takes in the columns that come from no page.
std::uint64_t made_up_bytes(std::span<const FieldPlan> columns, const FileQuery& query) {
  std::uint64_t bytes = 0;
  for (const FieldPlan& column : columns) {
    bytes += made_up_bytes(column.children, query);
    const bool is_all_null =
        column.kind == FieldPlan::Kind::leaf && query.leaves[*column.leaf].type.id == TypeId::null;
    const bool is_made_up =
        !column.reads_file() || is_all_null || column.kind == FieldPlan::Kind::constant_member;
    if (!is_made_up || !column.children.empty()) continue;
    const std::string* text = column.type.dictionary ? nullptr : bytes_of(column.constant);
    bytes += std::max<std::uint64_t>(least_weight(column.type), sizeof(std::int32_t));
    bytes += text != nullptr ? text->size() : 0;
  }
  return bytes;
}

Piece make_piece(const std::shared_ptr<OpenGroup>& group, RowSelection rows,
                 const std::vector<LeafPages>& leaves) {
  Piece piece{group, std::move(rows)};
  piece.leaves.reserve(leaves.size());
  for (const LeafPages& leaf : leaves) {
    LeafPages& part = piece.leaves.emplace_back(leaf.leaf, leaf.column, leaf.dictionary);
    const MeanBytes mean = mean_bytes(*group, leaf, piece.rows);
    std::uint64_t bytes = 0;
    for (const auto& page : leaf.within(piece.rows.extent())) {
      if (!piece.rows.overlaps(page->rows)) continue;
      part.pages.push_back(page);
      bytes += selected_bytes(leaf, *page, mean, piece.rows);
    }
    part.expected_bytes = bytes;
    piece.bytes += bytes;
  }
  // It is wide, since rows that pass it are decoded twice.
  piece.leeway = std::max(
      {3 * std::min(piece.bytes, most_believed), group->query->memory_bytes / 16, least_leeway});
  return piece;
}

/// The decompressed size of the pages that hold all of `rows`, which their pieces share and keep.
std::uint64_t bytes_of_pages_over(const Piece& whole, RowRange rows) {
  std::uint64_t bytes = 0;
  for (const LeafPages& leaf : whole.leaves) {
    for (const auto& page : leaf.within({rows.begin, rows.begin + 1})) {
      if (page->rows.end >= rows.end) bytes += page->header().uncompressed_bytes;
    }
  }
  return bytes;
}

/// The rows at which pieces end, following the pages of the leaf that decodes to the most.
std::vector<std::int64_t> piece_ends(const Piece& whole, std::uint64_t target) {
  const LeafPages& leaf = *std::ranges::max_element(whole.leaves, {}, &LeafPages::expected_bytes);
  const MeanBytes mean = mean_bytes(*whole.group, leaf, whole.rows);
  const double others_a_row = static_cast<double>(whole.bytes - leaf.expected_bytes) /
                              static_cast<double>(whole.rows.rows_in_ranges());

  std::vector<std::int64_t> ends;
  std::uint64_t pending = 0;
  for (const auto& page : leaf.pages) {
    const auto rows = static_cast<double>(whole.rows.rows_within(page->rows));
    const std::uint64_t bytes = selected_bytes(leaf, *page, mean, whole.rows) +
                                static_cast<std::uint64_t>(rows * others_a_row);
    // Each piece of a page skips over those before it, so large pages have only a few between them.
    const std::uint64_t part =
        bytes > target ? std::max(target, bytes_of_pages_over(whole, page->rows) / 8) : target;
    const RowRange extent = whole.rows.extent();
    const std::int64_t begin = std::max(page->rows.begin, extent.begin);
    const std::int64_t size = std::min(page->rows.end, extent.end) - begin;
    const std::int64_t parts = std::min(static_cast<std::int64_t>(bytes / part), size);
    for (std::int64_t at = 1; at < parts; ++at) ends.push_back(begin + size * at / parts);
    pending += bytes;
    if (pending >= target) {
      ends.push_back(page->rows.end);
      pending = 0;
    }
  }
  return ends;
}

/// Appends the parts of `whole`. The ends follow one leaf and take the others to be even, so a part
/// that is still far too large is cut again, by the leaf that makes it so.
void cut_to_size(const Piece& whole, std::uint64_t target, std::int64_t most_rows,
                 std::vector<Piece>& pieces) {
  const RowSelection& rows = whole.rows;
  std::vector<std::int64_t> ends;
  if (whole.bytes > target) ends = piece_ends(whole, target);
  ends.push_back(rows.extent().end);
  std::int64_t begin = rows.extent().begin;
  for (const std::int64_t end : ends) {
    while (begin < end) {
      const std::span<const RowRange> ahead = rows.ranges_within({begin, end});
      if (ahead.empty()) break;
      begin = std::max(begin, ahead.front().begin);
      const std::int64_t stop = end - begin > most_rows * 3 / 2 ? begin + most_rows : end;
      RowSelection some = rows.slice({begin, stop});
      begin = stop;
      if (some.empty()) continue;
      Piece part = make_piece(whole.group, std::move(some), whole.leaves);
      if (part.bytes / 3 > target && part.bytes < whole.bytes) {
        cut_to_size(part, target, most_rows, pieces);
      } else {
        pieces.push_back(std::move(part));
      }
    }
  }
}

/// For a piece that has spent its leeway. What its pages say has proved worthless, so each part
/// is counted as half of all that it may take, and expects nothing of any one leaf.
std::vector<Piece> smaller_pieces(const Piece& whole) {
  constexpr std::int64_t parts = 4;
  const RowRange extent = whole.rows.extent();
  const std::int64_t step = (extent.size() + parts - 1) / parts;
  const std::uint64_t bytes =
      std::max({std::min(whole.bytes, most_believed),
                std::min(whole.group->query->memory_bytes / 16, usual_piece_bytes), least_leeway});
  std::vector<Piece> pieces;
  for (std::int64_t begin = extent.begin; begin < extent.end; begin += step) {
    RowSelection rows = whole.rows.slice({begin, begin + step});
    if (rows.empty()) continue;
    Piece& piece = pieces.emplace_back(make_piece(whole.group, std::move(rows), whole.leaves));
    for (LeafPages& leaf : piece.leaves) leaf.expected_bytes = 0;
    piece.bytes = bytes;
    piece.leeway = 2 * bytes;
  }
  return pieces;
}

/// Holds the piece's decoders to its leeway, which `shared` counts. One row is decoded whole.
void limit_decoders(Piece& piece, Leeway& shared) {
  shared.bytes = static_cast<std::int64_t>(piece.leeway);
  if (piece.rows.extent().size() == 1) return;
  for (LeafPages& leaf : piece.leaves) leaf.leeway = &shared;
}

/// Only a whole column that is not a dictionary looks its indices up after they are decoded.
void mark_encoded_leaves(Piece& piece) {
  for (LeafPages& leaf : piece.leaves) leaf.stays_encoded = true;
  if (piece.rows.mask() == nullptr) return;
  for (const FieldPlan& column : piece.group->query->columns) {
    if (column.kind != FieldPlan::Kind::leaf || column.type.dictionary) continue;
    std::ranges::lower_bound(piece.leaves, *column.leaf, {}, &LeafPages::leaf)->stays_encoded =
        false;
  }
}

/// The index of each job's first column, and then the number of columns.
std::vector<std::size_t> job_starts(const Piece& piece) {
  const std::vector<FieldPlan>& columns = piece.group->query->columns;
  const DecodeInput input = piece.input();
  std::vector<std::size_t> starts;
  std::vector<std::size_t> leaves;
  std::uint64_t pending = least_job_bytes;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (pending >= least_job_bytes) {
      starts.push_back(at);
      pending = 0;
    }
    leaves.clear();
    columns[at].add_leaves(leaves);
    for (const std::size_t leaf : leaves) {
      const LeafPages& pages = input.pages_of(leaf);
      pending += pages.expected_bytes;
      for (const auto& page : pages.pages) pending += page->header().uncompressed_bytes;
    }
  }
  starts.push_back(columns.size());
  return starts;
}

/// Batches from columns that may each have come in parts.
std::vector<Batch> line_up(std::vector<std::vector<Array>> parts,
                           const std::vector<FieldPlan>& columns, std::size_t num_rows) {
  std::vector<Batch> batches;
  while (num_rows != 0) {
    Batch& batch = batches.emplace_back(num_rows);
    batch.columns.reserve(parts.size());
    for (const auto& column : parts)
      batch.num_rows = std::min(batch.num_rows, column.front().length);
    for (std::size_t at = 0; at < parts.size(); ++at) {
      Array& next = parts[at].front();
      if (next.length == batch.num_rows) {
        batch.columns.push_back(std::move(next));
        parts[at].erase(parts[at].begin());
      } else {
        batch.columns.push_back(slice(next, columns[at].type, 0, batch.num_rows));
        next = slice(next, columns[at].type, batch.num_rows, next.length - batch.num_rows);
      }
    }
    num_rows -= batch.num_rows;
  }
  return batches;
}

}  // namespace

DecodeInput Piece::input() const {
  return {.leaves = leaves,
          .first_row = group->plan.extent.begin,
          .validate_utf8 = group->query->validate_utf8};
}

std::vector<Piece> cut_pieces(const std::shared_ptr<OpenGroup>& group, const RowSelection& rows,
                              const std::vector<LeafPages>& leaves) {
  if (rows.empty()) return {};
  const std::uint64_t memory = group->query->memory_bytes;
  const std::uint64_t target =
      std::max(std::clamp(memory / 16, least_bytes_a_column, usual_piece_bytes),
               std::min(least_bytes_a_column * leaves.size(), memory / 4));
  const std::uint64_t made_up = made_up_bytes(group->query->columns, *group->query);
  const auto most_rows = static_cast<std::int64_t>(std::clamp<std::uint64_t>(
      target / std::max<std::uint64_t>(made_up, 1), least_piece_rows, most_piece_rows));
  Piece whole = make_piece(group, rows, leaves);
  const bool only_counted = leaves.empty() && group->query->columns.empty();
  std::vector<Piece> pieces;
  if (only_counted || (whole.bytes <= target && rows.rows_in_ranges() <= most_rows)) {
    pieces.push_back(std::move(whole));
  } else {
    cut_to_size(whole, target, most_rows, pieces);
  }
  for (Piece& piece : pieces)
    piece.bytes += made_up * static_cast<std::uint64_t>(piece.rows.count());
  return pieces;
}

RowSelection filter_piece(Piece piece, const FileFilter& filter, bool keep_pages) {
  Leeway leeway;
  limit_decoders(piece, leeway);
  for (LeafPages& leaf : piece.leaves) leaf.stays_encoded = true;
  DecodeInput input = piece.input();
  input.keep_pages = keep_pages;
  input.for_filter = true;
  try {
    return filter.apply(input, piece.rows);
  } catch (const Leeway::Spent&) {
    std::vector<RowSelection> matches;
    for (Piece& part : smaller_pieces(piece)) {
      matches.push_back(filter_piece(std::move(part), filter, keep_pages));
    }
    return RowSelection::concatenate(matches);
  }
}

void decode_piece(Piece piece, const Call& call, Callback<DecodedPiece> done) {
  struct Work {
    Piece piece;
    std::vector<std::size_t> starts;
    std::vector<std::vector<Array>> parts;
    Leeway leeway;

    DecodedPiece finish() {
      if (leeway.bytes < 0) return {.smaller = smaller_pieces(piece)};
      piece.leaves.clear();
      const auto num_rows = static_cast<std::size_t>(piece.rows.count());
      const std::uint64_t drawn = piece.leeway - static_cast<std::uint64_t>(leeway.bytes.load());
      return {line_up(std::move(parts), piece.group->query->columns, num_rows),
              piece.bytes + drawn};
    }
  };
  const auto work = std::make_shared<Work>(std::move(piece));
  const std::vector<FieldPlan>& columns = work->piece.group->query->columns;
  limit_decoders(work->piece, work->leeway);
  mark_encoded_leaves(work->piece);
  work->starts = job_starts(work->piece);
  work->parts.resize(columns.size());
  run_jobs(
      call, work->starts.size() - 1,
      [work, &columns](std::size_t job) {
        try {
          for (std::size_t at = work->starts[job]; at < work->starts[job + 1]; ++at) {
            work->parts[at] = decode_column(columns[at], work->piece.input(), work->piece.rows);
          }
        } catch (const Leeway::Spent&) {
          return;  // The leeway shows it.
        }
      },
      [work, done = std::move(done)](std::optional<Error> error) {
        if (error) return done(work->piece.group->placed(*error));
        done(attempt([&] { return work->finish(); }));
      });
}

}  // namespace marquet
