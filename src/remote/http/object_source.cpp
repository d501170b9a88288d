#include "remote/http/object_source.hpp"

#include "base/fail.hpp"
#include "base/process.hpp"
#include "remote/http/content_coding.hpp"
#include "remote/http/exchange.hpp"
#include "remote/http/url.hpp"
#include "storage/source.hpp"
#include "storage/stored_source.hpp"

namespace marquet {
namespace {

/// Holds the footer and the indexes of a lookup, for files of up to about 250 MB. Each 100 kB more
/// would add a twentieth of a round trip to every opening.
constexpr std::uint64_t single_object_tail_bytes = 384 << 10;

/// Where the size must be learned first, this much of the start is asked for, which is all of a
/// small object.
constexpr std::uint64_t sizing_bytes = 32 << 10;

/// From a server that ignores ranges, an object up to this size is fetched once and kept. A larger
/// one is streamed from its start for each range.
constexpr std::uint64_t largest_kept_object = std::uint64_t{1} << 30;

constexpr int most_restarts = 4;

/// Starts the version of an object whose offsets count its bytes once they are decompressed.
constexpr std::string_view decoded_mark = "decoded ";

bool refuses_range(const HttpResponse& response) {
  return response.status == 400 || response.status == 416 || response.status == 501;
}

class ObjectSource final : public StoredSource, public std::enable_shared_from_this<ObjectSource> {
 public:
  ObjectSource(std::shared_ptr<const Server> server, RemoteObject object)
      : server_(std::move(server)), object_(std::move(object)) {}

  std::string name() const override { return object_.name; }
  std::string location() const override { return object_.location; }
  std::string identity() const override { return object_.identity; }
  std::optional<std::uint64_t> known_size() const override { return object_.size; }

  std::uint64_t tail_bytes() const override {
    return object_.size ? short_tail_bytes(object_.size) : single_object_tail_bytes;
  }

  CostModel cost() const override {
    CostModel cost = server_->meter->cost();
    cost.connections = server_->http.connections;
    return cost;
  }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    start({std::max<std::uint64_t>(length, 1), call, std::move(done)});
  }

  void read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
            RangeCallback done) override {
    const auto shared_done = std::make_shared<const RangeCallback>(std::move(done));
    const Learned learned = what_is_learned();
    const bool kept = learned.whole && (version.empty() || version == learned.whole->version);
    if (!kept && version.starts_with(decoded_mark)) {
      return decode_and_read(std::move(ranges), version, call, *shared_done);
    }
    for (std::size_t index = 0; index < ranges.size(); ++index) {
      const ByteRange range = ranges[index];
      if (kept || range.length == 0) {
        (*shared_done)(index, attempt_on(object_.name, [&] {
                         if (range.length == 0) return Buffer();
                         check_range(range, learned.whole->object_bytes);
                         return learned.whole->bytes.slice(range.offset, range.length);
                       }));
        continue;
      }
      fetch(Download::of_range(range, version), learned.redirected_to, call,
            [this, shared_done, index, pinned = !version.empty()](Download& download,
                                                                  Result<HttpResponse> response) {
              (*shared_done)(index, attempt_on(object_.name, [&] {
                               check_success(response.value(), pinned);
                               return download.take_bytes();
                             }));
            });
    }
  }

 private:
  struct Learned {
    std::string redirected_to;
    bool is_direct = false;  // Whether the bytes came from the object's own host.
    std::optional<Tail> whole;
  };

  struct TailRead {
    std::uint64_t length;
    Call call;
    Callback<Tail> done;
    std::optional<Tail> coded_tail;  // Held while the object's start is looked at.
    int restarts = 0;
  };

  /// Gives the tail, or nothing if it has started another step.
  using TailStep = std::optional<Tail> (ObjectSource::*)(const TailRead&, Download&,
                                                         const HttpResponse&);

  /// For a handle that was made from saved metadata, and so has not fetched the object.
  void decode_and_read(std::vector<ByteRange> ranges, const std::string& version, const Call& call,
                       const RangeCallback& done) {
    read_tail(tail_bytes(), call,
              [self = shared_from_this(), ranges = std::move(ranges), version, call,
               done](Result<Tail> tail) {
                const Result<bool> same = attempt([&] {
                  if (tail.value().version != version) fail_changed();
                  return true;
                });
                if (same.ok()) return self->read(ranges, version, call, done);
                const Error error =
                    tail.ok() ? same.error().within(self->object_.name) : tail.error();
                for (std::size_t index = 0; index < ranges.size(); ++index) done(index, error);
              });
  }

