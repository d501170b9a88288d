#include "write/file/row_group_writer.hpp"

#include <algorithm>

namespace marquet::writing {
namespace {

// As shares of `row_group_bytes`. A row group is sealed as soon as it is large enough, and a slice
// is rewound if it makes it too large. Both leave a margin inside the promised 5%.
constexpr double large_enough = 0.965;
constexpr double too_large = 1.04;
constexpr double tolerance = 0.05;

double real(std::uint64_t number) { return static_cast<double>(number); }

}  // namespace

struct RowGroupWriter::Group {
  Group(const WritePlan& plan, std::size_t place)
      : ordinal(place), limit{plan.row_groups.rows(place), plan.row_groups.weight} {}

  std::uint64_t weight_below_limit() const { return limit.weight - started.weight - 1; }

  /// A point that is known to lie past the target.
  struct Overshoot {
    std::uint64_t weight = 0;
    std::uint64_t bytes = 0;
  };

  std::size_t ordinal;
  Extent limit;
  std::vector<ChunkWriter> chunks;  ///< Empty before the first slice.
  Extent started;

  // Of the slices that were accepted.
  Extent accepted;
  std::uint64_t page_bytes = 0;
  std::uint64_t bytes = 0;  ///< With the dictionaries, which may be estimated.
  std::uint64_t held_bytes = 0;

