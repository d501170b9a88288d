#include "remote/objects/listing.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include "arrow/value_text.hpp"
#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

constexpr std::size_t most_objects = 10'000'000;
constexpr std::size_t most_pages = 100'000;
constexpr std::uint64_t longest_page = 64 << 20;

/// Keys after `after`, and up to `last` unless that is empty. Each of its pages needs the one
/// before.
struct Stretch {
  std::string after;
  std::string last;
  std::string token;
  std::deque<ObjectVersion> objects;  // Millions of them, which a vector would hold thrice to grow.
};

/// The first page comes alone. If there are more, and landmarks, the stretches between those are
/// listed side by side. That rests on the order of the keys, so a server that breaks it is listed
/// from start to end.
class BucketListing : public std::enable_shared_from_this<BucketListing> {
 public:
  BucketListing(std::shared_ptr<const Server> server, ListingProtocol protocol,
                const ObjectLocation& folder, ListOptions options, Callback<FoundVersions> done)
      : server_(std::move(server)),
        protocol_(std::move(protocol)),
        root_(folder.root),
        folder_(folder.key + (folder.key.empty() || folder.key.ends_with('/') ? "" : "/")),
        prefix_(folder_ + options.prefix),
        options_(std::move(options)),
        done_(std::move(done)) {}

  void start(const Call& call) {
    const auto self = shared_from_this();
    ask(first_, call, then_here(failing(done_), [self, call] {
          if (self->first_.token.empty() || !self->options_.landmarks)
            return self->list_the_rest({}, call.next_round());
          // They are asked for even where they are of no use, since the answer may end the listing.
          self->options_.landmarks(then<std::vector<std::string>>(
              call, failing(self->done_), [self, call](std::vector<std::string> paths) {
                const Call next = paths.empty() ? after_every_round(call) : call.next_round();
                if (!self->is_ordered_ || !self->protocol_.starts_anywhere ||
                    self->first_.objects.empty())
                  paths.clear();
                self->list_the_rest(paths, next);
              }));
        }));
  }

 private:
  void list_the_rest(const std::vector<std::string>& landmarks, const Call& call) {
    rest_ = {{.after = first_.objects.empty() ? "" : first_.objects.back().location,
              .token = first_.token}};
    for (const std::string& path : landmarks) {
      const std::string key = folder_ + path;
      if (!key.starts_with(prefix_) || key <= rest_.back().after) continue;
      rest_.back().last = key;
      rest_.push_back({.after = key});
    }
    const auto self = shared_from_this();
    for_each(
        call, first_.token.empty() ? 0 : rest_.size(), rest_.size(),
        [self, call](std::size_t at, const Done& ended) {
          self->list_stretch(self->rest_[at], call, ended);
        },
        then_here(failing(done_), [self, call] { self->finish(call); }));
  }

  void list_stretch(Stretch& stretch, const Call& call, const Done& done) {
    ask(stretch, call, then_here(done, [self = shared_from_this(), &stretch, call, done] {
          const bool is_given_up = !self->is_ordered_ && self->rest_.size() > 1;
          if (stretch.token.empty() || is_given_up) return done({});
          self->list_stretch(stretch, call.next_round(), done);
        }));
  }

  void ask(Stretch& stretch, const Call& call, const Done& done) {
    std::string url = protocol_.url_of({.prefix = prefix_,
                                        .recursive = options_.recursive,
                                        .after = stretch.token.empty() ? stretch.after : "",
                                        .token = stretch.token});
    HttpOptions http = server_->http;
    http.max_body_bytes = longest_page;
    send({.url = std::move(url), .headers = server_->headers}, std::move(http), call,
         [self = shared_from_this(), &stretch, call, done](Result<HttpResponse> response) {
           call.post([self, &stretch, call, done, response]() mutable {
             const auto error = failure_of([&] { self->take(stretch, response.value(), call); });
             done(error ? std::optional(error->within(printable(self->root_ + self->prefix_)))
                        : error);
           });
         });
  }