  static Download guess_of_start(const TailRead& read) {
    return Download::of_guess({0, std::min(read.length, sizing_bytes)});
  }

  Learned what_is_learned() const {
    const auto lock = lock_against_fork();
    return learned_;
  }

  void fetch(Download wanted, std::string shortcut, const Call& call,
             std::function<void(Download&, Result<HttpResponse>)> done) {
    const auto download = std::make_shared<Download>(std::move(wanted));
    download->take_version_from(server_->version_header);
    // Once the host is known to have the bytes itself, it is asked for ranges.
    const bool resolves = server_->signs_ranges && !what_is_learned().is_direct;
    exchange({.url = object_.url, .headers = server_->headers}, server_->http,
             {download, server_->meter, server_->hedge, std::move(shortcut), resolves}, call,
             [self = shared_from_this(), download,
              done = std::move(done)](Result<HttpResponse> response) {
               if (response.ok()) self->note_place(response.value());
               done(*download, std::move(response));
             });
  }

  /// Saves later reads the round trip of a redirect. A signed request must start at its own URL.
  void note_place(const HttpResponse& response) {
    if (!response.ok() || server_->http.authorizer) return;
    const bool is_direct = server_->signs_ranges &&
                           Url::parse(response.url).origin() == Url::parse(object_.url).origin();
    const auto lock = lock_against_fork();
    learned_.is_direct = is_direct;
    learned_.redirected_to = response.url == object_.url ? "" : response.url;
  }

  void check_success(const HttpResponse& response, bool pinned) const {
    if (response.ok()) return;
    const int status = response.status;
    if (status == 412 || (pinned && (status == 404 || status == 416))) fail_changed();
    if (status == 416) fail(ErrorKind::corrupt, "a read reaches past the end (HTTP 416)");
    throw server_->explain(response);
  }

  void start(const TailRead& read) {
    if (server_->takes_suffixes || read.length == whole_object) {
      return step(read, Download::of_suffix(read.length), &ObjectSource::after_suffix);
    }
    const std::uint64_t size = object_.size.value_or(0);
    step(read, size == 0 ? guess_of_start(read) : Download::of_guess(tail_range(read.length, size)),
         &ObjectSource::after_guess);
  }

  /// A read of a whole object wants no version in particular, so it begins again if that is
  /// replaced between its requests, as a table's hint or an index's root may well be.
  void step(const TailRead& read, Download wanted, TailStep next) {
    fetch(std::move(wanted), {}, read.call,
          [this, read, next](Download& download, Result<HttpResponse> response) {
            auto tail = attempt_on(object_.name,
                                   [&] { return (this->*next)(read, download, response.value()); });
            if (!tail.ok() && tail.error().kind() == ErrorKind::changed &&
                read.length == whole_object && read.restarts < most_restarts) {
              read.call.count(&Stats::retries);
              return start({read.length, read.call, read.done, std::nullopt, read.restarts + 1});
            }
            if (!tail.ok()) return read.done(tail.error());
            if (tail.value()) read.done(std::move(*tail.value()));
          });
  }

  std::nullopt_t fall_back(const TailRead& read, Download wanted, TailStep next) {
    read.call.count(&Stats::retries);
    step(read, std::move(wanted), next);
    return std::nullopt;
  }

  std::nullopt_t ask_by_offset(const TailRead& read, const Download& earlier) {
    const ByteRange range = tail_range(read.length, *earlier.object_bytes());
    return fall_back(read, Download::of_range(range, earlier.version(), largest_kept_object),
                     &ObjectSource::after_last);
  }

  std::optional<Tail> after_suffix(const TailRead& read, Download& download,
                                   const HttpResponse& response) {
    if (download.declined()) {
      if (download.object_bytes()) return ask_by_offset(read, download);
      return fall_back(read, Download::of_whole(), &ObjectSource::after_last);
    }
    if (!refuses_range(response) || read.length == whole_object) {
      return after_last(read, download, response);
    }
    return fall_back(read, Download::of_range({0, 1}, {}), &ObjectSource::after_first_byte);
  }