  std::optional<Overshoot> overshoot;
};

struct RowGroupWriter::Pending {
  std::shared_ptr<Group> group;
  Slice slice;
  bool seals = false;
  bool borrows = false;
};

RowGroupWriter::RowGroupWriter(const WritePlan& plan, FileAssembler& file, const Runtime& runtime)
    : plan_(plan),
      file_(file),
      queue_(plan.schema),
      open_(std::make_shared<Group>(plan, 0)),
      encoder_(plan, tasks_),
      tasks_(runtime) {
  choose_limit();
}

RowGroupWriter::~RowGroupWriter() = default;

void RowGroupWriter::add(Piece piece, bool copy) {
  ration_dictionaries(piece);
  copy ? queue_.push_copy(piece) : queue_.push(std::move(piece));
  cut_slices();
}

/// A dictionary weighs nothing, so small batches that each bring their own could pile them up.
void RowGroupWriter::ration_dictionaries(Piece& piece) {
  if (!piece.dictionaries || piece.dictionaries == dictionaries_) return;
  if (dictionary_bytes_ > plan_.slice_weight) return piece.dictionaries.reset();
  for (std::size_t leaf = 0; leaf < piece.dictionaries->size(); ++leaf) {
    const std::shared_ptr<const Array>& given = (*piece.dictionaries)[leaf];
    const bool is_new = given && !(dictionaries_ && (*dictionaries_)[leaf] == given);
    if (is_new) dictionary_bytes_ += given->byte_size();
  }
  dictionaries_ = piece.dictionaries;
}

void RowGroupWriter::release_borrowed() {
  queue_.copy_borrowed();
  for (const std::unique_ptr<Pending>& pending : pending_) {
    std::vector<Piece>& pieces = pending->slice.rows.pieces;
    if (!pending->borrows) continue;
    tasks_.wait(pending->slice.tasks);
    // Only a slice that may be rewound needs its rows again.
    if (!plan_.row_groups.file_bytes) pieces.clear();
    for (Piece& piece : pieces) {
      if (piece.is_borrowed) piece = copy_of(piece, plan_.schema);
    }
    pending->borrows = false;
  }
}

void RowGroupWriter::seal() {
  // A rewind would lose the place of the seal, so with a target every slice is settled first.
  while (queue_.extent().rows != 0 || (plan_.row_groups.file_bytes && !pending_.empty())) {
    if (queue_.extent().rows != 0) {
      start_slice();
    } else {
      settle_oldest();
    }
    prepare_next_slice();
  }
  close_group();
  prepare_next_slice();
}

void RowGroupWriter::drain() {
  while (!pending_.empty()) settle_oldest();
  choose_limit();
}

std::uint64_t RowGroupWriter::estimated_bytes(std::uint64_t weight_to_come) {
  double ratio = ratio_.value_or(plan_.columns.front().codec == Codec::none ? 1 : 0.5);
  if (!ratio_ && !pending_.empty()) {
    const Pending& first = *pending_.front();
    tasks_.wait(first.slice.tasks);
    ratio = real(bytes_with(first, dictionary_ratio_)) / real(first.slice.rows.extent.weight);
  }
  std::uint64_t weight = weight_to_come + queue_.extent().weight;
  for (const std::unique_ptr<Pending>& pending : pending_) {
    weight += pending->slice.rows.extent.weight;
  }
  const Group& oldest = pending_.empty() ? *open_ : *pending_.front()->group;
  return oldest.bytes + static_cast<std::uint64_t>(real(weight) * ratio);
}

void RowGroupWriter::cut_slices() {
  while (queue_.reaches(limit_)) {
    start_slice();
    prepare_next_slice();
  }
}

void RowGroupWriter::start_slice() {
  Group& group = *open_;
  const bool takes_the_rest = !queue_.reaches(limit_);
  // The row that reaches the group's own limit on weight is the group's last.
  const bool may_cross = limit_.weight == group.weight_below_limit() && !group.overshoot;
  Pending& pending = *pending_.emplace_back(std::make_unique<Pending>(Pending{open_}));
  Slice& slice = pending.slice;
  slice.rows = queue_.take(limit_, may_cross);
  dictionary_bytes_ = 0;
  group.chunks.reserve(plan_.columns.size());
  for (std::size_t column = group.chunks.size(); column < plan_.columns.size(); ++column) {
    group.chunks.emplace_back(plan_.columns[column], column);
  }
  slice.chunks = group.chunks;
  group.started += slice.rows.extent;
  pending.borrows = std::any_of(slice.rows.pieces.begin(), slice.rows.pieces.end(),
                                [](const Piece& piece) { return piece.is_borrowed; });

  const bool is_cut_by_weight = !takes_the_rest && slice.rows.extent.rows < limit_.rows;
  const bool fills_group =
      group.started.rows == group.limit.rows || group.started.weight >= group.limit.weight;
  slice.is_last = fills_group || takes_the_rest || (is_cut_by_weight && is_limit_final_);
  encoder_.start(slice);
  if (fills_group) close_group();
}

/// Lets no more slices join the open row group, if it has a row.
void RowGroupWriter::close_group() {
  if (open_->started.rows == 0) return;
  const std::shared_ptr<Group> group =
      std::exchange(open_, std::make_shared<Group>(plan_, open_->ordinal + 1));
  if (pending_.empty()) {
    finish_group(*group);
  } else {
    pending_.back()->seals = true;
  }
}

double RowGroupWriter::expected_bytes(const Group& group) const {
  return real(group.bytes) +
         real(group.started.weight - group.accepted.weight) * ratio_.value_or(1);
}

bool RowGroupWriter::is_memory_full() const {
  const double unsettled = expected_bytes(*open_) - real(open_->bytes);
  return real(open_->held_bytes) + unsettled >= real(plan_.row_groups.held_bytes);
}

void RowGroupWriter::prepare_next_slice() {
  const std::optional<std::uint64_t>& target = plan_.row_groups.file_bytes;
  const auto must_know_more = [&] {
    return pending_.size() > plan_.lag ||
           (target && (open_->overshoot || expected_bytes(*open_) >= real(*target) * large_enough));
  };
  while (!pending_.empty() && must_know_more()) settle_oldest();
  if (is_memory_full()) close_group();
  choose_limit();
}

void RowGroupWriter::choose_limit() {
  const Group& group = *open_;
  limit_ = {std::min(plan_.slice_rows, group.limit.rows - group.started.rows),
            std::min(plan_.slice_weight, group.weight_below_limit())};
  is_limit_final_ = false;
  if (!plan_.row_groups.file_bytes) return;

  const double room = std::max(real(*plan_.row_groups.file_bytes) - expected_bytes(group), 0.0);
  double weight = room / ratio_.value_or(1);
  if (group.overshoot && group.overshoot->weight > group.started.weight) {
    // Interpolates, but always narrows the range, since the data may change inside it.
    const double share = room / (real(group.overshoot->bytes) - real(group.bytes));
    weight = real(group.overshoot->weight - group.started.weight) * std::clamp(share, 0.125, 0.95);
  }
  if (weight >= real(limit_.weight)) return;
  limit_.weight = static_cast<std::uint64_t>(weight);
  is_limit_final_ = ratio_.has_value();
}

void RowGroupWriter::settle_oldest() {
  const Pending& oldest = *pending_.front();
  const std::shared_ptr<Group> group = oldest.group;
  tasks_.wait(oldest.slice.tasks);
  bool seals = oldest.seals;

  // Only near the target is it worth stopping the other slices to compress the dictionaries.
  const double enough = real(plan_.row_groups.file_bytes.value_or(UINT64_MAX)) * large_enough;
  const std::uint64_t at_most = bytes_with(oldest, 1.01);
  const std::uint64_t bytes = real(at_most) >= enough ? measure_with(oldest) : at_most;
  if (real(bytes) < enough) {
    accept_oldest();
  } else if (!overshoots(oldest, bytes)) {
    accept_oldest();
    if (!seals) rewind(group);
    seals = true;
  } else {
    const Extent extent = oldest.slice.rows.extent;
    group->overshoot = {group->accepted.weight + extent.weight, bytes};
    rewind(group);
    seals = extent.rows == 1;
  }
  if (!seals) return;
  if (group == open_) open_ = std::make_shared<Group>(plan_, group->ordinal + 1);
  finish_group(*group);
}

/// The size of the slice's row group if it ended with the slice.
std::uint64_t RowGroupWriter::bytes_with(const Pending& pending, double dictionary_ratio) const {
  std::uint64_t bytes = pending.group->page_bytes;
  for (std::size_t column = 0; column < pending.slice.parts.size(); ++column) {
    const SlicePart& part = pending.slice.parts[column];
    bytes += part.page_bytes() +
             pending.group->chunks[column].dictionary_page_bytes(part.progress, dictionary_ratio);
  }
  return bytes;
}

/// The same, exactly.
std::uint64_t RowGroupWriter::measure_with(const Pending& pending) {
  for (const std::unique_ptr<Pending>& other : pending_) tasks_.wait(other->slice.tasks);
  tasks_.run_all(plan_.columns.size(), [&](std::size_t column) {
    pending.group->chunks[column].compress_dictionary(pending.slice.parts[column].progress);
  });
  std::uint64_t plain = 0;
  std::uint64_t stored = 0;
  for (std::size_t column = 0; column < pending.slice.parts.size(); ++column) {
    const ChunkProgress& progress = pending.slice.parts[column].progress;
    plain += progress.dictionary_bytes;
    stored += pending.group->chunks[column].dictionary_page_bytes(progress, 0);
  }
  if (stored != 0) dictionary_ratio_ = std::min(real(stored) / real(plain + 1), 1.0);
  return bytes_with(pending, 0);
}

bool RowGroupWriter::overshoots(const Pending& pending, std::uint64_t bytes) const {
  const double target = real(*plan_.row_groups.file_bytes);
  const Extent& extent = pending.slice.rows.extent;
  if (real(bytes) <= target * too_large) return false;
  if (extent.rows > 1) return true;
  // One record may pass the target, unless the row group does well enough without it.
  const Group& group = *pending.group;
  return group.accepted.rows != 0 && (real(group.bytes) >= target * (1.005 - tolerance) ||
                                      real(bytes) > target * (1 + tolerance) + real(extent.weight));
}

void RowGroupWriter::accept_oldest() {
  const std::unique_ptr<Pending> pending = std::move(pending_.front());
  pending_.pop_front();
  Group& group = *pending->group;
  const Extent& extent = pending->slice.rows.extent;
  const std::uint64_t before = std::exchange(group.bytes, bytes_with(*pending, dictionary_ratio_));
  ratio_ = std::max(real(group.bytes) - real(before), 1.0) / real(extent.weight);

  group.held_bytes = 0;
  for (std::size_t column = 0; column < group.chunks.size(); ++column) {
    SlicePart& part = pending->slice.parts[column];
    group.page_bytes += part.page_bytes();
    group.chunks[column].accept(std::move(part), group.accepted.rows);
    group.held_bytes += group.chunks[column].held_bytes();
  }
  group.accepted += extent;
  if (group.overshoot && group.overshoot->weight <= group.accepted.weight) group.overshoot.reset();
}

/// Gives the rows of every pending slice back, and reopens `group`. Their tasks must be finished.
void RowGroupWriter::rewind(const std::shared_ptr<Group>& group) {
  for (; !pending_.empty(); pending_.pop_back()) {
    queue_.put_back(std::move(pending_.back()->slice.rows));
  }
  for (ChunkWriter& chunk : group->chunks) chunk.rewind();
  group->started = group->accepted;
  open_ = group;
}

bool RowGroupWriter::needs_bloom_filter(const ChunkWriter& chunk, std::size_t column) const {
  const LeafPlan& plan = plan_.columns[column];
  if (!plan.is_key || !chunk.accepted().has_values) return false;
  if (plan.leaf.physical_type == PhysicalType::boolean) return false;
  const StoredStatistics& own = chunk.statistics();
  if (!chunk.accepted().direction.is_sorted() || !own.min) return true;
  return file_.overlaps_earlier_chunk(column, own);
}

void RowGroupWriter::finish_group(Group& group) {
  std::vector<EncodedChunk*> finished(group.chunks.size());
  tasks_.run_all(finished.size(), [&](std::size_t column) {
    ChunkWriter& chunk = group.chunks[column];
    finished[column] = &chunk.finish(needs_bloom_filter(chunk, column));
  });
  std::uint64_t bytes = 0;
  for (const EncodedChunk* chunk : finished) bytes += chunk->record.range.length;
  ratio_ = real(bytes) / real(group.accepted.weight);
  file_.add_row_group(finished, group.accepted.rows);
  group.chunks = std::vector<ChunkWriter>();
}

}  // namespace marquet::writing
