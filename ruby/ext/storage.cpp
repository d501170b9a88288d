#include "storage.hpp"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <optional>

#include "classes.hpp"

namespace marquet::ruby {
namespace {

std::vector<Buffer> read_from_host(std::span<const ByteRange> ranges, long place) {
  std::vector<Buffer> replies;
  with_host(
      [&](VALUE host) {
        const VALUE requests = make_array();
        for (const ByteRange& range : ranges) {
          push(requests,
               protect([&] { return rb_assoc_new(ULL2NUM(range.offset), ULL2NUM(range.length)); }));
        }
        each_item(call(host, "read_ranges", requests), [&](VALUE reply) {
          replies.push_back(Buffer::copy_of(as_bytes(view_of(reply))));
        });
      },
      place);
  const auto fills = [](const Buffer& reply, const ByteRange& range) {
    return reply.size() == range.length;
  };
  if (!std::equal(replies.begin(), replies.end(), ranges.begin(), ranges.end(), fills)) {
    throw Error(ErrorKind::io, "a reply from read_range was changed before it was read");
  }
  return replies;
}

/// Unlike `adapt_source`, this hands the host as many ranges as it may read at once, since only
/// Ruby can spread them over Ruby's threads.
class HostSource final : public Source {
 public:
  HostSource(std::string name, std::uint64_t size, CostModel cost, long host)
      : name_(std::move(name)), size_(size), cost_(cost), host_(host) {}

  std::string name() const override { return name_; }
  CostModel cost() const override { return cost_; }
  std::optional<std::uint64_t> known_size() const override { return size_; }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    length = std::min(length, size_);
    read({{size_ - length, length}}, {}, call,
         [size = size_, done = std::move(done)](std::size_t, Result<Buffer> bytes) {
           done(attempt([&] { return Tail{std::move(bytes).value(), size}; }));
         });
  }

  void read(std::vector<ByteRange> ranges, const std::string& /*version*/, const Call& call,
            RangeCallback done) override {
    const auto request =
        std::make_shared<const Request>(Request{std::move(ranges), std::move(done), host_});
    for (std::size_t first = 0; first < request->ranges.size(); first += cost_.connections) {
      const std::size_t count = std::min(cost_.connections, request->ranges.size() - first);
      call.post_to_caller([request, call, first, count] { request->read(call, first, count); });
    }
  }

 private:
  struct Request {
    std::vector<ByteRange> ranges;
    RangeCallback done;
    long host;

    void read(const Call& call, std::size_t first, std::size_t count) const {
      auto replies = attempt([&] {
        call.check();
        return read_from_host(std::span(ranges).subspan(first, count), host);
      });
      for (std::size_t index = 0; index < count; ++index) {
        done(first + index, attempt([&] { return replies.value()[index]; }));
      }
    }
  };

  std::string name_;
  std::uint64_t size_;
  CostModel cost_;
  long host_;
};

class HostSink final : public Sink {
 public:
  void write(Buffer bytes) override {
    with_host([&](VALUE host) { call(host, "write", make_binary(bytes.text())); });
    written_ += bytes.size();
  }

  void commit() override {
    with_host([](VALUE host) { call(host, "commit"); });
  }

  std::uint64_t tell() const override { return written_; }
  std::string name() const override { return "IO"; }

