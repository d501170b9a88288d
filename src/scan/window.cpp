#include "scan/window.hpp"

#include <algorithm>

#include "base/bits.hpp"
#include "read/decode/page_rows.hpp"
#include "read/plan/staging.hpp"

namespace marquet {
namespace {

using Holds = PageSlot::Holds;

constexpr std::uint64_t usual_window_bytes = std::uint64_t{8} << 20;
constexpr std::uint64_t least_fetched_a_column = std::uint64_t{16} << 10;

bool fetched_with_filter(const GroupPlan& group, const ChunkPlan& chunk) {
  return chunk.for_filter || !group.filter_first;
}

bool in_output(const GroupPlan&, const ChunkPlan& chunk) { return chunk.for_output; }

/// The rows at which windows end, following the pages of the chunk with the most bytes.
std::vector<std::int64_t> window_ends(const OpenGroup& group) {
  const GroupPlan& plan = group.plan;
  const std::uint64_t memory_bytes = group.query->memory_bytes;
  std::uint64_t total = 0;
  std::uint64_t most = 0;
  const ChunkPlan* heaviest = nullptr;
  for (const ChunkPlan& chunk : plan.chunks) {
    // Only one window may find out which rows the pages of a repeated column hold.
    if (!chunk.index && group.query->leaves[chunk.leaf].max_repetition_level != 0) return {};
    const std::uint64_t bytes = chunk.bytes_for(plan.rows);
    total += bytes;
    if (chunk.index && bytes > most) std::tie(most, heaviest) = std::pair(bytes, &chunk);
  }
  const std::uint64_t target = std::max(std::min(memory_bytes / 16, usual_window_bytes),
                                        least_fetched_a_column * plan.chunks.size());
  const std::uint64_t windows = total / std::max<std::uint64_t>(target, 1);
  if (heaviest == nullptr || windows < 2) return {};

  std::vector<std::int64_t> ends;
  std::uint64_t pending = 0;
  for (const std::size_t page : heaviest->pages_for(plan.rows)) {
    const PageLocation& location = heaviest->index->pages[page];
    if (pending >= most / windows && pending != 0) {
      ends.push_back(location.first_row);
      pending = 0;
    }
    pending += location.range.length;
  }
  return ends;
}

/// Pages are decompressed twice rather than held, when there are this many bytes of them.
bool worth_keeping(std::span<const LeafPages> leaves, const FileQuery& query) {
  std::uint64_t bytes = 0;
  for (const LeafPages& leaf : leaves) {
    for (const auto& page : leaf.pages) bytes += page->header().uncompressed_bytes;
  }
  return bytes <= query.memory_bytes / 2;
}

}  // namespace

std::vector<std::shared_ptr<Window>> Window::cut(const std::shared_ptr<OpenGroup>& group,
                                                 const Call& call) {
  const GroupPlan& plan = group->plan;
  std::vector<std::int64_t> ends = window_ends(*group);
  ends.push_back(group->plan.extent.size());

  std::vector<std::shared_ptr<Window>> windows;
  std::int64_t begin = 0;
  for (const std::int64_t end : ends) {
    auto window = std::make_shared<Window>(group, plan.rows.slice({begin, end}), call);
    window->is_first_ = windows.empty();
    for (std::size_t at = 0; at < plan.chunks.size(); ++at) {
      Chunk& chunk = window->chunks_[at];
      const ChunkPlan& planned = plan.chunks[at];
      if (!windows.empty()) {
        chunk.dictionary = windows.back()->chunks_[at].dictionary;
        chunk.before = windows.back()->chunks_[at].after;
      } else if (planned.dictionary.length != 0) {
        chunk.dictionary = std::make_shared<PageSlot>(group, at, Holds::dictionary);
      }
      if (!planned.index) {
        chunk.after =
            chunk.before ? chunk.before : std::make_shared<PageSlot>(group, at, Holds::all_data);
        continue;
      }
      const std::vector<std::size_t> last = planned.pages_for(RowSelection({end, end + 1}));
      if (last.empty() || planned.index->pages[last.front()].first_row == end) continue;
      chunk.after = chunk.before && chunk.before->ordinals() == last
                        ? chunk.before
                        : std::make_shared<PageSlot>(group, at, Holds::listed_pages, last);
    }
    windows.push_back(std::move(window));
    begin = end;
  }
  return windows;
}

Window::Window(std::shared_ptr<OpenGroup> group, RowSelection rows, Call call)
    : group_(std::move(group)), rows_(std::move(rows)), call_(std::move(call)) {
  chunks_.reserve(group_->plan.chunks.size());
  for (std::size_t at = 0; at < group_->plan.chunks.size(); ++at) {
    chunks_.push_back(
        {.leaf = {group_->plan.chunks[at].leaf, &group_->column(at), group_->dictionaries[at]}});
  }
}

std::uint64_t Window::filter_bytes() const { return bytes_of(fetched_with_filter); }
std::uint64_t Window::gather_bytes() const { return bytes_of(in_output); }

std::uint64_t Window::bytes_of(Wanted wanted) const {
  const auto most_kept = static_cast<double>(group_->query->memory_bytes) / 2;
  std::uint64_t fetched = 0;
  double kept = 0;
  for (std::size_t at = 0; at < chunks_.size(); ++at) {
    const ChunkPlan& chunk = group_->plan.chunks[at];
    const bool shared_whole = !chunk.index && chunks_[at].before;
    if (chunks_[at].requested || shared_whole || !wanted(group_->plan, chunk)) continue;
    const bool brings_dictionary =
        is_first_ && !rows_.empty() && !chunks_[at].leaf.dictionary->available();
    const std::uint64_t bytes =
        chunk.bytes_for(rows_) + (brings_dictionary ? chunk.dictionary.length : 0);
    fetched += bytes;
    if (chunk.for_filter || (!chunk.index && group_->column(at).max_repetition_level != 0)) {
      kept += static_cast<double>(bytes) * chunk.expansion;
    }
  }
  return fetched + static_cast<std::uint64_t>(std::min(kept, most_kept));
}

void Window::proceed() {
  switch (std::exchange(awaiting_, Awaiting::nothing)) {
    case Awaiting::nothing: return;
    case Awaiting::filter_dictionaries: {
      if (filter_after_dictionaries().never()) {
        rows_ = {};
        return finish();
      }
      PageRound round(group_->query->file, call_);
      ask_for_pages(round);
      return round.send();
    }
    case Awaiting::pages: return collect_pages();
    case Awaiting::late_dictionaries: return count_rows_of_pages();
    case Awaiting::row_counts:
      for (const LeafPages& leaf : unplaced_leaves()) {
        place_pages(leaf.pages, *leaf.column, group_->plan.extent.size());
      }
      return use_pages();
    case Awaiting::matches:
      rows_ = RowSelection::concatenate(std::exchange(matches_, {}));
      return finish();
  }
}

void Window::await_slots(Awaiting what, const std::vector<std::shared_ptr<PageSlot>>& slots,
                         PageRound& round) {
  awaiting_ = what;
  call_ = round.call();
  // Pages may come on any thread, and decoding belongs on the executor.
  const auto join = std::make_shared<Join>(
      slots.size() + 1, then(call_, failed(), [self = shared_from_this()] { self->proceed(); }));
  for (const auto& slot : slots) {
    if (slot->await([join](std::optional<Error> error) { join->arrive(std::move(error)); }))
      round.add(slot);
  }
  join->arrive();
}

void Window::await_jobs(Awaiting what, std::size_t count, std::function<void(std::size_t)> job) {
  awaiting_ = what;
  run_jobs(call_, count, std::move(job),
           then_here(failed(), [self = shared_from_this()] { self->proceed(); }));
}

Done Window::failed() {
  return [self = shared_from_this()](std::optional<Error> error) {
    self->finish(self->group_->placed(*error));
  };
}

void Window::finish(std::optional<Error> error) {
  if (const Done done = std::exchange(done_, nullptr)) done(std::move(error));
}

void Window::ask_for_pages(PageRound& round) {
  const Wanted wanted = step_ == Step::filter ? fetched_with_filter : in_output;
  std::vector<std::shared_ptr<PageSlot>> slots;
  fresh_chunks_.clear();
  for (std::size_t at = 0; at < chunks_.size(); ++at) {
    if (chunks_[at].requested || !wanted(group_->plan, group_->plan.chunks[at])) continue;
    fresh_chunks_.push_back(at);
    request(at, slots);
  }
  if (!fresh_chunks_.empty() && !group_->counted.exchange(true))
    call_.count(&Stats::row_groups_read);
  await_slots(Awaiting::pages, slots, round);
}

void Window::request(std::size_t at, std::vector<std::shared_ptr<PageSlot>>& slots) {
  Chunk& chunk = chunks_[at];
  const ChunkPlan& planned = group_->plan.chunks[at];
  chunk.requested = true;
  bool needs_dictionary = true;
  if (planned.index) {
    std::vector<std::size_t> pages = planned.pages_for(rows_);
    needs_dictionary =
        !pages.empty() && pages.front() < planned.dictionary_pages.value_or(SIZE_MAX);
    const auto holds = [](const std::shared_ptr<PageSlot>& slot, std::size_t page) {
      return slot && slot->ordinals().front() == page;
    };
    if (!pages.empty() && holds(chunk.before, pages.front())) {
      chunk.slots.push_back(chunk.before);
      pages.erase(pages.begin());
    }
    const bool shares_last = !pages.empty() && holds(chunk.after, pages.back());
    if (shares_last) pages.pop_back();
    if (!pages.empty()) {
      chunk.slots.push_back(
          std::make_shared<PageSlot>(group_, at, Holds::listed_pages, std::move(pages)));
    }
    if (shares_last) chunk.slots.push_back(chunk.after);
  } else {
    chunk.slots.push_back(chunk.after);
  }
  if (needs_dictionary && chunk.dictionary && !chunk.leaf.dictionary->available()) {
    slots.push_back(chunk.dictionary);
  }
  slots.insert(slots.end(), chunk.slots.begin(), chunk.slots.end());
}

void Window::collect_pages() {
  std::vector<std::shared_ptr<PageSlot>> dictionaries;
  for (const std::size_t at : fresh_chunks_) {
    Chunk& chunk = chunks_[at];
    for (const auto& slot : std::exchange(chunk.slots, {})) {
      chunk.leaf.pages.insert(chunk.leaf.pages.end(), slot->pages().begin(), slot->pages().end());
    }
    chunk.before = chunk.after = nullptr;
    // The format lets a writer go back to its dictionary after a page without, though none does.
    const auto coded = [](const auto& page) { return uses_dictionary(page->header().encoding); };
    if (chunk.dictionary && !chunk.leaf.dictionary->available() &&
        std::ranges::any_of(chunk.leaf.pages, coded)) {
      dictionaries.push_back(chunk.dictionary);
    }
  }
  if (dictionaries.empty()) return count_rows_of_pages();
  PageRound round(group_->query->file, call_);
  await_slots(Awaiting::late_dictionaries, dictionaries, round);
  round.send();
}

/// Those of the fresh chunks whose pages do not tell which rows they hold.
std::vector<LeafPages> Window::unplaced_leaves() const {
  std::vector<LeafPages> unplaced;
  for (const std::size_t at : fresh_chunks_) {
    const LeafPages& leaf = chunks_[at].leaf;
    if (!group_->plan.chunks[at].index && leaf.column->max_repetition_level != 0)
      unplaced.push_back(leaf);
  }
  return unplaced;
}

void Window::count_rows_of_pages() {
  const std::vector<LeafPages> unplaced = unplaced_leaves();
  if (unplaced.empty()) return use_pages();
  std::vector<std::pair<DataPage*, const LeafColumn*>> pages;
  for (const LeafPages& leaf : unplaced) {
    for (const auto& page : leaf.pages) pages.emplace_back(page.get(), leaf.column);
  }
  const std::size_t count = pages.size();
  await_jobs(Awaiting::row_counts, count,
             [pages = std::move(pages), keep = worth_keeping(unplaced, *group_->query)](
                 std::size_t at) { count_rows(*pages[at].first, *pages[at].second, keep); });
}

void Window::use_pages() {
  if (step_ == Step::filter) return test_rows();
  pieces_ = cut_pieces(group_, rows_, leaves(&ChunkPlan::for_output));
  chunks_.clear();
  finish();
}

std::vector<LeafPages> Window::leaves(bool ChunkPlan::* role) const {
  std::vector<LeafPages> chosen;
  chosen.reserve(static_cast<std::size_t>(std::ranges::count(group_->plan.chunks, true, role)));
  for (std::size_t at = 0; at < chunks_.size(); ++at) {
    if (group_->plan.chunks[at].*role) chosen.push_back(chunks_[at].leaf);
  }
  return chosen;
}

void Window::filter(PageRound& round, Done done) {
  step_ = Step::filter;
  done_ = std::move(done);
  const GroupPlan& plan = group_->plan;
  const auto is_known = [&](const ChunkPlan& chunk) {
    return chunk.for_filter && chunks_[plan.position_of(chunk.leaf)].leaf.dictionary->available();
  };
  if (!plan.dictionaries_first &&
      !(plan.known_dictionaries_first && std::ranges::any_of(plan.chunks, is_known)))
    return ask_for_pages(round);

  std::vector<std::shared_ptr<PageSlot>> dictionaries;
  plan.filter.for_each_test([&](const ColumnTest& test) {
    const std::size_t at = plan.position_of(test.leaf());
    if (plan.dictionaries_first && dictionary_can_rule_out(test, plan.chunks[at]) &&
        !chunks_[at].leaf.dictionary->available()) {
      dictionaries.push_back(chunks_[at].dictionary);
    }
  });
  await_slots(Awaiting::filter_dictionaries, dictionaries, round);
}

FileFilter Window::filter_after_dictionaries() const {
  const GroupPlan& plan = group_->plan;
  return plan.filter.simplified([&](const ColumnTest& test) -> std::optional<bool> {
    const std::size_t at = plan.position_of(test.leaf());
    const LeafPages& leaf = chunks_[at].leaf;
    if (!dictionary_can_rule_out(test, plan.chunks[at]) || !leaf.dictionary->available())
      return std::nullopt;
    const std::shared_ptr<const Array> entries = leaf.dictionary->get(*leaf.column)->values();
    // Testing a few rows is quicker than testing a large dictionary.
    if (!entries || (chunks_[at].requested && std::cmp_greater(entries->length, rows_.count()))) {
      return std::nullopt;
    }
    const bool none = count_bits(test.predicate.evaluate(*entries).data(), 0, entries->length) == 0;
    return none ? std::optional(false) : std::nullopt;
  });
}

void Window::test_rows() {
  const FileFilter filter = filter_after_dictionaries();
  if (filter.never()) rows_ = {};
  const std::vector<LeafPages> tested = leaves(&ChunkPlan::for_filter);
  const bool keep = worth_keeping(tested, *group_->query);
  const auto pieces = std::make_shared<std::vector<Piece>>(cut_pieces(group_, rows_, tested));
  matches_.resize(pieces->size());
  for (std::size_t at = 0; at < chunks_.size(); ++at) {
    if (!group_->plan.chunks[at].for_output) chunks_[at].leaf.pages.clear();
  }
  await_jobs(Awaiting::matches, pieces->size(), [this, filter, keep, pieces](std::size_t at) {
    matches_[at] = filter_piece(std::move((*pieces)[at]), filter, keep);
  });
}

void Window::gather(PageRound& round, Done done) {
  step_ = Step::gather;
  done_ = std::move(done);
  if (rows_.empty()) {
    chunks_.clear();
    return finish();
  }
  ask_for_pages(round);
}

}  // namespace marquet
