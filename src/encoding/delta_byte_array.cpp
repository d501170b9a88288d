#include "encoding/delta_byte_array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "base/bits.hpp"
#include "base/fail.hpp"
#include "encoding/byte_arrays.hpp"
#include "encoding/delta.hpp"

namespace marquet {
namespace {

using LengthDecoder = DeltaDecoder<std::uint32_t>;
using Lengths = std::span<const std::uint32_t>;

constexpr std::size_t skip_batch = 4096;

// A negative length reads as one of 2 GiB or more, which no later check lets pass.
Lengths read_lengths(LengthDecoder& decoder, std::size_t count, BufferBuilder& scratch) {
  scratch.clear();
  decoder.read(scratch.extend(count * sizeof(std::uint32_t)), count);
  return {scratch.as<std::uint32_t>(), count};
}

std::size_t total_of(Lengths lengths) {
  std::size_t total = 0;
  for (const std::uint32_t length : lengths) total += length;
  return total;
}

class DeltaLengthDecoder final : public ByteArrayDecoder {
 public:
  struct Values {
    Lengths lengths;  ///< Valid until the next call.
    ByteSpan bytes;
    std::size_t readable;  ///< From the start of `bytes` to the end of the page.
  };

  DeltaLengthDecoder(ByteSpan bytes, std::size_t max_count)
      : lengths_(bytes, max_count), bytes_(lengths_.bytes_after()) {}

  Values next(std::size_t count) {
    const Lengths lengths = read_lengths(lengths_, count, scratch_);
    const std::size_t size = total_of(lengths);
    if (size > bytes_.size()) {
      fail(ErrorKind::corrupt, "byte arrays of {} bytes do not fit in the {} left of their page",
           size, bytes_.size());
    }
    const Values values{lengths, bytes_.first(size), bytes_.size()};
    bytes_ = bytes_.subspan(size);
    return values;
  }

  void read(ByteArrays& out, std::size_t count) override {
    const Values values = next(count);
    reserve_bytes(out, values.bytes.size());
    std::int32_t* ends = extend_offsets(out, count);
    auto end = static_cast<std::uint32_t>(out.bytes.size());
    for (const std::uint32_t length : values.lengths) {
      *ends++ = static_cast<std::int32_t>(end += length);
    }
    out.bytes.append(values.bytes);
  }

  void skip(std::size_t count) override {
    for (; count > skip_batch; count -= skip_batch) next(skip_batch);
    next(count);
  }

 private:
  LengthDecoder lengths_;
  ByteSpan bytes_;
  BufferBuilder scratch_;
};

class DeltaPrefixDecoder final : public ByteArrayDecoder {
 public:
  /// Every value must be `width` bytes long, if there is one.
  DeltaPrefixDecoder(ByteSpan bytes, std::size_t max_count, std::optional<std::size_t> width)
      : prefixes_(bytes, max_count), suffixes_(prefixes_.bytes_after(), max_count), width_(width) {}

  void read(ByteArrays& out, std::size_t count) override {
    const Batch batch = next(count);
    reserve_bytes(out, batch.size);
    std::int32_t* ends = extend_offsets(out, count);
    std::size_t end = out.bytes.size();
    for (std::size_t i = 0; i < count; ++i) {
      end += std::size_t{batch.prefixes[i]} + batch.suffixes.lengths[i];
      ends[i] = static_cast<std::int32_t>(end);
    }
    assemble(batch, out.bytes.extend(batch.size));
  }

  void read_bytes(std::uint8_t* out, std::size_t count) { assemble(next(count), out); }

  // Only the latest value is kept, so skipping costs the suffixes alone.
  void skip(std::size_t count) override {
    while (count != 0) {
      const Batch batch = next(std::min(count, skip_batch));
      const std::uint8_t* suffix = batch.suffixes.bytes.data();
      for (std::size_t i = 0; i < batch.prefixes.size(); ++i) {
        previous_.resize(batch.prefixes[i]);
        previous_.append({suffix, batch.suffixes.lengths[i]});
        suffix += batch.suffixes.lengths[i];
      }
      count -= batch.prefixes.size();
    }
  }

 private:
  struct Batch {
    Lengths prefixes;
    DeltaLengthDecoder::Values suffixes;
    std::size_t size = 0;
  };

  Batch next(std::size_t count) {
    Batch batch{read_lengths(prefixes_, count, scratch_), suffixes_.next(count)};
    std::size_t length = previous_.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (batch.prefixes[i] > length) {
        fail(ErrorKind::corrupt, "a value shares {} bytes with one of only {}", batch.prefixes[i],
             length);
      }
      length = std::size_t{batch.prefixes[i]} + batch.suffixes.lengths[i];
      if (width_ && length != *width_) {
        fail(ErrorKind::corrupt, "a value has {} bytes, but its column's have {}", length, *width_);
      }
      batch.size += length;
    }
    return batch;
  }

