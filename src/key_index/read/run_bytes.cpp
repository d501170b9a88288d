#include "key_index/read/run_bytes.hpp"

#include <algorithm>

#include "marquet/cache.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/requests.hpp"
#include "read/open/handle.hpp"
#include "read/plan/index_store.hpp"

namespace marquet::key_index {
namespace {

/// What a round of probing counts as, besides its bytes.
constexpr std::uint64_t bytes_worth_a_probe = std::uint64_t{256} << 10;

/// Maps that cost less than the round which their pieces would take.
constexpr std::uint64_t cheap_maps_bytes = std::uint64_t{768} << 10;

/// Ranges of different lengths start at one offset.
std::string cache_name(const Object& run, ByteRange range) {
  return fmt::format("{} {}", run.key, range.length);
}

std::optional<Buffer> find_bytes(ArtifactCache& cache, const Object& run, ByteRange range) {
  const auto kept = std::dynamic_pointer_cast<const BytesArtifact>(
      cache.find(cache_name(run, range), ArtifactKind::index_bytes, range.offset));
  return kept && kept->bytes.size() == range.length ? std::optional(kept->bytes) : std::nullopt;
}

void keep_bytes(ArtifactCache& cache, const Object& run, ByteRange range, ByteSpan bytes) {
  cache.keep(cache_name(run, range), ArtifactKind::index_bytes, range.offset,
             std::make_shared<BytesArtifact>(bytes));
}

bool has_room_for(const OpenOptions& options, std::uint64_t bytes) {
  if (options.one_shot) return false;
  const auto* cache = dynamic_cast<const Cache*>(artifacts_of(options).get());
  // An entry is charged a little more than its bytes.
  const bool fits_own = bytes <= options.index_bytes / 2;
  if (cache == nullptr) return fits_own;
  return cache->admits(bytes + block_bytes) &&
         (fits_own || options.index_bytes == OpenOptions().index_bytes);
}

}  // namespace

RunBytes::RunBytes(const Index& index, std::shared_ptr<Run> run)
    : options_(index.options()), cache_(artifacts_of(options_)), run_(std::move(run)) {}

std::optional<ByteSpan> RunBytes::find_exactly(ByteRange range) {
  const auto [place, is_new] = held_.try_emplace({range.offset, range.length});
  if (is_new && cache_) place->second = find_bytes(*cache_, *run_->object, range);
  return place->second ? std::optional(place->second->span()) : std::nullopt;
}

std::optional<ByteSpan> RunBytes::find(ByteRange range) {
  for (const ByteRange around : {ByteRange{0, run_->entry.bytes()}, run_->entry.maps, range}) {
    const std::optional<ByteSpan> bytes =
        around.contains(range) ? find_exactly(around) : std::nullopt;
    if (bytes) return bytes->subspan(range.offset - around.offset, range.length);
  }
  return std::nullopt;
}

ByteSpan RunBytes::get(ByteRange range) { return find(range).value(); }

void RunBytes::need(ByteRange range) {
  const std::uint64_t whole = run_->entry.bytes();
  if (!find(range)) wanted_.push_back(whole <= bytes_worth_a_probe ? ByteRange{0, whole} : range);
}

void RunBytes::offer_maps(const Contents* contents, std::span<const std::size_t> leaves) {
  const ByteRange all = run_->entry.maps;
  if (contents == nullptr || all.length <= bytes_worth_a_probe / 4) {
    if (all.length <= cheap_maps_bytes) need(all);
    return;
  }
  std::uint64_t bytes = 0;
  for (const std::size_t leaf : leaves) {
    if (!find(contents->maps_of(leaf))) bytes += contents->maps_of(leaf).length;
  }
  if (bytes > cheap_maps_bytes) {
    if (bytes > run_->spent_on_maps || !has_room_for(options_, bytes)) return;
    run_->spent_on_maps = 0;
  }
  for (const std::size_t leaf : leaves) need(contents->maps_of(leaf));
}

void RunBytes::need_map(const Contents& contents, std::size_t leaf, std::size_t file) {
  if (find(contents.maps_of(leaf))) return;
  need(contents.piece_of(leaf, file));
  wants_pieces_of_maps_ = true;
}

std::string_view RunBytes::map(const Contents& contents, std::size_t leaf, std::size_t file) {
  const ByteRange piece = contents.piece_of(leaf, file);
  std::vector<std::string_view>& maps = pieces_[piece.offset];
  if (maps.empty()) {
    const ByteRange column = contents.maps_of(leaf);
    const std::optional<ByteSpan> whole = find(column);
    maps = contents.split_piece(
        leaf, file,
        whole ? whole->subspan(piece.offset - column.offset, piece.length) : get(piece));
  }
  return maps.at(contents.place_on_shelf(file));
}

void RunBytes::fetch(const Call& call, const Done& done) {
  const auto place_of_range = [](ByteRange range) { return Place(range.offset, range.length); };
  std::vector<ByteRange> ranges = std::exchange(wanted_, {});
  std::ranges::sort(ranges, {}, place_of_range);
  ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
  if (std::exchange(wants_pieces_of_maps_, false))
    run_->spent_on_maps += bytes_worth_a_round(run_->object->source->cost());

  const auto hold = [=, this](Result<std::vector<Buffer>> replies) {
    done(failure_of([&] {
      std::uint64_t bytes = 0;
      for (std::size_t at = 0; at < ranges.size(); ++at) {
        const Buffer& reply = replies.value()[at];
        held_[place_of_range(ranges[at])] = reply;
        bytes += reply.size();
      }
      buy_if_due(bytes);
    }));
  };
  if (!cache_) return fetch_all(run_->object, ranges, call, hold);
  fetch_into_cache(ranges, call, hold);
}

void RunBytes::fetch_into_cache(std::vector<ByteRange> ranges, const Call& call,
                                Callback<std::vector<Buffer>> done) const {
  const auto all = std::make_shared<const std::vector<ByteRange>>(ranges);
  const auto find = [cache = cache_, run = run_, all](std::size_t at) {
    return find_bytes(*cache, *run->object, (*all)[at]);
  };
  const auto keep = [cache = cache_, run = run_, all](std::size_t at, const Buffer& bytes) {
    if ((*all)[at] != run->entry.contents)
      keep_bytes(*cache, *run->object, (*all)[at], bytes.span());
  };
  fetch_once(run_->object, std::move(ranges), {cache_, find, keep}, call, std::move(done));
}

void RunBytes::buy_if_due(std::uint64_t bytes) {
  const ByteRange whole{0, run_->entry.bytes()};
  if (!cache_ || whole.length <= bytes_worth_a_probe || !has_room_for(options_, whole.length))
    return;
  const auto price = static_cast<std::int64_t>(whole.length);
  std::int64_t spent = run_->spent += static_cast<std::int64_t>(bytes_worth_a_probe + bytes);
  // The debt keeps a run that is soon pushed out from being bought again at once.
  if (spent < price || !run_->spent.compare_exchange_strong(spent, -4 * price)) return;
  fetch_into_cache({whole},
                   Call({.runtime = {options_.runtime.executor, nullptr, options_.runtime.meter}}),
                   [](const Result<std::vector<Buffer>>&) {});
}

}  // namespace marquet::key_index
