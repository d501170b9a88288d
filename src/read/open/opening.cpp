#include <algorithm>
#include <atomic>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "cache/flights.hpp"
#include "format/footer.hpp"
#include "marquet/cache.hpp"
#include "marquet/loop.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/kept_bytes.hpp"
#include "read/fetch/requests.hpp"
#include "read/open/handle.hpp"
#include "storage/source.hpp"
#include "storage/stored_source.hpp"

namespace marquet {
namespace {

struct FooterArtifact final : Artifact {
  explicit FooterArtifact(std::shared_ptr<const Footer> parsed) : footer(std::move(parsed)) {}
  std::size_t memory_bytes() const override { return sizeof(*this) + footer->memory_bytes(); }
  std::shared_ptr<const Footer> footer;
};

File file_of(std::shared_ptr<const Object> object, Metadata metadata, const OpenOptions& options,
             Stats cost) {
  const auto memory = std::make_shared<HandleMemory>(options.index_bytes);
  const std::shared_ptr<RowGroupReader> reader = options.reader ? options.reader : options.cache;
  const std::shared_ptr<ArtifactCache> artifacts = artifacts_of(options);
  cost.file_bytes = object->size;
  cost.row_groups_total = metadata.row_groups().size();
  return File(std::make_shared<const File::Handle>(
      File::Handle{.name = object->source->name(),
                   .object = std::move(object),
                   .metadata = std::move(metadata),
                   .reader = reader ? reader : default_row_group_reader(),
                   .has_users_reader = options.reader != nullptr,
                   .memory = memory,
                   .artifacts = artifacts || options.one_shot ? artifacts : memory,
                   .ahead_bytes = options.index_bytes / 2,
                   .one_shot = options.one_shot,
                   .from_saved_metadata = !options.metadata.empty(),
                   .runtime = options.runtime,
                   .opening = cost}));
}

/// From a source to a handle: the tail, then the rest of the footer if the tail lacks some.
class Opening : public std::enable_shared_from_this<Opening> {
 public:
  Opening(std::shared_ptr<Source> source, OpenOptions options, Call call, Callback<File> done)
      : name_(source->name()),
        options_(std::move(options)),
        call_(std::move(call)),
        done_(std::move(done)) {
    object_->source = std::move(source);
    object_->limits = options_.limits;
    object_->tiers = tiers_of(options_);
    options_.artifacts = artifacts_of(options_);
  }

  void start() {
    const auto self = shared_from_this();
    if (!options_.metadata.empty()) {
      return then(call_, failed(), [self] { self->load_saved(self->options_.metadata); })({});
    }
    if (object_->tiers && is_worth_remembering(*object_->source))
      return then(call_, failed(), [self] { self->ask_cache(); })({});
    then_here(failed(), [&] { fetch_tail(call_); })({});
  }

 private:
  Done failed() {
    return [self = shared_from_this()](std::optional<Error> error) {
      self->end(error->within(self->name_));
    };
  }

  void end(Result<File> result) {
    if (!ended_.exchange(true)) std::exchange(done_, nullptr)(std::move(result));
  }

  std::uint64_t tail_length() const {
    const std::uint64_t length =
        options_.tail_bytes ? *options_.tail_bytes : object_->source->tail_bytes();
    return std::max<std::uint64_t>(length, footer_suffix_bytes);
  }

  void request_tail(const Call& call, const Callback<Tail>& done) const {
    call.check();
    call.count_requests(1, 0);
    if (!is_local(object_->source->cost())) call.keep_on_caller(false);
    object_->source->read_tail(tail_length(), call, [call, done](Result<Tail> tail) {
      if (tail.ok()) call.count_requests(0, tail.value().bytes.size());
      done(std::move(tail));
    });
  }

  void count_round(std::uint64_t requests, std::uint64_t bytes) {
    cost_.requests += requests;
    cost_.bytes_fetched += bytes;
    ++cost_.rounds;
  }

  void use_fetched(const Tail& tail) {
    count_round(1, tail.bytes.size());
    is_new_ = true;
    read_tail(tail);
  }

  void fetch_tail(const Call& call) {
    last_ = call;
    request_tail(call, then<Tail>(call, failed(), [self = shared_from_this()](const Tail& tail) {
                   self->use_fetched(tail);
                 }));
  }

  void ask_cache() {
    const std::optional<Sighting> known = recall(*object_->tiers, *object_->source);
    if (!known) return share_tail();
    if (options_.listed_version.empty() && options_.table_mark.empty()) return confirm(known->tail);
    const bool is_current = options_.table_mark.empty()
                                ? known->tail.version == options_.listed_version
                                : known->table_mark == options_.table_mark;
    is_current ? read_tail(known->tail) : share_tail();
  }

