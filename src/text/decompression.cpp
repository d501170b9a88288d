#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "base/fail.hpp"
#include "marquet/loop.hpp"
#include "text/byte_stream.hpp"

namespace marquet::text {
namespace {

/// Any number of members or frames, one after another.
class Decompressor : public ByteStream {
 public:
  explicit Decompressor(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  Buffer next() final {
    BufferBuilder block(block_bytes);
    std::span<std::uint8_t> room(block.data(), block.size());
    while (!room.empty()) {
      InterruptScope::poll();
      if (unread_.empty()) {
        input_ = stream_->next();
        unread_ = input_.span();
      }
      const bool at_end = unread_.empty();
      if (at_end && !in_frame_) break;
      const std::size_t room_before = room.size();
      in_frame_ = !step(unread_, room, !in_frame_);
      if (at_end && in_frame_ && room.size() == room_before) {
        fail(ErrorKind::corrupt, "the compressed data is cut short");
      }
    }
    block.resize(block.size() - room.size());
    return block.finish();
  }

 private:
  /// Advances both spans, and returns whether a frame has just ended.
  virtual bool step(ByteSpan& in, std::span<std::uint8_t>& out, bool starts_frame) = 0;

  std::unique_ptr<ByteStream> stream_;
  Buffer input_;
  ByteSpan unread_;
  bool in_frame_ = false;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(std::unique_ptr<ByteStream> stream) : Decompressor(std::move(stream)) {
    constexpr int gzip_framing = 16;
    if (inflateInit2(&state_, MAX_WBITS + gzip_framing) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&state_); }

 private:
  bool step(ByteSpan& in, std::span<std::uint8_t>& out, bool starts_frame) override {
    if (starts_frame) inflateReset(&state_);
    const std::size_t offered = std::min(in.size(), block_bytes);
    state_.next_in = in.data();
    state_.avail_in = static_cast<uInt>(offered);
    state_.next_out = out.data();
    state_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail(ErrorKind::corrupt, "the gzip data is damaged ({})",
           state_.msg != nullptr ? state_.msg : zError(status));
    }
    in = in.subspan(offered - state_.avail_in);
    out = out.last(state_.avail_out);
    return status == Z_STREAM_END;
  }

  z_stream state_{};
};

class Zstd final : public Decompressor {
 public:
  explicit Zstd(std::unique_ptr<ByteStream> stream) : Decompressor(std::move(stream)) {
    if (state_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(state_); }

 private:
  bool step(ByteSpan& in, std::span<std::uint8_t>& out, bool /*starts_frame*/) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_, &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      fail(ErrorKind::limit_exceeded,
           "its zstd window is over 128 MiB (pipe it through zstdcat --long=31)");
    }
    if (ZSTD_isError(status) != 0) {
      fail(ErrorKind::corrupt, "the zstd data cannot be read ({})", ZSTD_getErrorName(status));
    }
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return status == 0;
  }

  ZSTD_DStream* state_ = ZSTD_createDStream();
};

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  const char* what;
};

constexpr Signature unreadable[] = {
    {0, "PK\x03\x04", "a zip archive or a workbook (unpack it, or save it as CSV)"},
    {0, "\xD0\xCF\x11\xE0", "an Office document (save it as CSV)"},
    {4, "1AY&SY", "compressed by bzip2 (pipe it through bzcat)"},
    {0, "\xFD\x37zXZ", "compressed by xz (pipe it through xzcat)"},
    {0, {"ARROW1\0", 7}, "an Arrow file, not Parquet, CSV or JSON"},
    {0, "PAR1\x15", "a Parquet file that is cut short, or compressed as a whole"},
    {0, "Obj\x01", "an Avro file, not Parquet, CSV or JSON"},
};

}  // namespace

std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> stream) {
  auto ahead = std::make_unique<Lookahead>(std::move(stream));
  const Buffer start = ahead->peek(16);
  const auto has = [&](std::size_t offset, std::string_view bytes) {
    return start.size() >= offset && start.text().substr(offset).starts_with(bytes);
  };
  if (has(0, "\x1F\x8B")) return std::make_unique<Gzip>(std::move(ahead));
  const bool skippable_frame = has(1, "\x2A\x4D\x18");
  if (has(0, "\x28\xB5\x2F\xFD") || skippable_frame)
    return std::make_unique<Zstd>(std::move(ahead));
  for (const auto& [offset, bytes, what] : unreadable) {
    if (has(offset, bytes)) fail(ErrorKind::unsupported, "it is {}", what);
  }
  return ahead;
}

}  // namespace marquet::text