  std::optional<Tail> after_guess(const TailRead& read, Download& download,
                                  const HttpResponse& response) {
    if (response.status == 416) {
      const bool is_empty = download.range()->offset == 0;
      if (is_empty) return fall_back(read, Download::of_whole(), &ObjectSource::after_last);
      // It is much shorter than it was said to be.
      return fall_back(read, guess_of_start(read), &ObjectSource::after_guess);
    }
    if (!response.ok() || !download.object_bytes()) return after_last(read, download, response);
    const ByteRange tail = tail_range(read.length, *download.object_bytes());
    if (download.range() == tail) return after_last(read, download, response);
    read.call.count_requests(1, download.received());
    step(read, Download::of_range(tail, download.version()), &ObjectSource::after_last);
    return std::nullopt;
  }

  std::optional<Tail> after_first_byte(const TailRead& read, Download& download,
                                       const HttpResponse& response) {
    if (response.ok() && download.object_bytes()) return ask_by_offset(read, download);
    return fall_back(read, Download::of_whole(), &ObjectSource::after_last);
  }

  std::optional<Tail> after_last(const TailRead& read, Download& download,
                                 const HttpResponse& response) {
    check_success(response, false);
    if (server_->is_folder != nullptr && server_->is_folder(response)) {
      fail(ErrorKind::not_found, "it is a folder, not an object");
    }
    if (!download.object_bytes()) fail(ErrorKind::io, "the server does not tell the object's size");
    Tail tail{download.take_bytes(), *download.object_bytes(), download.version()};
    const std::optional<Stream> coding = coding_of(response, tail);
    if (!coding) return settle(read, std::move(tail), false);
    if (tail.bytes.size() == tail.object_bytes)
      return after_coded_whole(read, *coding, std::move(tail));
    TailRead probing = read;
    probing.coded_tail = tail;
    return fall_back(
        probing,
        Download::of_range({0, std::min(tail.object_bytes, coded_start_bytes)}, tail.version),
        &ObjectSource::after_coded_start);
  }

  // Ranges count the bytes as they are stored, so Parquet inside a Content-Encoding must be held
  // whole. Anything else is left as it is, for its reader to decompress as a stream.
  std::optional<Tail> after_coded_start(const TailRead& read, Download& download,
                                        const HttpResponse& response) {
    check_success(response, true);
    const Tail& tail = *read.coded_tail;
    const std::optional<Stream> coding = coding_of(response, tail);
    if (!coding || !holds_parquet(*coding, download.take_bytes().span()))
      return settle(read, tail, false);
    return fall_back(read, Download::of_whole(), &ObjectSource::after_last);
  }

  std::optional<Tail> after_coded_whole(const TailRead& read, Stream coding, Tail whole) {
    if (!holds_parquet(coding, whole.bytes.span())) return settle(read, std::move(whole), false);
    // The network's thread must not wait for this.
    read.call.post([self = shared_from_this(), read, coding, whole] {
      read.done(attempt_on(self->object_.name, [&] {
        const Buffer plain = decoded(coding, whole.bytes.span(), read.call);
        return self->settle(read, {plain, plain.size(), std::string(decoded_mark) + whole.version},
                            true);
      }));
    });
    return std::nullopt;
  }

  /// Cuts `tail` to the length that was asked for. If it is longer, it is the whole object.
  Tail settle(const TailRead& read, Tail tail, bool was_decoded) {
    std::optional<Tail> whole;
    if (was_decoded || tail.bytes.size() > read.length) {
      whole = tail;
      const ByteRange range = tail_range(read.length, tail.object_bytes);
      tail.bytes = tail.bytes.slice(range.offset, range.length);
      if (!was_decoded) read.call.count(&Stats::bytes_fetched, range.offset);
    }
    const auto lock = lock_against_fork();
    learned_.whole.swap(whole);
    return tail;
  }

  const std::shared_ptr<const Server> server_;
  const RemoteObject object_;
  Learned learned_;  // Under `lock_against_fork`.
};

}  // namespace

std::shared_ptr<Source> object_source(std::shared_ptr<const Server> server, RemoteObject object) {
  return std::make_shared<ObjectSource>(std::move(server), std::move(object));
}

}  // namespace marquet
