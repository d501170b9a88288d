#include "encoding/picks.hpp"

#include <algorithm>

#include "encoding/byte_arrays.hpp"

// Picking, for the encodings that cannot find a value without decoding those before it.
namespace marquet {
namespace {

/// Calls `decode(count)` for each block of values, and `keep(place)` for its picks.
template <typename Decode, typename Keep>
void pick_by_blocks(Picks picks, Decode decode, Keep keep) {
  constexpr std::size_t block = 1024;
  auto place = picks.places.begin();
  for (std::size_t begin = 0; begin < picks.among; begin += block) {
    const std::size_t end = std::min(picks.among, begin + block);
    decode(end - begin);
    for (; place != picks.places.end() && *place < end; ++place) keep(*place - begin);
  }
}

}  // namespace

void FixedDecoder::pick(std::uint8_t* out, std::size_t width, Picks picks) {
  BufferBuilder values;
  const auto decode = [&](std::size_t count) {
    values.clear();
    read(values.extend(count * width), count);
  };
  pick_by_blocks(picks, decode, [&](std::size_t place) {
    out = std::copy_n(values.data() + place * width, width, out);
  });
}

void ByteArrayDecoder::pick(ByteArrays& out, Picks picks) {
  ByteArrays values;
  const auto decode = [&](std::size_t count) {
    values.bytes.clear();
    values.offsets.clear();
    values.offsets.append_value<std::int32_t>(0);
    read(values, count);
  };
  pick_by_blocks(picks, decode, [&](std::size_t place) {
    const std::int32_t* offsets = values.offsets.as<std::int32_t>() + place;
    append_byte_array(out, {values.bytes.data() + offsets[0], values.bytes.data() + offsets[1]});
  });
}

}  // namespace marquet
