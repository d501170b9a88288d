#include "read/fetch/cache_reader.hpp"

#include <algorithm>
#include <map>

#include "read/fetch/fetch.hpp"

namespace marquet {

namespace {

/// Gives each range its pages. Those outside every range go with the last, for the read to refuse.
std::vector<Pages> pages_by_range(Pages pages, std::span<const ByteRange> ranges) {
  std::vector<Pages> by_range;
  auto next = pages.begin();
  for (const ByteRange& range : ranges) {
    const auto is_past = [&](const Page& page) { return page.range.offset >= range.end(); };
    const auto end =
        &range == &ranges.back() ? pages.end() : std::find_if(next, pages.end(), is_past);
    by_range.emplace_back(std::move_iterator(std::exchange(next, end)), std::move_iterator(end));
  }
  return by_range;
}

/// A reader's own way to load uses the shared call, which the seat keeps running.
Page keeping_seat(Page page, const Arrival& arrival) {
  if (!page.load || CachedRange::has_stored_bytes(page)) return page;
  page.load = [load = std::move(page.load), arrival] {
    Buffer bytes = load();
    arrival.call->settle();
    return bytes;
  };
  return page;
}

}  // namespace

/// One call of `read`. Its ranges that the store lacks are the items of an errand.
class CacheReader::Read {
 public:
  /// One range of one request.
  struct Place {
    std::size_t request;
    std::size_t range;
  };

  ByteRange range(Place place) const { return requests[place.request].ranges[place.range]; }

  CachedRange cached(Place place, const Call& call) const {
    return {shelf, object, requests[place.request].codec, range(place), call};
  }

  const PageShelf shelf;
  const std::shared_ptr<const Object> object;
  const std::vector<ChunkRequest> requests;
  std::vector<Place> missing;
};

void CacheReader::read(const std::shared_ptr<const Object>& object,
                       std::vector<ChunkRequest> requests, const Call& call, ChunkCallback done) {
  const auto read = std::make_shared<Read>(shelf_, object, std::move(requests));
  const auto answer = std::make_shared<const ChunkCallback>(std::move(done));
  std::vector<std::shared_ptr<PagesByRange>> answers;
  Errand<Pages> errand;
  for (std::size_t index = 0; index < read->requests.size(); ++index) {
    const ChunkRequest& request = read->requests[index];
    answers.push_back(answer_when_whole(request, index, answer));
    for (std::size_t at = 0; at < request.ranges.size(); ++at) {
      if (std::optional<Pages> pages = read->cached({index, at}, call).find()) {
        count_hits(call, pages->size());
        answers.back()->arrive(at, std::move(*pages));
        continue;
      }
      read->missing.push_back({index, at});
      errand.names.push_back({object->key + static_cast<char>(request.codec),
                              request.ranges[at].offset, request.ranges[at].length});
    }
  }
  if (read->missing.empty()) return;

  const auto self = shared_from_this();
  errand.scope = self;
  errand.means = object->source.get();
  errand.load = [self, read](const auto& items, const Call& shared, const auto& land) {
    self->load(read, items, shared, land);
  };
  errand.done = [self, read, call, answers = std::move(answers)](
                    std::size_t item, Result<Pages> pages, const Arrival& arrival) {
    const Read::Place place = read->missing[item];
    answers[place.request]->arrive(
        place.range, attempt([&] {
          const CachedRange own = read->cached(place, call);
          for (Page& page : pages.value())
            page = own.loading_through(keeping_seat(std::move(page), arrival));
          if (!arrival.is_own) self->count_hits(call, pages.value().size());
          return std::move(pages).value();
        }));
  };
  run_errand(std::move(errand), call);
}

void CacheReader::count_hits(const Call& call, std::size_t pages) {
  pages_hit_ += pages;
  call.count(&Stats::cache_hits, pages);
}

void CacheReader::load(const std::shared_ptr<const Read>& read,
                       const std::vector<std::size_t>& items, const Call& call,
                       const Errand<Pages>::Land& land) {
  std::vector<ChunkRequest> requests;
  std::vector<std::vector<std::size_t>> items_by_request;
  for (const std::size_t& item : items) {
    const Read::Place place = read->missing[item];
    // Its flight may have landed since the first look.
    if (const std::optional<Pages> pages = read->cached(place, call).find()) {
      count_hits(call, pages->size());
      land({&item, 1}, std::vector<Pages>(1, *pages));
      continue;
    }
    if (requests.empty() ||
        read->missing[items_by_request.back().back()].request != place.request) {
      const ChunkRequest& asked = read->requests[place.request];
      requests.push_back({asked.row_group, asked.column, asked.codec, {}});
      items_by_request.emplace_back();
    }
    requests.back().ranges.push_back(read->range(place));
    items_by_request.back().push_back(item);
  }
  if (requests.empty()) return;
  const auto on_pages = [self = shared_from_this(), read, call, land,
                         all = std::make_shared<const decltype(items_by_request)>(
                             std::move(items_by_request))](std::size_t index, Result<Pages> pages) {
    if (index >= all->size()) return;
    const std::vector<std::size_t>& own = (*all)[index];
    land(own, attempt([&] {
           self->pages_missed_ += pages.value().size();
           std::vector<ByteRange> ranges;
           for (const std::size_t item : own) ranges.push_back(read->range(read->missing[item]));
           std::vector<Pages> by_range = pages_by_range(std::move(pages).value(), ranges);
           for (std::size_t at = 0; at < own.size(); ++at)
             read->cached(read->missing[own[at]], call).keep(by_range[at]);
           return by_range;
         }));
  };
  reader_->read(read->object, std::move(requests), call, on_pages);
}

}  // namespace marquet
