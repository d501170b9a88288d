#include <algorithm>
#include <atomic>

#include "base/async/join.hpp"
#include "base/fail.hpp"
#include "format/footer.hpp"
#include "marquet/cache.hpp"
#include "marquet/loop.hpp"
#include "read/fetch/fetch.hpp"
#include "read/fetch/requests.hpp"
#include "read/open/handle.hpp"

namespace marquet {
namespace {

struct FooterArtifact final : Artifact {
  explicit FooterArtifact(std::shared_ptr<const Footer> parsed) : footer(std::move(parsed)) {}
  std::size_t memory_bytes() const override { return sizeof(*this) + footer->memory_bytes(); }
  std::shared_ptr<const Footer> footer;
};

std::string key_of(const Source& source, const std::string& version, std::uint64_t size) {
  static std::atomic<std::uint64_t> handles = 0;
  const std::string identity = source.identity();
  if (identity.empty() || version.empty()) return fmt::format("handle {}", ++handles);
  return fmt::format("{}:{}{}:{}{}", identity.size(), identity, version.size(), version, size);
}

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
    options_.artifacts = artifacts_of(options_);
  }

  void start() {
    const auto self = shared_from_this();
    if (!options_.metadata.empty()) {
      return then(call_, failed(), [self] { self->load_saved(self->options_.metadata); })({});
    }
    then_here(failed(), [&] {
      call_.check();
      Source& source = *object_->source;
      const std::uint64_t length = options_.tail_bytes ? *options_.tail_bytes : source.tail_bytes();
      call_.count_requests(1, 0);
      source.read_tail(
          std::max<std::uint64_t>(length, footer_suffix_bytes), call_,
          then<Tail>(call_, failed(), [self](const Tail& tail) { self->read_tail(tail); }));
    })({});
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

  void identify(std::uint64_t size, const std::string& version) {
    object_->size = size;
    object_->version = version;
    object_->key = key_of(*object_->source, version, size);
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
    call_.count_requests(0, tail.bytes.size());
    cost_ = {.requests = 1, .rounds = 1, .bytes_fetched = tail.bytes.size()};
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
    cost_.requests += plan_requests({missing}, from->source->cost()).size();
    cost_.bytes_fetched += missing.length;
    ++cost_.rounds;
    fetch_all(
        from, {range}, call_.next_round(),
        then<std::vector<Buffer>>(call_, failed(), [self = shared_from_this()](const auto& bytes) {
          self->parse(bytes.front());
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
    end(file_of(object_, Metadata(std::move(footer)), options_, cost_));
  }

  const std::string name_;
  OpenOptions options_;
  const Call call_;
  Callback<File> done_;
  std::atomic<bool> ended_ = false;
  const std::shared_ptr<Object> object_ = std::make_shared<Object>();
  Stats cost_;
};

}  // namespace

std::shared_ptr<ArtifactCache> artifacts_of(const OpenOptions& options) {
  return options.artifacts ? options.artifacts : options.cache;
}

void share_one_cache(OpenOptions& options) {
  if (options.one_shot || artifacts_of(options)) return;
  options.artifacts = std::make_shared<Cache>(CacheOptions{.memory_bytes = options.index_bytes});
}

File open_outlined(std::shared_ptr<Source> source, Metadata metadata, bool is_versioned,
                   const OpenOptions& options) {
  const std::string& version = metadata.object_version();
  std::string key = key_of(*source, version, metadata.file_bytes());
  auto object = std::make_shared<const Object>(Object{.source = std::move(source),
                                                      .version = is_versioned ? version : "",
                                                      .key = std::move(key),
                                                      .size = metadata.file_bytes(),
                                                      .limits = options.limits});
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
