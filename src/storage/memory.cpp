#include "base/fail.hpp"
#include "storage/source.hpp"

namespace marquet {
namespace {

class MemorySource final : public Source {
 public:
  MemorySource(Buffer bytes, std::string name) : bytes_(std::move(bytes)), name_(std::move(name)) {}

  std::string name() const override { return name_; }
  std::optional<std::uint64_t> known_size() const override { return bytes_.size(); }

  CostModel cost() const override {
    return {.latency_seconds = 1e-7, .bytes_per_second = 1e10, .connections = 1};
  }

  void read_tail(std::uint64_t length, const Call& call, Callback<Tail> done) override {
    done(attempt_on(name_, [&] {
      return Tail{slice(tail_range(length, bytes_.size()), call), bytes_.size()};
    }));
  }

  void read(std::vector<ByteRange> ranges, const std::string& /*version*/, const Call& call,
            RangeCallback done) override {
    for (std::size_t index = 0; index < ranges.size(); ++index) {
      done(index, attempt_on(name_, [&] { return slice(ranges[index], call); }));
    }
  }

 private:
  Buffer slice(const ByteRange& range, const Call& call) const {
    call.check();
    check_range(range, bytes_.size());
    return bytes_.slice(range.offset, range.length);
  }

  const Buffer bytes_;
  const std::string name_;
};

class MemorySink final : public Sink {
 public:
  explicit MemorySink(std::shared_ptr<Buffer> out) : out_(std::move(out)) {}

  std::string name() const override { return "memory"; }
  std::uint64_t tell() const override { return written_; }

  void write(Buffer bytes) override {
    check_open();
    bytes_.append(bytes.span());
    written_ += bytes.size();
  }

  void commit() override {
    check_open();
    *out_ = bytes_.finish();
    out_ = nullptr;
  }

 private:
  void check_open() const {
    if (!out_) fail(ErrorKind::closed, "memory: the sink is closed");
  }

  std::shared_ptr<Buffer> out_;
  BufferBuilder bytes_;
  std::uint64_t written_ = 0;
};

}  // namespace

std::shared_ptr<Source> memory_source(Buffer bytes, std::string name) {
  return std::make_shared<MemorySource>(std::move(bytes), std::move(name));
}

std::unique_ptr<Sink> memory_sink(std::shared_ptr<Buffer> out) {
  return std::make_unique<MemorySink>(std::move(out));
}

}  // namespace marquet
