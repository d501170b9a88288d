// Each encoding kernel and codec on one core, on data that stays in the CPU's caches.

#include <benchmark/benchmark.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/bits.hpp"
#include "compression/codec.hpp"
#include "encoding/decoder.hpp"
#include "encoding/dictionary.hpp"
#include "encoding/encoder.hpp"
#include "encoding/nulls.hpp"
#include "encoding/rle.hpp"

namespace marquet {
namespace {

constexpr std::size_t count = 16'384;

template <typename T>
std::vector<T> random_below(std::uint64_t limit, std::size_t size = count) {
  std::mt19937_64 random(1);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(random() % limit);
  return values;
}

void add(const std::string& name, const std::function<void()>& work, std::size_t items = count) {
  benchmark::RegisterBenchmark(name.c_str(), [work, items](benchmark::State& state) {
    while (state.KeepRunning()) work();
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(items));
  });
}

// Outputs are reused, as a reader's and a writer's are.

BufferBuilder& empty_output() {
  static BufferBuilder out;
  out.clear();
  return out;
}

ByteArrays& empty_byte_arrays() {
  static ByteArrays out;
  out.bytes.clear();
  out.offsets.clear();
  out.offsets.append_value<std::int32_t>(0);
  return out;
}

template <typename T = std::uint8_t>
T* output(std::size_t size) {
  return reinterpret_cast<T*>(empty_output().extend(size * sizeof(T)));
}

/// Registers `encode`, and returns what it makes.
template <typename Encode>
Buffer add_encoder(const std::string& name, Encode encode, std::size_t items = count) {
  add(name, [encode] { encode(empty_output()); }, items);
  BufferBuilder out;
  encode(out);
  return out.finish();
}

struct Texts {
  Texts(std::size_t size, std::size_t longest) {
    std::mt19937 random(1);
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t end = bytes.size() + longest - random() % (longest / 2 + 1);
      while (bytes.size() < end) bytes += "word" + std::to_string(random() % 999) + " ";
      bytes.resize(end);
      offsets.push_back(static_cast<std::int32_t>(end));
    }
    bytes.append(BufferBuilder::padding, ' ');
  }

  std::vector<std::int32_t> offsets{0};
  std::string bytes;
};

template <typename T>
void add_rle(const std::string& name, const std::vector<T>& values, unsigned bits) {
  const Buffer runs =
      add_encoder("encode/" + name, [=](BufferBuilder& out) { encode_rle(values, bits, out); });
  add("decode/" + name, [=] { RleDecoder(runs.span(), bits).read(output<T>(count), count); });
  std::vector<std::uint32_t> places;
  for (std::uint32_t place = 0; place < count; place += 50) places.push_back(place);
  add("pick_one_in_50/" + name,
      [=] { RleDecoder(runs.span(), bits).pick(output<std::uint32_t>(count), {places, count}); });
  if (sizeof(T) != 1) return;
  add("match/" + name,
      [=] { RleDecoder(runs.span(), bits).read_matches(1, output(count), 0, count); });
}

void add_rle_cases() {
  for (const unsigned bits : {2, 8, 11, 17, 30}) {
    add_rle("indices/bits:" + std::to_string(bits), random_below<std::uint32_t>(1 << bits), bits);
  }
  for (const unsigned bits : {1, 3}) {
    add_rle("levels/bits:" + std::to_string(bits), random_below<std::uint8_t>(1 << bits), bits);
  }
  std::vector<std::uint32_t> runs;
  for (const auto value : random_below<std::uint32_t>(1 << 14)) {
    runs.insert(runs.end(), value % 30, value);
  }
  runs.resize(count);
  add_rle("indices/short_runs", runs, 14);
}

