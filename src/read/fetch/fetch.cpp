#include "read/fetch/fetch.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/fail.hpp"
#include "cache/flights.hpp"
#include "marquet/row_group_reader.hpp"
#include "read/fetch/kept_bytes.hpp"
#include "read/fetch/requests.hpp"

namespace marquet {
namespace {

/// One round of requests, and the ranges that wait for them.
class Fetch {
 public:
  Fetch(std::shared_ptr<const Object> object, Buffer tail, std::vector<ByteRange> ranges, Call call,
        Source::RangeCallback done)
      : object_(std::move(object)),
        tail_(std::move(tail)),
        ranges_(std::move(ranges)),
        call_(std::move(call)),
        done_(std::move(done)),
        missing_(ranges_.size()) {}

  static void start(const std::shared_ptr<Fetch>& self) {
    self->plan();
    if (self->requests_.empty()) return;
    self->call_.count_requests(self->requests_.size(), 0);
    if (!is_local(self->object_->source->cost())) self->call_.keep_on_caller(false);
    try {
      self->call_.check();
      self->object_->source->read(self->requests_, self->object_->version, self->call_,
                                  [self](std::size_t request, Result<Buffer> reply) {
                                    receive(self, request, std::move(reply));
                                  });
    } catch (...) {
      const Error error = Error::current();
      for (std::size_t at = 0; at < self->requests_.size(); ++at) receive(self, at, error);
    }
  }

 private:
  struct Reply {
    std::vector<std::size_t> ranges;
    std::size_t unserved = 0;
    std::optional<Result<Buffer>> bytes;
    bool arrived = false;
  };

  std::uint64_t tail_offset() const { return object_->size - tail_.size(); }

  /// The part of a range that the tail read did not bring.
  ByteRange before_tail(ByteRange range) const {
    const std::uint64_t end = std::min(range.end(), tail_offset());
    return {range.offset, end > range.offset ? end - range.offset : 0};
  }

  bool inside_object(ByteRange range) const {
    return range.offset <= object_->size && range.length <= object_->size - range.offset;
  }

  /// The requests that hold parts of a range: the first, and one past the last.
  std::pair<std::size_t, std::size_t> requests_for(ByteRange range) const {
    const ByteRange wanted = before_tail(range);
    if (wanted.length == 0 || !inside_object(range)) return {0, 0};
    const auto first = std::ranges::upper_bound(requests_, wanted.offset, {}, &ByteRange::end);
    const auto last = std::ranges::lower_bound(requests_, wanted.end(), {}, &ByteRange::offset);
    return {first - requests_.begin(), last - requests_.begin()};
  }

  void plan() {
    std::vector<ByteRange> wanted;
    for (const ByteRange range : ranges_) {
      if (inside_object(range)) wanted.push_back(before_tail(range));
    }
    requests_ = plan_requests(std::move(wanted), object_->source->cost());
    replies_.resize(requests_.size());
    for (std::size_t range = 0; range < ranges_.size(); ++range) {
      const auto [first, last] = requests_for(ranges_[range]);
      missing_[range] = last - first;
      for (std::size_t request = first; request < last; ++request) {
        replies_[request].ranges.push_back(range);
        ++replies_[request].unserved;
      }
      if (first == last) serve(range);
    }
  }

  static void receive(const std::shared_ptr<Fetch>& self, std::size_t request,
                      Result<Buffer> bytes) {
    std::vector<std::size_t> complete;
    {
      const std::lock_guard lock(self->mutex_);
      if (request >= self->replies_.size() || self->replies_[request].arrived) return;
      Reply& reply = self->replies_[request];
      reply.arrived = true;
      if (bytes.ok()) self->call_.count_requests(0, bytes.value().size());
      reply.bytes = std::move(bytes);
      for (const std::size_t range : reply.ranges) {
        if (--self->missing_[range] == 0) complete.push_back(range);
      }
    }
    if (complete.empty()) return;
    // Copying and parsing must not hold up the thread that receives the other replies.
    self->call_.post([self, complete = std::move(complete)] {
      for (const std::size_t range : complete) self->serve(range);
    });
  }

  void serve(std::size_t range) {
    Result<Buffer> bytes = attempt([&] { return assemble(ranges_[range]); });
    {
      const auto [first, last] = requests_for(ranges_[range]);
      const std::lock_guard lock(mutex_);
      for (std::size_t request = first; request < last; ++request) {
        if (--replies_[request].unserved == 0) replies_[request].bytes.reset();
      }
    }
    done_(range, std::move(bytes));
  }

  const Buffer& checked_reply(std::size_t request) {
    const Buffer& bytes = replies_[request].bytes->value();
    if (bytes.size() != requests_[request].length) {
      fail(ErrorKind::io, "asked for {} bytes at offset {}, and got {}", requests_[request].length,
           requests_[request].offset, bytes.size());
    }
    return bytes;
  }

  Buffer assemble(ByteRange range) {
    if (!inside_object(range)) {
      fail(ErrorKind::corrupt, "{} bytes at offset {} lie outside the file of {} bytes",
           range.length, range.offset, object_->size);
    }
    const auto part_of = [&](const Buffer& bytes, std::uint64_t offset) {
      const std::uint64_t begin = std::max(range.offset, offset);
      return bytes.slice(begin - offset, std::min(range.end(), offset + bytes.size()) - begin);
    };
    std::vector<Buffer> parts;
    const auto [first, last] = requests_for(range);
    for (std::size_t request = first; request < last; ++request) {
      parts.push_back(part_of(checked_reply(request), requests_[request].offset));
    }
    if (range.end() > tail_offset()) parts.push_back(part_of(tail_, tail_offset()));
    if (parts.size() == 1) return parts.front();

    BufferBuilder whole;
    whole.reserve(range.length);
    for (const Buffer& part : parts) whole.append(part.span());
    return whole.finish();
  }

