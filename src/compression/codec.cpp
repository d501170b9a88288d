#include "compression/codec.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "compression/codecs.hpp"

namespace marquet {
namespace {

// A page's sizes are 32-bit, and so are those that several of the libraries take.
constexpr std::size_t greatest_size = INT32_MAX;

constexpr CodecFunctions no_codec{
    .stated_size = [](ByteSpan input) { return std::optional<std::uint64_t>(input.size()); },
    .decompress = [](ByteSpan input, std::span<std::uint8_t> out) -> std::optional<std::size_t> {
      if (input.size() == out.size()) std::copy(input.begin(), input.end(), out.begin());
      return input.size();
    },
    .compress = [](ByteSpan input, int, BufferBuilder& out) { out.append(input); },
};

const CodecFunctions* find_codec(Codec codec) {
  switch (codec) {
    case Codec::none: return &no_codec;
    case Codec::snappy: return &snappy_codec;
    case Codec::gzip: return &gzip_codec;
    case Codec::brotli: return &brotli_codec;
    case Codec::lz4_legacy: return &lz4_legacy_codec;
    case Codec::zstd: return &zstd_codec;
    case Codec::lz4_raw: return &lz4_raw_codec;
    case Codec::lzo: break;
  }
  return nullptr;
}

const CodecFunctions& readable_codec(Codec codec) {
  if (const CodecFunctions* functions = find_codec(codec)) return *functions;
  if (codec == Codec::lzo) fail(ErrorKind::unsupported, "LZO compression is not supported");
  fail(ErrorKind::unsupported, "unknown compression codec {}", static_cast<int>(codec));
}

void check_size(std::size_t size) {
  if (size > greatest_size) {
    fail(ErrorKind::limit_exceeded, "{} bytes are too many for one compressed block", size);
  }
}

[[noreturn]] void fail_size(Codec codec, std::uint64_t actual, std::size_t expected) {
  fail(ErrorKind::corrupt, "{} data holds {} bytes, but {} were expected", to_string(codec), actual,
       expected);
}

}  // namespace

void check_decompressed_size(Codec codec, ByteSpan input, std::size_t size) {
  const CodecFunctions& functions = readable_codec(codec);
  if (size / functions.greatest_ratio > input.size() || (input.empty() && size != 0)) {
    fail(ErrorKind::corrupt, "{} bytes of {} data cannot hold the {} that were expected",
         input.size(), to_string(codec), size);
  }
  if (input.empty() || functions.stated_size == nullptr) return;
  const std::optional<std::uint64_t> stated = functions.stated_size(input);
  if (stated && *stated != size) fail_size(codec, *stated, size);
}

void decompress_into(Codec codec, ByteSpan input, std::span<std::uint8_t> out) {
  const CodecFunctions& functions = readable_codec(codec);
  check_size(std::max(input.size(), out.size()));
  std::uint8_t unused = 0;  // The libraries do not all take a null pointer with a size of 0.
  if (out.empty()) out = {&unused, 0};
  const std::optional<std::size_t> written = input.empty() ? 0 : functions.decompress(input, out);
  if (!written) {
    fail(ErrorKind::corrupt, "{} data is damaged, or holds more than the {} bytes expected",
         to_string(codec), out.size());
  }
  if (*written != out.size()) fail_size(codec, *written, out.size());
}

Buffer decompress(Codec codec, ByteSpan input, std::size_t size) {
  check_decompressed_size(codec, input, size);
  BufferBuilder out(size);
  decompress_into(codec, input, {out.data(), size});
  return out.finish();
}

void check_compression(Codec codec, std::optional<int> level) {
  const CodecFunctions* functions = find_codec(codec);
  if (functions == nullptr || functions->compress == nullptr) {
    fail(ErrorKind::invalid_argument,
         "cannot write {} compression (try zstd, snappy, lz4_raw, gzip, brotli or none)",
         to_string(codec));
  }
  if (!level) return;
  const std::optional<CodecFunctions::Levels>& levels = functions->levels;
  if (!levels) fail(ErrorKind::invalid_argument, "{} has no compression levels", to_string(codec));
  if (*level < levels->least || *level > levels->greatest) {
    fail(ErrorKind::invalid_argument, "the compression level of {} must be from {} to {}, not {}",
         to_string(codec), levels->least, levels->greatest, *level);
  }
}

void compress(Codec codec, std::optional<int> level, ByteSpan input, BufferBuilder& out) {
  check_compression(codec, level);
  check_size(input.size());
  if (input.empty()) input = as_bytes("");
  const CodecFunctions& functions = *find_codec(codec);
  functions.compress(input, level.value_or(functions.levels ? functions.levels->standard : 0), out);
}

}  // namespace marquet