void add_dictionary_cases() {
  const auto indices = random_below<std::uint32_t>(1000);
  add("check_indices", [=] { check_indices(indices.data(), count, 1000); });
  for (const std::size_t width : {4, 7, 8, 16}) {
    add("gather/width:" + std::to_string(width),
        [=, values = random_below<std::uint8_t>(256, 1000 * width)] {
          gather(values.data(), width, indices.data(), count, output(count * width));
        });
  }
  for (const std::size_t length : {1, 3, 36}) {
    add("gather/strings_of_one_length:" + std::to_string(length),
        [=, bytes = random_below<std::uint8_t>(256, 1000 * length + BufferBuilder::padding)] {
          gather(bytes.data(), length, indices.data(), count, empty_byte_arrays());
        });
  }
  for (const std::size_t longest : {3, 14, 30, 200}) {
    add("gather/strings:" + std::to_string(longest), [=, texts = Texts(1000, longest)] {
      gather(texts.offsets.data(), as_bytes(texts.bytes).data(), longest, indices.data(), count,
             empty_byte_arrays());
    });
  }
}

void add_null_cases() {
  std::vector<std::uint8_t> validity(count / 8);
  const auto draws = random_below<std::uint8_t>(10);
  for (std::size_t i = 0; i < count; ++i) set_bit(validity.data(), i, draws[i] != 0);
  const std::size_t present = count_bits(validity.data(), 0, count);
  for (const std::size_t width : {4, 8}) {
    add("expand_nulls/width:" + std::to_string(width),
        [=] { expand_nulls(output(count * width), width, present, validity.data(), 0, count); });
    add("compact_nulls/width:" + std::to_string(width), [=] {
      std::uint8_t* values = output(count * width);
      compact_nulls(values, width, validity.data(), 0, count, values);
    });
  }
  add("expand_null_offsets", [=] {
    expand_null_offsets(output<std::int32_t>(count + 1) + 1, present, validity.data(), 0, count);
  });
  add_encoder("encode/validity",
              [=](BufferBuilder& out) { encode_rle_bitmap(validity.data(), 0, count, out); });
}

template <typename T>
void add_fixed_cases(PhysicalType type) {
  const std::vector<T> values = random_below<T>(1000);
  for (const Encoding encoding : {Encoding::delta_binary_packed, Encoding::byte_stream_split}) {
    const std::string name = std::string(to_string(encoding)) + "/" + std::string(to_string(type));
    const Buffer page = add_encoder("encode/" + name, [=](BufferBuilder& out) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
      encode_fixed(encoding, bytes, sizeof(T), count, out);
    });
    add("decode/" + name, [=] {
      make_fixed_decoder(encoding, type, sizeof(T), page.span(), count)
          ->read(output(count * sizeof(T)), count);
    });
  }
}

void add_byte_array_cases(std::size_t longest) {
  const Texts texts(count, longest);
  for (const Encoding encoding :
       {Encoding::plain, Encoding::delta_length_byte_array, Encoding::delta_byte_array}) {
    const std::string name = std::string(to_string(encoding)) + "/" + std::to_string(longest);
    const Buffer page = add_encoder("encode/" + name, [=](BufferBuilder& out) {
      encode_byte_arrays(encoding, texts.offsets.data(), as_bytes(texts.bytes).data(), count, out);
    });
    add("decode/" + name, [=] {
      make_byte_array_decoder(encoding, page.span(), count)->read(empty_byte_arrays(), count);
    });
  }
}

// Their items are uncompressed bytes.
void add_codec_cases() {
  const std::string text = Texts(2000, 200).bytes;
  for (const Codec codec :
       {Codec::snappy, Codec::zstd, Codec::lz4_raw, Codec::gzip, Codec::brotli}) {
    const std::string name(to_string(codec));
    const auto encode = [=](BufferBuilder& out) { compress(codec, {}, as_bytes(text), out); };
    const Buffer bytes = add_encoder("compress/" + name, encode, text.size());
    const auto decode = [=] {
      decompress_into(codec, bytes.span(), {output(text.size()), text.size()});
    };
    add("decompress/" + name, decode, text.size());
  }
  add("crc32", [=] { benchmark::DoNotOptimize(crc32(as_bytes(text))); }, text.size());
}

}  // namespace
}  // namespace marquet

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  marquet::add_rle_cases();
  marquet::add_dictionary_cases();
  marquet::add_null_cases();
  marquet::add_fixed_cases<std::uint32_t>(marquet::PhysicalType::int32);
  marquet::add_fixed_cases<std::uint64_t>(marquet::PhysicalType::int64);
  marquet::add_byte_array_cases(12);
  marquet::add_byte_array_cases(200);
  marquet::add_codec_cases();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