 private:
  std::uint64_t written_ = 0;
};

/// What a Ruby provider gave last. The library's own threads cannot ask it, and use this.
struct LatestCredentials {
  std::mutex mutex;
  Credentials value;
};
using WrappedCredentials = Wrapped<std::shared_ptr<LatestCredentials>>;

VALUE create_credentials(VALUE /*class*/) {
  return WrappedCredentials::wrap(
      std::make_unique<std::shared_ptr<LatestCredentials>>(std::make_shared<LatestCredentials>()));
}

VALUE store_credentials(VALUE self, VALUE key_id, VALUE secret, VALUE token, VALUE expires) {
  Credentials credentials{std::string(view_of(key_id)), std::string(view_of(secret)),
                          std::string(view_of(token))};
  if (!NIL_P(expires)) {
    constexpr std::int64_t latest = std::int64_t{1} << 33;  // The clock counts nanoseconds.
    credentials.expires.emplace(
        std::chrono::seconds(std::clamp<std::int64_t>(integer_of(expires), 0, latest)));
  }
  LatestCredentials& latest = *WrappedCredentials::get(self);
  const std::lock_guard lock(latest.mutex);
  latest.value = std::move(credentials);
  return Qnil;
}

std::shared_ptr<Source> source_of(VALUE input, long host) {
  CostModel cost;
  if (RTEST(call(input, "local?"))) cost = {.latency_seconds = 1e-4, .bytes_per_second = 1e9};
  cost.connections = static_cast<std::size_t>(integer_of(call(input, "concurrency")));
  const auto size = static_cast<std::uint64_t>(integer_of(call(input, "byte_length")));
  return std::make_shared<HostSource>(std::string(view_of(call(input, "name"))), size, cost, host);
}

}  // namespace

StorageOptions storage_of(VALUE location, long host) {
  auto storage = options_of<StorageOptions>(call(location, "settings"));
  if (const VALUE given = call(location, "latest_credentials"); !NIL_P(given)) {
    storage.credentials = [latest = WrappedCredentials::get(given), host] {
      if (is_in_job()) with_host([](VALUE asked) { call(asked, "fetch_credentials"); }, host);
      const std::lock_guard lock(latest->mutex);
      if (latest->value.access_key_id.empty()) {
        throw Error(ErrorKind::permission_denied, "credentials: has given no access_key_id");
      }
      return latest->value;
    };
  }
  return storage;
}

std::vector<Location> locations_of(VALUE input, long host) {
  const VALUE paths = call(input, "paths");
  if (NIL_P(paths)) return {Location(source_of(input, host))};

  const StorageOptions storage = storage_of(input, host);
  std::vector<Location> locations;
  each_item(paths,
            [&](VALUE path) { locations.emplace_back(std::string(view_of(path)), storage); });
  return locations;
}

std::vector<Input> inputs_among(VALUE hosts) {
  std::vector<Input> inputs;
  for (long host = first_other_host; host < RARRAY_LEN(hosts); ++host) {
    for (Location& location : locations_of(rb_ary_entry(hosts, host), host)) {
      inputs.emplace_back(std::move(location));
    }
  }
  return inputs;
}

ProgressCallback progress_among(VALUE hosts) {
  if (NIL_P(rb_ary_entry(hosts, progress_host))) return nullptr;
  return [](const Progress& made) {
    const auto tell = [&](VALUE block) {
      call(block, "call", make_number(made.rows),
           protect([&] { return DBL2NUM(made.fraction.value_or(0)); }));
    };
    with_host(tell, progress_host);
  };
}

void tell_user(const std::string& notice) {
  const std::string line = "marquet: " + notice + '\n';
  if (is_in_job())
    return with_host([&](VALUE /*host*/) { call(rb_mKernel, "warn", make_text(line)); });
  std::fputs(line.c_str(), stderr);
}

std::unique_ptr<Sink> make_host_sink() { return std::make_unique<HostSink>(); }

void apply_settings(VALUE pairs,
                    const std::function<void(std::string_view, std::string_view)>& set) {
  try {
    each_item(pairs, [&](VALUE pair) {
      set(view_of(rb_ary_entry(pair, 0)), view_of(rb_ary_entry(pair, 1)));
    });
  } catch (const Error& error) {
    throw Refusal{rb_eArgError, error.what()};
  }
}

void define_credentials(VALUE native) {
  WrappedCredentials::define_class(native, "Credentials");
  define<create_credentials>(rb_singleton_class(WrappedCredentials::ruby_class), "create");
  define<store_credentials>(WrappedCredentials::ruby_class, "store");
}

}  // namespace marquet::ruby