  void assemble(const Batch& batch, std::uint8_t* out) {
    constexpr std::size_t block = 32;
    if (batch.prefixes.empty()) return;
    previous_.reserve(block);
    ByteSpan previous = previous_.span();
    const auto& [lengths, suffixes, readable] = batch.suffixes;
    std::size_t used = 0;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const std::size_t prefix = batch.prefixes[i];
      // A whole block may overlap the value being written.
      if (prefix <= block) {
        store(out, load<std::array<std::uint8_t, block>>(previous.data()));
      } else {
        std::memcpy(out, previous.data(), prefix);
      }
      copy_padded(out + prefix, suffixes.data() + used, lengths[i], readable - used);
      used += lengths[i];
      previous = {out, prefix + lengths[i]};
      out += previous.size();
    }
    previous_.clear();
    previous_.append(previous);
  }

  LengthDecoder prefixes_;
  DeltaLengthDecoder suffixes_;
  std::optional<std::size_t> width_;
  BufferBuilder previous_;
  BufferBuilder scratch_;
};

class FixedDeltaPrefixDecoder final : public FixedDecoder {
 public:
  FixedDeltaPrefixDecoder(ByteSpan bytes, std::size_t width, std::size_t max_count)
      : values_(bytes, max_count, width) {}

  void read(std::uint8_t* out, std::size_t count) override { values_.read_bytes(out, count); }
  void skip(std::size_t count) override { values_.skip(count); }

 private:
  DeltaPrefixDecoder values_;
};

std::size_t shared_prefix(std::string_view left, std::string_view right) {
  const std::size_t limit = std::min(left.size(), right.size());
  std::size_t length = 0;
  for (; length + 8 <= limit; length += 8) {
    const std::uint64_t difference =
        load<std::uint64_t>(&left[length]) ^ load<std::uint64_t>(&right[length]);
    if (difference != 0) return length + static_cast<std::size_t>(std::countr_zero(difference)) / 8;
  }
  while (length < limit && left[length] == right[length]) ++length;
  return length;
}

template <typename Values>
struct Suffixes {
  const Values& values;
  const std::uint32_t* prefixes;

  std::size_t size() const noexcept { return values.size(); }
  std::string_view operator[](std::size_t i) const { return values[i].substr(prefixes[i]); }
};

}  // namespace

std::unique_ptr<ByteArrayDecoder> make_delta_length_decoder(ByteSpan bytes, std::size_t max_count) {
  return std::make_unique<DeltaLengthDecoder>(bytes, max_count);
}

std::unique_ptr<ByteArrayDecoder> make_delta_prefix_decoder(ByteSpan bytes, std::size_t max_count) {
  return std::make_unique<DeltaPrefixDecoder>(bytes, max_count, std::nullopt);
}

std::unique_ptr<FixedDecoder> make_fixed_delta_prefix_decoder(ByteSpan bytes, std::size_t width,
                                                              std::size_t max_count) {
  return std::make_unique<FixedDeltaPrefixDecoder>(bytes, width, max_count);
}

template <typename Values>
void encode_delta_lengths(const Values& values, BufferBuilder& out) {
  const std::size_t count = values.size();
  BufferBuilder scratch(count * sizeof(std::uint32_t));
  auto* lengths = scratch.as<std::uint32_t>();
  for (std::size_t i = 0; i < count; ++i) lengths[i] = static_cast<std::uint32_t>(values[i].size());
  encode_delta<std::uint32_t>(scratch.data(), count, out);
  const std::size_t size = total_of({lengths, count});
  if (size == 0) return;
  if constexpr (std::is_same_v<Values, OffsetValues>) {
    out.append({values.bytes + values.offsets[0], size});
  } else {
    out.reserve(out.size() + size);
    for (std::size_t i = 0; i < count; ++i) out.append(values[i]);
  }
}

template <typename Values>
void encode_delta_prefixes(const Values& values, BufferBuilder& out) {
  BufferBuilder scratch(values.size() * sizeof(std::uint32_t));
  auto* prefixes = scratch.as<std::uint32_t>();
  std::string_view previous;
  for (std::size_t i = 0; i < values.size(); ++i) {
    prefixes[i] = static_cast<std::uint32_t>(shared_prefix(previous, values[i]));
    previous = values[i];
  }
  encode_delta<std::uint32_t>(scratch.data(), values.size(), out);
  encode_delta_lengths(Suffixes<Values>{values, prefixes}, out);
}

template void encode_delta_lengths(const OffsetValues&, BufferBuilder&);
template void encode_delta_prefixes(const OffsetValues&, BufferBuilder&);
template void encode_delta_prefixes(const FixedValues&, BufferBuilder&);

}  // namespace marquet