  /// Another's request may have left before the object was last written.
  void share_tail() {
    const auto self = shared_from_this();
    const bool is_vouched_for = !options_.listed_version.empty() || !options_.table_mark.empty();
    const FlightName name{fmt::format("{}\n{}\n{}", options_.listed_version, options_.table_mark,
                                      object_->source->identity()),
                          tail_length()};
    const auto load = [self](const std::vector<std::size_t>& items, const Call& shared,
                             const Errand<Tail>::Land& land) {
      self->request_tail(shared, [items, land](Result<Tail> tail) {
        land(items, attempt([&] { return std::vector<Tail>{std::move(tail).value()}; }));
      });
    };
    const auto done = [self, is_vouched_for](std::size_t, Result<Tail> tail,
                                             const Arrival& arrival) {
      then<Tail>(self->call_, self->failed(),
                 [self, is_vouched_for, is_own = arrival.is_own](const Tail& shared) {
                   if (is_own) return self->use_fetched(shared);
                   is_vouched_for ? self->read_tail(shared) : self->confirm(shared);
                 })(std::move(tail));
    };
    run_errand<Tail>({object_->tiers, object_->source.get(), {name}, load, done}, call_);
  }

  void confirm(const Tail& tail) {
    // A user's source that overlooks the condition would pass the old rows off as current.
    const bool heeds_versions = dynamic_cast<const StoredSource*>(object_->source.get()) != nullptr;
    if (!heeds_versions || !is_lasting(tail.version)) return fetch_tail(call_);
    has_version(object_->source, tail.version, call_,
                then<bool>(call_, failed(), [self = shared_from_this(), tail](bool is_same) {
                  self->count_round(1, is_same ? 1 : 0);
                  is_same ? self->read_tail(tail) : self->fetch_tail(self->call_.next_round());
                }));
  }

  void identify(std::uint64_t size, const std::string& version) {
    object_->size = size;
    object_->version = version;
    object_->key = key_of(*object_->source, version, size);
    object_->has_lasting_key =
        object_->tiers && is_lasting(version) && is_worth_remembering(*object_->source);
  }

  void load_saved(const Buffer& blob) {
    const auto footer = with_int96_unit(options_.int96_unit, [&](TimeUnit unit) {
      return load_saved_footer(blob, options_.limits, unit);
    });
    const std::optional<std::uint64_t> size = object_->source->known_size();
    if (size && *size != footer->context.file_bytes) {
      fail(ErrorKind::changed, "it has {} bytes, but the saved metadata is of a file of {}", *size,
           footer->context.file_bytes);
    }
    identify(footer->context.file_bytes, footer->context.object_version);
    finish(footer);
  }

  void read_tail(const Tail& tail) {
    if (tail.bytes.size() > tail.object_bytes ||
        tail.bytes.size() < std::min<std::uint64_t>(tail.object_bytes, footer_suffix_bytes)) {
      fail(ErrorKind::io, "the source gave {} bytes as the tail of {}", tail.bytes.size(),
           tail.object_bytes);
    }
    identify(tail.object_bytes, tail.version);
    object_->tail = tail.bytes;

    const std::uint64_t length =
        footer_length(tail.bytes.span(), tail.object_bytes, options_.limits);
    if (const auto kept = cached_footer()) return finish(kept->footer);
    const ByteRange range{tail.object_bytes - footer_suffix_bytes - length, length};
    // Reading a short tail again is cheaper than copying a long footer to join it on.
    auto from = std::make_shared<Object>(*object_);
    if (length / 16 > tail.bytes.size()) from->tail = {};
    const std::uint64_t tail_offset = from->size - from->tail.size();
    if (range.offset >= tail_offset)
      return parse(tail.bytes.slice(range.offset - tail_offset, length));

    const ByteRange missing{range.offset, std::min(range.end(), tail_offset) - range.offset};
    const Call round = last_.next_round();
    fetch_all(from, {range}, round,
              then<std::vector<Buffer>>(
                  call_, failed(), [=, self = shared_from_this()](const auto& bytes) {
                    // The disk may have had it.
                    if (round.next_round().round() != round.round())
                      self->count_round(plan_requests({missing}, from->source->cost()).size(),
                                        missing.length);
                    if (const auto error = failure_of([&] { self->parse(bytes.front()); })) {
                      forget_on_disk(*from, range);
                      throw Error(*error);
                    }
                  }));
  }

  /// Handles that read INT96 in different units have different schemas.
  std::uint64_t footer_key() const {
    return options_.int96_unit ? 1 + static_cast<std::uint64_t>(*options_.int96_unit) : 0;
  }