  const std::shared_ptr<const Object> object_;
  const Buffer tail_;
  const std::vector<ByteRange> ranges_;
  const Call call_;
  const Source::RangeCallback done_;
  std::vector<ByteRange> requests_;

  std::mutex mutex_;
  std::vector<Reply> replies_;
  std::vector<std::size_t> missing_;  // For each range, how many replies it still waits for.
};

/// Answers from the disk where it can, and leaves there what it has to fetch.
void fetch_through_disk(const std::shared_ptr<const Object>& object,
                        const std::vector<ByteRange>& ranges, const Call& call,
                        const Source::RangeCallback& done) {
  const Buffer tail = tail_of(*object);
  const auto is_stored = [object, tail_offset = object->size - tail.size()](ByteRange range) {
    return range.length != 0 && range.offset < tail_offset;
  };
  std::vector<ByteRange> missing;
  std::vector<std::pair<std::size_t, ByteRange>> places;
  std::vector<std::pair<std::size_t, Buffer>> found;
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    const bool looks = is_stored(ranges[at]) && !call.cancelled();
    if (std::optional<Buffer> kept = looks ? find_on_disk(*object, ranges[at]) : std::nullopt) {
      found.emplace_back(at, std::move(*kept));
    } else {
      places.emplace_back(at, missing.emplace_back(ranges[at]));
    }
  }
  const auto keep = [object, is_stored, places = std::move(places), done](std::size_t at,
                                                                          Result<Buffer> bytes) {
    const auto [place, range] = places[at];
    if (bytes.ok() && is_stored(range)) keep_on_disk(*object, range, bytes.value().span());
    done(place, std::move(bytes));
  };
  Fetch::start(std::make_shared<Fetch>(object, tail, std::move(missing), call, keep));
  for (auto& [at, bytes] : found) done(at, std::move(bytes));
}

}  // namespace

void fetch(const std::shared_ptr<const Object>& object, std::vector<ByteRange> ranges,
           const Call& call, Source::RangeCallback done) {
  if (disk_of(*object) == nullptr) {
    return Fetch::start(std::make_shared<Fetch>(object, tail_of(*object), std::move(ranges), call,
                                                std::move(done)));
  }
  call.post([object, ranges = std::move(ranges), call, done = std::move(done)] {
    const std::optional<Error> error =
        failure_of([&] { fetch_through_disk(object, ranges, call, done); });
    for (std::size_t at = 0; error && at < ranges.size(); ++at) done(at, *error);
  });
}

void fetch_all(const std::shared_ptr<const Object>& object, std::vector<ByteRange> ranges,
               const Call& call, Callback<std::vector<Buffer>> done) {
  if (ranges.empty()) return done(std::vector<Buffer>());
  const auto join = std::make_shared<JoinOf<Buffer>>(ranges.size(), std::move(done));
  fetch(object, std::move(ranges), call,
        [join](std::size_t at, Result<Buffer> bytes) { join->arrive(at, std::move(bytes)); });
}

void fetch_once(const std::shared_ptr<const Object>& object, std::vector<ByteRange> ranges,
                RangeKeeper keeper, const Call& call, Callback<std::vector<Buffer>> done) {
  if (ranges.empty()) return done(std::vector<Buffer>());
  Errand<Buffer> errand{keeper.scope, object->source.get()};
  for (const ByteRange range : ranges)
    errand.names.push_back({object->key, range.offset, range.length});
  errand.done = [join = std::make_shared<JoinOf<Buffer>>(ranges.size(), std::move(done))](
                    std::size_t item, Result<Buffer> bytes, const Arrival&) {
    join->arrive(item, std::move(bytes));
  };
  errand.load = [object, ranges = std::move(ranges), keeper = std::move(keeper)](
                    const std::vector<std::size_t>& items, const Call& shared,
                    const Errand<Buffer>::Land& land) {
    std::vector<std::size_t> missing;
    std::vector<ByteRange> wanted;
    for (const std::size_t& item : items) {
      if (std::optional<Buffer> kept = keeper.find(item)) {
        land({&item, 1}, std::vector<Buffer>{std::move(*kept)});
      } else {
        wanted.push_back(ranges[missing.emplace_back(item)]);
      }
    }
    fetch_all(object, std::move(wanted), shared,
              [missing, keep = keeper.keep, land](Result<std::vector<Buffer>> bytes) {
                land(missing, attempt([&] {
                       for (std::size_t at = 0; at < missing.size(); ++at)
                         keep(missing[at], bytes.value()[at]);
                       return std::move(bytes).value();
                     }));
              });
  };
  run_errand(std::move(errand), call);
}

std::shared_ptr<PagesByRange> answer_when_whole(
    const ChunkRequest& request, std::size_t index,
    const std::shared_ptr<const RowGroupReader::ChunkCallback>& done) {
  const auto answer = [index, done](Result<std::vector<Pages>> by_range) {
    (*done)(index, attempt([&] {
              Pages all;
              for (Pages& some : by_range.value()) std::ranges::move(some, std::back_inserter(all));
              return all;
            }));
  };
  const auto join =
      std::make_shared<PagesByRange>(std::max<std::size_t>(request.ranges.size(), 1), answer);
  if (request.ranges.empty()) join->arrive(0, Pages());
  return join;
}

}  // namespace marquet
