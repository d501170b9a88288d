#include "read/plan/planner.hpp"

#include <algorithm>
#include <tuple>

#include "base/async/stop_scope.hpp"
#include "base/fail.hpp"
#include "format/chunk_reader.hpp"
#include "read/fetch/requests.hpp"
#include "read/plan/staging.hpp"

namespace marquet {
namespace {

// A row group larger than this is read in parts even when all of it is wanted.
constexpr std::uint64_t largest_whole_local_group = std::uint64_t{16} << 20;

std::optional<ByteRange> place_in(const ChunkMetadata& chunk, ArtifactKind kind) {
  if (kind == ArtifactKind::bloom_filter) return chunk.bloom_filter;
  if (has_one_data_page(chunk)) return std::nullopt;
  return kind == ArtifactKind::offset_index ? chunk.offset_index : chunk.column_index;
}

/// A read that makes its rows up, as from `_row` or a partition's value, meets no page that would
/// show a row count to be wrong.
void check_row_count(const Metadata& file, std::size_t row_group) {
  if (file.columns().empty()) return;
  const std::int64_t rows = file.row_groups()[row_group].num_rows;
  const std::int64_t values = usable_chunk(file, row_group, 0).value_count;
  if (rows <= values) return;
  fail(ErrorKind::corrupt, "row group {} has {} rows, but only {} values in column {}", row_group,
       rows, values, quote(file.columns().front().name));
}

RowSelection all_but(const RowSelection& rows, std::int64_t count) {
  RowSelection others;
  std::int64_t begin = 0;
  for (const RowRange range : rows.ranges())
    others.add({std::exchange(begin, range.end), range.begin});
  others.add({begin, count});
  return others;
}

/// Each test of a column asks for that column's indexes.
void drop_repeats(std::vector<IndexRange>& ranges) {
  const auto key = [](const IndexRange& wanted) {
    return std::tuple(wanted.range.offset, wanted.range.length, wanted.kind);
  };
  std::ranges::sort(ranges, {}, key);
  ranges.erase(std::ranges::unique(ranges, {}, key).begin(), ranges.end());
}

}  // namespace

Planner::Planner(std::shared_ptr<const FileQuery> query, const CostModel& cost,
                 std::shared_ptr<BloomProbes> shared_probes)
    : query_(std::move(query)),
      file_(*query_->file),
      cost_(cost),
      store_(query_->file),
      shared_probes_(std::move(shared_probes)),
      ahead_bytes_left_(file_.ahead_bytes) {
  choose_candidates();

  // Whoever saved the metadata of a few row groups wants them in one round, if they are small.
  const auto described = [](const RowGroupMetadata& group) { return group.described; };
  if (file_.from_saved_metadata &&
      (query_->row_groups || !std::ranges::all_of(file_.metadata.row_groups(), described))) {
    std::uint64_t bytes = 0;
    for (const Candidate& candidate : candidates_) {
      bytes += file_.metadata.byte_range(candidate.row_group).length;
    }
    may_fetch_indexes_ = bytes > bytes_worth_a_parallel_round(cost_);
  }
}

/// The ordinals of the row groups whose metadata is worth decoding.
RowSelection Planner::possible_groups() {
  const RowSelection all({0, std::ssize(file_.metadata.row_groups())});
  if (query_->rows || query_->row_groups || query_->filter.never()) return all;
  return query_->filter.may_match(all, [&](const ColumnTest& test) {
    const auto bounds = test.on_leaf() ? store_.group_bounds(test.leaf()) : nullptr;
    return bounds ? bounds->matching(test.predicate) : all;
  });
}

void Planner::choose_candidates() {
  const std::span<const RowGroupMetadata> groups = file_.metadata.row_groups();
  pruning_.row_groups = groups.size();
  std::int64_t rows_wanted = query_->limit.value_or(INT64_MAX);
  const RowSelection possible = possible_groups();
  for (const RowGroupMetadata& group : groups) {
    const auto ordinal = static_cast<std::int64_t>(group.ordinal);
    if (!possible.overlaps({ordinal, ordinal + 1})) {
      ++pruning_.by_statistics;
      continue;
    }
    Candidate candidate{.row_group = group.ordinal};
    if (rows_wanted > 0) candidate.rows = rows_of(group);
    if (candidate.rows.empty()) {
      ++pruning_.by_position;
      continue;
    }
    candidate.filter =
        query_->filter.simplified([&](const ColumnTest& test) -> std::optional<bool> {
          if (!test.on_leaf()) return std::nullopt;
          const Statistics& statistics = chunk(candidate, test.leaf()).statistics;
          if (!test.predicate.may_match(statistics)) return false;
          return test.predicate.must_match(statistics) ? std::optional(true) : std::nullopt;
        });
    if (candidate.filter.never()) {
      ++pruning_.by_statistics;
      continue;
    }
    if (query_->limit && candidate.filter.always()) {
      candidate.rows = candidate.rows.first(rows_wanted);
      rows_wanted -= candidate.rows.count();
    }
    candidates_.push_back(std::move(candidate));
  }
}

RowSelection Planner::rows_of(const RowGroupMetadata& group) const {
  const auto& chosen = query_->row_groups;
  if (chosen && !std::ranges::binary_search(*chosen, group.ordinal)) return {};
  const RowRange extent{group.first_row, group.first_row + group.num_rows};
  if (group.described) return query_->rows_within(extent);
  const bool is_asked_for =
      query_->rows ? query_->rows->overlaps(extent) : chosen && group.num_rows != 0;
  if (!is_asked_for) return {};
  fail(ErrorKind::invalid_argument, "the saved metadata leaves out row group {}", group.ordinal);
}

const ChunkMetadata& Planner::chunk(Candidate& candidate, std::size_t leaf) const {
  const auto found = candidate.filter_chunks.find(leaf);
  if (found != candidate.filter_chunks.end()) return found->second;
  return candidate.filter_chunks[leaf] = usable_chunk(file_.metadata, candidate.row_group, leaf);
}

std::vector<IndexRange> Planner::advance() {
  std::vector<Candidate> unsettled;
  for (Candidate& candidate : candidates_) {
    StopScope::check();
    const Standing standing = settle(candidate);
    std::vector<IndexRange> lacking = std::exchange(candidate.lacking, {});
    drop_repeats(lacking);
    wanted_.insert(wanted_.end(), lacking.begin(), lacking.end());
    if (standing == Standing::waiting) unsettled.push_back(std::move(candidate));
  }
  candidates_ = std::move(unsettled);

  drop_repeats(wanted_);
  if (wanted_.empty()) supply({});
  return wanted_;
}

void Planner::supply(const std::vector<Buffer>& bytes) {
  for (std::size_t at = 0; at < bytes.size(); ++at) store_.supply(wanted_[at], bytes[at]);
  wanted_.clear();
  for (const auto& [key, fits] : ahead_) file_.memory->note_fetched_ahead(key.first, key.second);
}

Planner::Standing Planner::settle(Candidate& candidate) {
  std::vector<IndexRange> bloom_bytes;
  probe_bloom_filters(candidate, bloom_bytes);
  if (candidate.filter.never()) {
    ++pruning_.by_bloom_filter;
    return Standing::ruled_out;
  }

  bool ordered = true;
  RowSelection rows = candidate.filter.may_match(candidate.rows, [&](const ColumnTest& test) {
    return pages_that(&Predicate::may_match, candidate, test, ordered).value_or(candidate.rows);
  });
  if (rows.empty()) {
    ++pruning_.by_page_index;
    return Standing::ruled_out;
  }
  // Where the page index has left little, a Bloom filter cannot repay a round.
  if (rows.count() > candidate.rows.count() / 4 || !candidate.lacking.empty()) {
    for (const IndexRange& range : bloom_bytes) want(candidate, range);
    has_to_search_ |= !bloom_bytes.empty() && candidates_.size() > 1;
  }
  RowSelection certain;
  if (query_->only_counts && !candidate.filter.always()) {
    certain = candidate.filter.may_match(rows, [&](const ColumnTest& test) {
      return pages_that(&Predicate::must_match, candidate, test, ordered).value_or(RowSelection());
    });
  }
  std::vector<ChunkPlan> chunks = plan_chunks(candidate, rows);
  if (!candidate.lacking.empty()) return Standing::waiting;

  pruning_.rows_by_page_index += candidate.rows.count() - rows.count();
  pruning_.rows_left += rows.count();
  has_to_search_ |= !ordered && !candidate.filter.always();
  const RowGroupMetadata& group = file_.metadata.row_groups()[candidate.row_group];
  const RowRange extent{group.first_row, group.first_row + group.num_rows};
  if (!certain.empty()) {
    rows = rows.intersect(all_but(certain, extent.size()));
    planned_.push_back({{candidate.row_group, extent, std::move(certain)}});
    if (rows.empty()) return Standing::planned;
  }
  GroupPlan plan{candidate.row_group, extent, std::move(rows), std::move(candidate.filter),
                 std::move(chunks)};
  plan.assign_roles(*query_);
  planned_.push_back({std::move(plan), ordered});
  return Standing::planned;
}

void Planner::probe_bloom_filters(Candidate& candidate, std::vector<IndexRange>& missing) {
  candidate.filter =
      candidate.filter.simplified([&](const ColumnTest& test) -> std::optional<bool> {
        if (!test.on_leaf() || !test.predicate.points()) return std::nullopt;
        const std::optional<ByteRange> place = chunk(candidate, test.leaf()).bloom_filter;
        if (!place) return std::nullopt;
        const LeafColumn& column = file_.metadata.columns()[test.leaf()];
        StopScope::check_now_and_then();
        std::shared_ptr<const BloomProbe>& probe = probes_[&test];
        if (!probe) probe = shared_probes_->get(test.predicate, column);
        if (!probe->applies()) return std::nullopt;

        // A column in order is found by its statistics, and its filters would only be a burden.
        const bool whole =
            candidates_.size() > 1 && fetch_ahead(ArtifactKind::bloom_filter, test.leaf());
        const auto request_bytes =
            whole ? std::nullopt : std::optional(bytes_worth_a_parallel_request(cost_));
        const bool absent =
            probe->rules_out(*place, file_.object->size, request_bytes, store_, missing);
        return absent ? std::optional(false) : std::nullopt;
      });
}

/// The rows of the pages whose bounds `pass`. Nothing if they are not known.
std::optional<RowSelection> Planner::pages_that(BoundsTest pass, Candidate& candidate,
                                                const ColumnTest& test, bool& ordered) {
  std::shared_ptr<const ColumnIndexArtifact> bounds;
  std::shared_ptr<const OffsetIndexArtifact> places;
  if (test.on_leaf()) {
    const ChunkMetadata& metadata = chunk(candidate, test.leaf());
    if (place_in(metadata, ArtifactKind::column_index) && metadata.offset_index) {
      fetch_ahead(ArtifactKind::column_index, test.leaf());
      bounds = store_.column_index(metadata, test.leaf());
      if (!bounds) want(candidate, {*metadata.column_index, ArtifactKind::index_bytes});
      places = offset_index(candidate, test.leaf(), metadata);
    }
  }
  const bool usable = bounds && places && !places->pages.empty() &&
                      bounds->index.pages.size() == places->pages.size();
  ordered = ordered && usable && places->pages.size() > 1 &&
            bounds->index.order != BoundaryOrder::unordered;
  if (!usable) return std::nullopt;

  RowSelection rows;
  const RowSelection possible = bounds->matching(test.predicate);
  for (const RowRange pages : possible.ranges()) {
    for (auto page = static_cast<std::size_t>(pages.begin); std::cmp_less(page, pages.end);
         ++page) {
      const PageLocation& location = places->pages[page];
      if (pass == &Predicate::may_match || (test.predicate.*pass)(bounds->index.pages[page]))
        rows.add({location.first_row, location.first_row + location.num_rows});
    }
  }
  return rows;
}

std::vector<ChunkPlan> Planner::plan_chunks(Candidate& candidate, const RowSelection& rows) {
  const std::vector<std::size_t> leaves = query_->leaves_for(candidate.filter);
  if (leaves.empty() && !query_->columns.empty())
    check_row_count(file_.metadata, candidate.row_group);

  std::vector<ChunkMetadata> metadata;
  metadata.reserve(leaves.size());
  std::uint64_t bytes = 0;
  for (const std::size_t leaf : leaves) {
    auto tested = candidate.filter_chunks.extract(leaf);
    metadata.push_back(tested ? std::move(tested.mapped())
                              : usable_chunk(file_.metadata, candidate.row_group, leaf));
    bytes += metadata.back().range.length;
  }
  const std::uint64_t largest_whole =
      std::min(query_->memory_bytes / 4, is_local(cost_) ? largest_whole_local_group : UINT64_MAX);
  const bool by_page = !candidate.filter.always() || bytes > largest_whole ||
                       rows.count() < file_.metadata.row_groups()[candidate.row_group].num_rows;

  std::vector<ChunkPlan> chunks;
  chunks.reserve(leaves.size());
  for (std::size_t at = 0; at < leaves.size(); ++at) {
    const std::size_t leaf = leaves[at];
    chunks.emplace_back(leaf, metadata[at],
                        by_page ? offset_index(candidate, leaf, metadata[at]) : nullptr);
  }
  return chunks;
}

std::shared_ptr<const OffsetIndexArtifact> Planner::offset_index(Candidate& candidate,
                                                                 std::size_t leaf,
                                                                 const ChunkMetadata& chunk) {
  if (!place_in(chunk, ArtifactKind::offset_index)) return nullptr;
  fetch_ahead(ArtifactKind::offset_index, leaf);
  auto index =
      store_.offset_index(chunk, file_.metadata.row_groups()[candidate.row_group].num_rows);
  if (!index) want(candidate, {*chunk.offset_index, ArtifactKind::index_bytes});
  return index;
}

void Planner::want(Candidate& candidate, const IndexRange& range) const {
  if (may_fetch_indexes_) candidate.lacking.push_back(range);
}

/// Asks, once in a handle's life, for one kind of index of a column in all row groups. Returns
/// whether this read does so.
bool Planner::fetch_ahead(ArtifactKind kind, std::size_t leaf) {
  if (const auto known = ahead_.find({kind, leaf}); known != ahead_.end()) return known->second;
  if (file_.one_shot || !may_fetch_indexes_ || file_.memory->has_fetched_ahead(kind, leaf))
    return false;

  constexpr std::uint64_t bookkeeping = 256;
  const ArtifactKind kept_as =
      kind == ArtifactKind::bloom_filter ? kind : ArtifactKind::index_bytes;
  std::vector<IndexRange> ranges;
  std::uint64_t bytes = 0;
  for (const RowGroupMetadata& group : file_.metadata.row_groups()) {
    if (!group.described || group.num_rows == 0) continue;
    const std::optional<ByteRange> place =
        place_in(usable_chunk(file_.metadata, group.ordinal, leaf), kind);
    if (!place || place->length == 0 || store_.bytes({*place, kept_as})) continue;
    ranges.push_back({*place, kept_as});
    bytes += place->length + bookkeeping;
    if (bytes > ahead_bytes_left_) break;
  }
  const bool fits = bytes <= ahead_bytes_left_;
  if (fits) {
    ahead_bytes_left_ -= bytes;
    wanted_.insert(wanted_.end(), ranges.begin(), ranges.end());
  }
  return ahead_[{kind, leaf}] = fits;
}

std::vector<GroupPlan> Planner::take_groups() {
  std::ranges::sort(planned_, {}, [](const Planned& group) { return group.plan.row_group; });
  Staging staging(cost_);
  for (Planned& group : planned_) {
    if (may_fetch_indexes_) staging.weigh(group.plan, group.filter_is_ordered);
  }

  std::vector<GroupPlan> groups;
  for (Planned& group : planned_) {
    if (may_fetch_indexes_) staging.apply(group.plan);
    groups.push_back(std::move(group.plan));
  }
  planned_.clear();
  return groups;
}

}  // namespace marquet