  std::shared_ptr<const FooterArtifact> cached_footer() const {
    if (!options_.artifacts) return nullptr;
    return std::dynamic_pointer_cast<const FooterArtifact>(
        options_.artifacts->find(object_->key, ArtifactKind::footer, footer_key()));
  }

  void parse(const Buffer& thrift) {
    // What a cache holds must not keep the whole tail alive.
    const Buffer owned = options_.artifacts ? Buffer::copy_of(thrift.span()) : thrift;
    const auto footer = with_int96_unit(options_.int96_unit, [&](TimeUnit unit) {
      return parse_footer(owned, {object_->size, object_->version, options_.limits, unit});
    });
    if (options_.artifacts) {
      options_.artifacts->keep(object_->key, ArtifactKind::footer, footer_key(),
                               std::make_shared<FooterArtifact>(footer));
    }
    finish(footer);
  }

  void finish(std::shared_ptr<const Footer> footer) {
    if (is_new_ && object_->has_lasting_key) remember(*object_, options_.table_mark);
    if (object_->tiers && !object_->tail.empty()) {
      keep_tail(*object_);
      if (!options_.one_shot) object_->tail = {};
    }
    end(file_of(object_, Metadata(std::move(footer)), options_, cost_));
  }

  const std::string name_;
  OpenOptions options_;
  const Call call_;
  Call last_ = call_;  // Of the round that brought the tail.
  Callback<File> done_;
  std::atomic<bool> ended_ = false;
  const std::shared_ptr<Object> object_ = std::make_shared<Object>();
  Stats cost_;
  bool is_new_ = false;  // Whether it fetched the tail itself.
};

}  // namespace

std::shared_ptr<ArtifactCache> artifacts_of(const OpenOptions& options) {
  return options.artifacts ? options.artifacts : options.cache;
}

std::shared_ptr<const CacheTiers> tiers_of(const OpenOptions& options) {
  return options.cache ? options.cache->tiers() : nullptr;
}

std::shared_ptr<CacheStore> store_of_table(const OpenOptions& options) {
  constexpr std::uint64_t own_budget = std::uint64_t{384} << 20;
  return options.cache ? std::make_shared<CacheStore>(options.cache->tiers()->memory)
                       : std::make_shared<CacheStore>(own_budget);
}

void has_version(const std::shared_ptr<Source>& source, const std::string& version,
                 const Call& call, Callback<bool> done) {
  call.count_requests(1, 0);
  source->read({{0, 1}}, version, call,
               [source, call, done = std::move(done)](std::size_t, Result<Buffer> byte) {
                 if (byte.ok()) call.count_requests(0, byte.value().size());
                 const ErrorKind kind = byte.ok() ? ErrorKind::changed : byte.error().kind();
                 done(kind == ErrorKind::changed || kind == ErrorKind::not_found
                          ? Result<bool>(byte.ok())
                          : byte.error());
               });
}

void share_one_cache(OpenOptions& options) {
  if (options.one_shot || artifacts_of(options)) return;
  options.artifacts = std::make_shared<Cache>(CacheOptions{.memory_bytes = options.index_bytes});
}

File open_outlined(std::shared_ptr<Source> source, Metadata metadata, bool is_versioned,
                   const OpenOptions& options) {
  const std::string& version = metadata.object_version();
  std::string key = key_of(*source, version, metadata.file_bytes());
  const bool has_lasting_key =
      options.cache && is_lasting(version) && is_worth_remembering(*source);
  auto object = std::make_shared<const Object>(Object{.source = std::move(source),
                                                      .version = is_versioned ? version : "",
                                                      .key = std::move(key),
                                                      .size = metadata.file_bytes(),
                                                      .limits = options.limits,
                                                      .tiers = tiers_of(options),
                                                      .has_lasting_key = has_lasting_key});
  return file_of(std::move(object), std::move(metadata), options, {});
}

void File::open_async(std::shared_ptr<Source> source, OpenOptions options, const Call& call,
                      Callback<File> done) {
  if (!source) return done(Error(ErrorKind::invalid_argument, "there is no source to open"));
  std::make_shared<Opening>(std::move(source), std::move(options), call, std::move(done))->start();
}

File File::open(std::shared_ptr<Source> source, const OpenOptions& options) {
  std::optional<Call> opening;
  const auto start = [&](const Call& call, Callback<File> done) {
    open_async(source, options, opening.emplace(call), std::move(done));
  };
  try {
    Handle handle =
        *wait_for<File>(start, {.runtime = options.runtime, .timeout = options.timeout}).handle();
    // A source counts these on the call, which here served nothing else.
    handle.opening.retries = opening->stats().retries;
    handle.opening.hedges = opening->stats().hedges;
    return File(std::make_shared<const Handle>(std::move(handle)));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::timeout) throw;
    throw error.within(source->name());
  }
}

}  // namespace marquet