  void take(Stretch& stretch, const HttpResponse& response, const Call& call) {
    call.count_requests(1, response.body.size());
    const bool is_empty =
        stretch.token.empty() && protocol_.is_empty != nullptr && protocol_.is_empty(response);
    if (!response.ok() && !is_empty) throw server_->explain(response);
    ListingPage page = response.ok() ? protocol_.parse(response) : ListingPage();
    stretch.token = std::move(page.next_token);
    const std::size_t before = stretch.objects.size();
    for (ObjectVersion& object : page.objects) {
      if (stretch.objects.empty() && object.location == stretch.after) continue;
      if (object.location <=
          (stretch.objects.empty() ? stretch.after : stretch.objects.back().location))
        is_ordered_ = false;
      if (!stretch.last.empty() && object.location >= stretch.last) stretch.token.clear();
      if (stretch.last.empty() || object.location <= stretch.last)
        stretch.objects.push_back(std::move(object));
    }

    const std::lock_guard lock(mutex_);
    if (!stretch.token.empty() && !tokens_.emplace(&stretch, stretch.token).second) {
      fail(ErrorKind::io, "the server's listing goes round in a loop");
    }
    objects_ += stretch.objects.size() - before;
    if (objects_ > most_objects || tokens_.size() > most_pages) {
      fail(ErrorKind::limit_exceeded, "the listing has over {} objects or {} pages", most_objects,
           most_pages);
    }
  }

  void finish(const Call& call) {
    if (!is_ordered_ && rest_.size() > 1) {
      tokens_.clear();
      objects_ = 0;
      return list_the_rest({}, after_every_round(call));
    }
    FoundVersions found{.call = first_.token.empty() ? call : after_every_round(call)};
    rest_.push_front(std::move(first_));
    found.objects.reserve(objects_ + rest_.front().objects.size());
    for (Stretch& stretch : rest_) {
      for (; !stretch.objects.empty(); stretch.objects.pop_front()) {
        ObjectVersion& object = stretch.objects.front();
        // Consoles mark a folder with an empty object whose key ends in a slash.
        if (object.location.ends_with('/') || !object.location.starts_with(prefix_)) continue;
        object.location.insert(0, root_);
        found.objects.push_back(std::move(object));
      }
    }
    // Some stores list in no order, or in one of their own.
    if (!is_ordered_) std::ranges::sort(found.objects, {}, &ObjectVersion::location);
    done_(std::move(found));
  }

  const std::shared_ptr<const Server> server_;
  const ListingProtocol protocol_;
  const std::string root_;
  const std::string folder_;
  const std::string prefix_;
  const ListOptions options_;
  const Callback<FoundVersions> done_;

  Stretch first_;
  std::deque<Stretch> rest_;
  std::atomic<bool> is_ordered_ = true;

  std::mutex mutex_;
  std::set<std::pair<const Stretch*, std::string>> tokens_;
  std::size_t objects_ = 0;
};

}  // namespace

void list_bucket(std::shared_ptr<const Server> server, ListingProtocol protocol,
                 const ObjectLocation& folder, ListOptions options, const Call& call,
                 Callback<FoundVersions> done) {
  std::make_shared<BucketListing>(std::move(server), std::move(protocol), folder,
                                  std::move(options), std::move(done))
      ->start(call);
}

std::uint64_t listed_size(std::string_view text, std::string_view key) {
  const std::optional<std::uint64_t> size = parse_unsigned(text);
  if (!size) fail(ErrorKind::io, "the server's listing gives no size for {}", quote(key));
  return *size;
}

std::optional<std::chrono::system_clock::time_point> parse_instant(std::string_view text) {
  const auto like = parse_like(text, DataType::timestamp(TimeUnit::nano, "UTC"));
  const auto exact = like ? exactly_as(*like, DataType::timestamp(TimeUnit::nano, "UTC")) : like;
  if (!exact) return std::nullopt;
  return std::chrono::system_clock::time_point(
      std::chrono::nanoseconds(exact->get<Timestamp>()->count));
}

}  // namespace marquet
