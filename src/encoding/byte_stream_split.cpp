#include "encoding/byte_stream_split.hpp"

#include "base/fail.hpp"
#include "base/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/byte_stream_split.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace marquet::HWY_NAMESPACE {
namespace {

#if MARQUET_HAS_VECTORS

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::ScalableTag<std::uint8_t>;
constexpr std::size_t lanes = hn::MaxLanes(Bytes());

// These move one vector of each stream. A value's bytes are its even and its odd bytes interleaved,
// and each of those is a value of half the width with streams twice as far apart.

template <std::size_t Width>
HWY_INLINE void join_vectors(const std::uint8_t* streams, std::size_t stride, std::uint8_t* out) {
  const Bytes d;
  const auto stream = [&](std::size_t i) HWY_ATTR { return hn::LoadU(d, streams + i * stride); };
  if constexpr (Width == 2) {
    hn::StoreInterleaved2(stream(0), stream(1), d, out);
  } else if constexpr (Width == 4) {
    hn::StoreInterleaved4(stream(0), stream(1), stream(2), stream(3), d, out);
  } else {
    HWY_ALIGN std::uint8_t even[Width / 2 * lanes];
    HWY_ALIGN std::uint8_t odd[Width / 2 * lanes];
    join_vectors<Width / 2>(streams, 2 * stride, even);
    join_vectors<Width / 2>(streams + stride, 2 * stride, odd);
    for (std::size_t i = 0; i < sizeof(even); i += lanes) {
      hn::StoreInterleaved2(hn::Load(d, even + i), hn::Load(d, odd + i), d, out + 2 * i);
    }
  }
}

template <std::size_t Width>
HWY_INLINE void split_vectors(const std::uint8_t* values, std::size_t stride,
                              std::uint8_t* streams) {
  const Bytes d;
  if constexpr (Width == 1) {
    hn::StoreU(hn::LoadU(d, values), d, streams);
  } else {
    HWY_ALIGN std::uint8_t even[Width / 2 * lanes];
    HWY_ALIGN std::uint8_t odd[Width / 2 * lanes];
    for (std::size_t i = 0; i < sizeof(even); i += lanes) {
      const auto low = hn::LoadU(d, values + 2 * i);
      const auto high = hn::LoadU(d, values + 2 * i + lanes);
      hn::Store(hn::ConcatEven(d, high, low), d, even + i);
      hn::Store(hn::ConcatOdd(d, high, low), d, odd + i);
    }
    split_vectors<Width / 2>(even, 2 * stride, streams);
    split_vectors<Width / 2>(odd, 2 * stride, streams + stride);
  }
}

#endif

void join_streams(const std::uint8_t* streams, std::size_t stride, std::size_t width,
                  std::size_t count, std::uint8_t* out) {
  std::size_t i = 0;
#if MARQUET_HAS_VECTORS
  for (; width == 2 && i + lanes <= count; i += lanes) {
    join_vectors<2>(streams + i, stride, out + i * 2);
  }
  for (; width == 4 && i + lanes <= count; i += lanes) {
    join_vectors<4>(streams + i, stride, out + i * 4);
  }
  for (; width == 8 && i + lanes <= count; i += lanes) {
    join_vectors<8>(streams + i, stride, out + i * 8);
  }
#endif
  for (; i < count; ++i) {
    for (std::size_t byte = 0; byte < width; ++byte) {
      out[i * width + byte] = streams[byte * stride + i];
    }
  }
}

void split_streams(const std::uint8_t* values, std::size_t width, std::size_t count,
                   std::uint8_t* streams) {
  std::size_t i = 0;
#if MARQUET_HAS_VECTORS
  for (; width == 2 && i + lanes <= count; i += lanes) {
    split_vectors<2>(values + i * 2, count, streams + i);
  }
  for (; width == 4 && i + lanes <= count; i += lanes) {
    split_vectors<4>(values + i * 4, count, streams + i);
  }
  for (; width == 8 && i + lanes <= count; i += lanes) {
    split_vectors<8>(values + i * 8, count, streams + i);
  }
#endif
  for (; i < count; ++i) {
    for (std::size_t byte = 0; byte < width; ++byte) {
      streams[byte * count + i] = values[i * width + byte];
    }
  }
}

}  // namespace
}  // namespace marquet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace marquet {
namespace {

HWY_EXPORT(join_streams);
HWY_EXPORT(split_streams);

class ByteStreamSplitDecoder final : public FixedDecoder {
 public:
  ByteStreamSplitDecoder(ByteSpan bytes, std::size_t width)
      : streams_(bytes.data()), width_(width), count_(bytes.size() / width) {}

  void read(std::uint8_t* out, std::size_t count) override {
    const std::uint8_t* first = streams_ + position_;
    skip(count);
    HWY_DYNAMIC_DISPATCH(join_streams)(first, count_, width_, count, out);
  }

  void skip(std::size_t count) override {
    if (count > count_ - position_) {
      fail(ErrorKind::corrupt, "BYTE_STREAM_SPLIT data ends after {} values", count_);
    }
    position_ += count;
  }

 private:
  const std::uint8_t* streams_;
  std::size_t width_;
  std::size_t count_;
  std::size_t position_ = 0;
};

}  // namespace

std::unique_ptr<FixedDecoder> make_byte_stream_split_decoder(ByteSpan bytes, std::size_t width) {
  if (width == 0 || bytes.size() % width != 0) {
    fail(ErrorKind::corrupt, "{} bytes of BYTE_STREAM_SPLIT data are not {} equal streams",
         bytes.size(), width);
  }
  return std::make_unique<ByteStreamSplitDecoder>(bytes, width);
}

void encode_byte_stream_split(const std::uint8_t* values, std::size_t width, std::size_t count,
                              BufferBuilder& out) {
  HWY_DYNAMIC_DISPATCH(split_streams)(values, width, count, out.extend(count * width));
}

}  // namespace marquet
#endif
