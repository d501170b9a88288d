#include "storage.hpp"

#include <algorithm>

#include "blocking.hpp"

namespace marquet::ruby {
namespace {

std::vector<Buffer> read_from_host(std::span<const ByteRange> ranges) {
  std::vector<Buffer> replies;
  with_host([&](VALUE host) {
    const VALUE requests = make_array();
    for (const ByteRange& range : ranges) {
      push(requests,
           protect([&] { return rb_assoc_new(ULL2NUM(range.offset), ULL2NUM(range.length)); }));
    }
    each_item(call(host, "read_ranges", requests),
              [&](VALUE reply) { replies.push_back(Buffer::copy_of(as_bytes(view_of(reply)))); });
  });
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
  HostSource(std::string name, std::uint64_t size, CostModel cost)
      : name_(std::move(name)), size_(size), cost_(cost) {}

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
        std::make_shared<const Request>(Request{std::move(ranges), std::move(done)});
    for (std::size_t first = 0; first < request->ranges.size(); first += cost_.connections) {
      const std::size_t count = std::min(cost_.connections, request->ranges.size() - first);
      call.post_to_caller([request, call, first, count] { request->read(call, first, count); });
    }
  }

 private:
  struct Request {
    std::vector<ByteRange> ranges;
    RangeCallback done;

    void read(const Call& call, std::size_t first, std::size_t count) const {
      auto replies = attempt([&] {
        call.check();
        return read_from_host(std::span(ranges).subspan(first, count));
      });
      for (std::size_t index = 0; index < count; ++index) {
        done(first + index, attempt([&] { return replies.value()[index]; }));
      }
    }
  };

  std::string name_;
  std::uint64_t size_;
  CostModel cost_;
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

Credentials credentials_from_host() {
  Credentials credentials;
  with_host([&](VALUE host) {
    const VALUE parts = call(host, "credentials");
    credentials.access_key_id = view_of(rb_ary_entry(parts, 0));
    credentials.secret_access_key = view_of(rb_ary_entry(parts, 1));
    credentials.session_token = view_of(rb_ary_entry(parts, 2));
    if (const VALUE expires = rb_ary_entry(parts, 3); !NIL_P(expires)) {
      constexpr std::int64_t latest = std::int64_t{1} << 33;  // The clock counts nanoseconds.
      credentials.expires.emplace(
          std::chrono::seconds(std::clamp<std::int64_t>(integer_of(expires), 0, latest)));
    }
  });
  return credentials;
}

std::shared_ptr<Source> source_of(VALUE input) {
  CostModel cost;
  if (RTEST(call(input, "local?"))) cost = {.latency_seconds = 1e-4, .bytes_per_second = 1e9};
  cost.connections = static_cast<std::size_t>(integer_of(call(input, "concurrency")));
  const auto size = static_cast<std::uint64_t>(integer_of(call(input, "byte_length")));
  return std::make_shared<HostSource>(std::string(view_of(call(input, "name"))), size, cost);
}

}  // namespace

std::vector<Location> locations_of(VALUE input) {
  const VALUE paths = call(input, "paths");
  if (NIL_P(paths)) return {Location(source_of(input))};

  StorageOptions storage;
  apply_settings(call(input, "settings"),
                 [&](std::string_view name, std::string_view value) { storage.set(name, value); });
  if (RTEST(call(input, "credentials?"))) storage.credentials = credentials_from_host;
  std::vector<Location> locations;
  each_item(paths,
            [&](VALUE path) { locations.emplace_back(std::string(view_of(path)), storage); });
  return locations;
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

}  // namespace marquet::ruby
