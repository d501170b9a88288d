#include "text/byte_stream.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <system_error>

#include "base/fail.hpp"
#include "marquet/loop.hpp"

namespace marquet::text {
namespace {

class MemoryBytes final : public ByteStream {
 public:
  explicit MemoryBytes(Buffer bytes) : bytes_(std::move(bytes)) {}
  Buffer next() override { return std::exchange(bytes_, {}); }

 private:
  Buffer bytes_;
};

class InputBytes final : public ByteStream {
 public:
  explicit InputBytes(std::shared_ptr<InputStream> stream) : stream_(std::move(stream)) {}

  Buffer next() override {
    BufferBuilder block(block_bytes);
    std::size_t filled = 0;
    while (stream_ && filled < block.size()) {
      InterruptScope::poll();
      const std::size_t room = block.size() - filled;
      const std::size_t count = stream_->read({block.data() + filled, room});
      if (count > room) fail(ErrorKind::external, "the stream gave more bytes than asked for");
      if (count == 0) stream_ = nullptr;
      filled += count;
    }
    block.resize(filled);
    return block.finish();
  }

 private:
  std::shared_ptr<InputStream> stream_;
};

class SourceBytes final : public ByteStream {
 public:
  SourceBytes(std::shared_ptr<Source> source, const Tail& tail, const Runtime& runtime)
      : source_(std::move(source)),
        version_(tail.version),
        size_(tail.object_bytes),
        call_({.runtime = runtime, .caller = loop_}) {
    // A request should take longer to arrive than to start.
    const CostModel cost = source_->cost();
    const double worthwhile = 2 * cost.latency_seconds * cost.bytes_per_second;
    largest_ = static_cast<std::uint64_t>(std::clamp<double>(worthwhile, block_bytes, 8 << 20));
  }

  ~SourceBytes() override {
    call_.cancel();
    loop_->close(call_.runtime().executor);
  }

  Buffer next() override {
    const std::size_t ahead = std::min<std::size_t>(1 + taken_ / 2, largest_ > block_bytes ? 8 : 4);
    while (replies_.size() < ahead && requested_ < size_) request();
    if (replies_.empty()) return {};
    const std::shared_ptr<Reply> reply = replies_.front();
    loop_->run_until([&] { return reply->ready.load(); });
    replies_.pop_front();
    ++taken_;
    Buffer bytes = std::move(*reply->bytes).value();
    if (bytes.size() != reply->length) fail(ErrorKind::io, "a read gave the wrong number of bytes");
    return bytes;
  }

 private:
  struct Reply {
    std::uint64_t length = 0;
    std::optional<Result<Buffer>> bytes;
    std::atomic<bool> ready = false;
  };

  void request() {
    const auto reply = replies_.emplace_back(std::make_shared<Reply>());
    reply->length = std::min(size_ - requested_, taken_ == 0 ? block_bytes : largest_);
    source_->read({{requested_, reply->length}}, version_, call_,
                  [reply, loop = loop_, source = source_](std::size_t, Result<Buffer> bytes) {
                    reply->bytes.emplace(std::move(bytes));
                    reply->ready = true;
                    loop->wake();
                  });
    requested_ += reply->length;
  }

  std::shared_ptr<Source> source_;
  std::string version_;
  std::uint64_t size_;
  std::shared_ptr<Loop> loop_ = std::make_shared<Loop>();
  Call call_;
  std::uint64_t largest_ = 0;
  std::uint64_t requested_ = 0;
  std::size_t taken_ = 0;
  std::deque<std::shared_ptr<Reply>> replies_;
};

class DescriptorStream final : public InputStream {
 public:
  DescriptorStream(int descriptor, std::string name)
      : descriptor_(descriptor), name_(std::move(name)) {}

  std::size_t read(std::span<std::uint8_t> out) override {
    constexpr int poll_milliseconds = 50;
    for (;; InterruptScope::poll()) {
      pollfd wanted{.fd = descriptor_, .events = POLLIN};
      const int ready = ::poll(&wanted, 1, poll_milliseconds);
      if (ready == 0) continue;
      const ssize_t count = ready < 0 ? -1 : ::read(descriptor_, out.data(), out.size());
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR && errno != EAGAIN) {
        fail(ErrorKind::io, "{}: {}", name_, std::generic_category().message(errno));
      }
    }
  }

  std::string name() const override { return name_; }

 private:
  int descriptor_;
  std::string name_;
};

}  // namespace

Buffer Lookahead::peek(std::size_t size) {
  BufferBuilder joined;
  while (stream_ && std::max(held_.size(), joined.size()) < size) {
    Buffer block = stream_->next();
    if (block.empty()) {
      stream_ = nullptr;
    } else if (held_.empty()) {
      held_ = std::move(block);
    } else {
      if (joined.empty()) joined.append(held_.span());
      joined.append(block.span());
    }
  }
  if (!joined.empty()) held_ = joined.finish();
  return held_;
}

void Lookahead::skip(std::size_t size) { held_ = held_.slice(size, held_.size() - size); }

Buffer Lookahead::next() {
  peek(1);
  return std::exchange(held_, {});
}

std::unique_ptr<ByteStream> stream_bytes(Buffer bytes) {
  return std::make_unique<MemoryBytes>(std::move(bytes));
}

std::unique_ptr<ByteStream> stream_bytes(std::shared_ptr<InputStream> stream) {
  return std::make_unique<InputBytes>(std::move(stream));
}

std::unique_ptr<ByteStream> stream_bytes(std::shared_ptr<Source> source, const Tail& tail,
                                         const Runtime& runtime) {
  if (tail.bytes.size() == tail.object_bytes) return stream_bytes(tail.bytes);
  return std::make_unique<SourceBytes>(std::move(source), tail, runtime);
}

}  // namespace marquet::text

std::shared_ptr<marquet::InputStream> marquet::descriptor_stream(int descriptor, std::string name) {
  return std::make_shared<text::DescriptorStream>(descriptor, std::move(name));
}
