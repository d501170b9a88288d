#include "sources.hpp"

#include "options.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

class PythonSource final : public BlockingSource {
 public:
  explicit PythonSource(nb::handle adapter) : adapter_(adapter) {}

  std::uint64_t byte_length() override {
    return with_gil(
        [&] { return to_count(call(adapter_.get().attr("byte_length")), "byte_length()"); });
  }

  Buffer read_range(std::uint64_t offset, std::uint64_t length) override {
    return with_gil([&] {
      return to_buffer(call(adapter_.get().attr("read_range"), nb::int_(offset), nb::int_(length)),
                       "read_range()");
    });
  }

 private:
  Reference adapter_;
};

/// Hands the outcome of a `concurrent.futures.Future` to a callback, exactly once.
class Reply {
 public:
  Reply(std::string name, Callback<Tail> done) : name_(std::move(name)), done_(std::move(done)) {}
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply() { finish(Error(ErrorKind::cancelled, "the event loop has stopped")); }

  /// Calls `start` with the GIL for a future of the bytes and the object's size.
  template <typename Start>
  static void await(const std::shared_ptr<Reply>& reply, const Call& context, Start&& start) {
    const Result<bool> started = attempt([&] {
      context.check();
      with_gil([&] { follow(reply, context, start()); });
      return true;
    });
    if (!started.ok()) reply->finish(started.error());
  }

 private:
  static void follow(const std::shared_ptr<Reply>& reply, const Call& context, nb::handle future) {
    reply->cancellation_ = context.on_cancel([context, cancel = Reference(future.attr("cancel"))] {
      context.post_to_caller([cancel] {
        attempt([&] { return with_gil([&] { return call(cancel.get()).ptr() == Py_True; }); });
      });
    });
    call(future.attr("add_done_callback"), nb::cpp_function([reply, context](nb::handle ended) {
           Result<Tail> tail = attempt([&] {
             context.check();
             return with_gil([&] {
               const nb::object result = call(ended.attr("result"));
               return Tail{to_buffer(result[0], "read_range()"),
                           to_count(result[1], "byte_length()")};
             });
           });
           blocking([&] { reply->finish(std::move(tail)); });
         }));
  }

  void finish(Result<Tail> tail) {
    if (!done_) return;
    cancellation_.reset();
    std::exchange(done_, nullptr)(tail.ok() ? std::move(tail) : tail.error().within(name_));
  }

  std::string name_;
  Callback<Tail> done_;
  std::shared_ptr<void> cancellation_;
};

/// Starts coroutines from the caller's thread, and parks no thread while they run.
class CoroutineSource final : public Source {
 public:
  CoroutineSource(nb::handle adapter, BlockingSourceOptions options)
      : adapter_(adapter), options_(std::move(options)) {}

  std::string name() const override { return options_.name; }
  CostModel cost() const override { return options_.cost; }

  void read_tail(std::uint64_t length, const Call& context, Callback<Tail> done) override {
    context.post_to_caller([adapter = adapter_, context, length, may_cut = length == tail_bytes(),
                            reply = std::make_shared<Reply>(name(), std::move(done))] {
      Reply::await(reply, context, [&] {
        return call(adapter.get().attr("start_tail"), nb::int_(length), nb::bool_(may_cut));
      });
    });
  }

  void read(std::vector<ByteRange> ranges, const std::string& /*version*/, const Call& context,
            RangeCallback done) override {
    context.post_to_caller([adapter = adapter_, name = name(), context, ranges = std::move(ranges),
                            report = std::make_shared<RangeCallback>(std::move(done))] {
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        const auto reply = std::make_shared<Reply>(name, [report, i](Result<Tail> result) {
          (*report)(i, attempt([&] { return std::move(result.value().bytes); }));
        });
        Reply::await(reply, context, [&] {
          return call(adapter.get().attr("start_range"), nb::int_(ranges[i].offset),
                      nb::int_(ranges[i].length));
        });
      }
    });
  }

 private:
  Reference adapter_;
  BlockingSourceOptions options_;
};

class PythonSink final : public Sink {
 public:
  explicit PythonSink(nb::handle adapter)
      : adapter_(adapter), name_(to_text(adapter.attr("name"), "name")) {}

  void write(Buffer bytes) override {
    with_gil([&] { call(adapter_.get().attr("write"), from_bytes(bytes.text())); });
    written_ += bytes.size();
  }

  std::uint64_t tell() const override { return written_; }
  void commit() override {
    with_gil([&] { call(adapter_.get().attr("commit")); });
  }
  std::string name() const override { return name_; }

 private:
  Reference adapter_;
  std::string name_;
  std::uint64_t written_ = 0;
};

}  // namespace

Location to_location(nb::handle source, const StorageOptions& storage) {
  if (nb::isinstance<nb::str>(source)) return {to_text(source, "a path"), storage};
  if (nb::isinstance<nb::bytes>(source))
    return memory_source(to_buffer(source, "a source"), "bytes");
  BlockingSourceOptions options{
      .name = to_text(source.attr("name"), "a source's name"),
      .bound_to_caller = true,
      .cost = {.latency_seconds = nb::cast<double>(source.attr("latency_seconds")),
               .bytes_per_second = nb::cast<double>(source.attr("bytes_per_second")),
               .connections = to_count(source.attr("connections"), "connections")}};
  if (nb::hasattr(source, "start_range")) {
    return {std::make_shared<CoroutineSource>(source, std::move(options))};
  }
  return adapt_source(std::make_shared<PythonSource>(source), std::move(options));
}

std::vector<Location> to_locations(nb::handle sources, nb::handle storage) {
  const StorageOptions options = to_storage_options(storage);
  std::vector<Location> locations;
  for (const nb::handle source : sources) locations.push_back(to_location(source, options));
  return locations;
}

std::unique_ptr<Sink> to_sink(nb::handle adapter) { return std::make_unique<PythonSink>(adapter); }

}  // namespace marquet::python
