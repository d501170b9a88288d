#include "write/column/dictionary_builder.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/bits.hpp"

namespace marquet::writing {
namespace {

/// Multiplying by this spreads nearby numbers evenly over the top bits.
constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;

/// Values that are new or long are looked up this many at a time.
constexpr std::size_t block_values = 16;

struct WordKey {
  std::uint64_t word = 0;

  std::uint64_t hash() const { return (word ^ word >> 32) * golden_ratio; }
  bool equals(const WordKey& other) const { return word == other.word; }
  static constexpr bool is_whole() { return true; }
};

/// Up to 15 bytes and their length, or else a hash of the bytes.
struct TextKey {
  static constexpr std::size_t longest_whole = 15;
  static constexpr std::uint64_t hashed = ~std::uint64_t{0};

  std::uint64_t low = 0;
  std::uint64_t high = 0;

  std::uint64_t hash() const { return WordKey{low + high * 0xD6E8'FEB8'6659'FD93}.hash(); }
  bool equals(const TextKey& other) const { return ((low ^ other.low) | (high ^ other.high)) == 0; }
  bool is_whole() const { return high != hashed; }
};

constexpr auto length_masks = [] {
  std::array<TextKey, TextKey::longest_whole + 1> masks;
  for (std::size_t length = 1; length < masks.size(); ++length) {
    masks[length] = masks[length - 1];
    (length <= 8 ? masks[length].low : masks[length].high) |= std::uint64_t{0xFF}
                                                              << (length - 1) % 8 * 8;
  }
  return masks;
}();

/// `bytes` has 16 that can be read.
inline TextKey whole_key(const char* bytes, std::size_t length) {
  const TextKey& mask = length_masks[length];
  return {load<std::uint64_t>(bytes) & mask.low,
          (load<std::uint64_t>(bytes + 8) & mask.high) | std::uint64_t{length} << 56};
}

TextKey padded_key(std::string_view value) {
  std::array<char, sizeof(TextKey)> padded{};
  std::copy(value.begin(), value.end(), padded.begin());
  return whole_key(padded.data(), value.size());
}

// The keys of a run of values. `is_quick` says that `quick_key` can be asked, and is whole.

template <typename Word>
struct Words {
  using Key = WordKey;
  static constexpr bool is_quick(std::size_t) { return true; }
  Key quick_key(std::size_t i) const { return {load<Word>(bytes + i * sizeof(Word))}; }
  void make_key(std::size_t i, Key& key) const { key = quick_key(i); }

  const std::uint8_t* bytes;
};

template <bool HasOffsets>
struct Texts {
  using Key = TextKey;
  std::size_t start(std::size_t i) const {
    return HasOffsets ? static_cast<std::size_t>(values.offsets[i]) : i * values.width;
  }
  bool is_quick(std::size_t i) const {
    return start(i + 1) - start(i) <= TextKey::longest_whole && start(i) + sizeof(Key) <= end;
  }
  Key quick_key(std::size_t i) const {
    return whole_key(reinterpret_cast<const char*>(values.bytes) + start(i),
                     start(i + 1) - start(i));
  }
  void make_key(std::size_t i, Key& key) const {
    const std::size_t length = start(i + 1) - start(i);
    if (length <= TextKey::longest_whole) {
      key = is_quick(i) ? quick_key(i) : padded_key(values[i]);
      return;
    }
    // Field by field: building a whole key and copying it stalls the processor.
    key.low = XXH3_64bits(values.bytes + start(i), length);
    key.high = TextKey::hashed;
  }

  PhysicalValues values;
  std::size_t end = start(values.count);
};

/// Byte arrays that each fit one word with their length.
struct ShortTexts {
  using Key = WordKey;
  static constexpr std::size_t longest = 7;

  static bool suits(const PhysicalValues& values) {
    std::int32_t lengths = 0;
    for (std::size_t i = 0; i < values.count; ++i)
      lengths |= values.offsets[i + 1] - values.offsets[i];
    return std::cmp_less_equal(lengths, longest);
  }

  bool is_quick(std::size_t i) const { return i < quick; }
  Key quick_key(std::size_t i) const {
    const auto length = static_cast<std::uint32_t>(values.offsets[i + 1] - values.offsets[i]);
    return {(load<std::uint64_t>(values.bytes + values.offsets[i]) & length_masks[length].low)
                << 8 |
            length};
  }
  void make_key(std::size_t i, Key& key) const {
    key = is_quick(i) ? quick_key(i) : Key{padded_key(values[i]).low << 8 | values[i].size()};
  }

  PhysicalValues values;
  /// How many have a whole word to read.
  std::size_t quick =
      static_cast<std::size_t>(std::upper_bound(values.offsets, values.offsets + values.count,
                                                values.offsets[values.count] - 8) -
                               values.offsets);
};

/// Gives indices from `i` on, for as long as values are quick and in the table, and returns where
/// it stopped. It makes no call, so that all that it uses stays in registers.
template <typename Source>
[[gnu::noinline]] std::size_t look_up_known(const Source source, std::size_t i, std::size_t count,
                                            const std::uint32_t* slots, unsigned shift,
                                            const typename Source::Key* keys,
                                            std::uint32_t* indices) {
  for (; i < count && source.is_quick(i); ++i) {
    const auto key = source.quick_key(i);
    std::size_t slot = key.hash() >> shift;
    std::uint32_t position = slots[slot];
    while (position != 0 && !keys[position].equals(key)) [[unlikely]] {
      slot = (slot + 1) & (~std::uint64_t{0} >> shift);
      position = slots[slot];
    }
    if (position == 0) break;
    indices[i] = position - 1;
  }
  return i;
}

}  // namespace

DictionaryBuilder::DictionaryBuilder(std::size_t width, std::size_t spare_bytes)
    : width_(width),
      spare_bytes_(spare_bytes),
      has_word_keys_(width == 0 || width == 4 || width == 8) {
  if (width_ == 0) offsets_.append_value<std::int32_t>(0);
}

PhysicalValues DictionaryBuilder::entries() const {
  return {count_, width_, bytes_.data(), offsets_.as<std::int32_t>()};
}

std::size_t DictionaryBuilder::memory_bytes() const {
  return offsets_.capacity() + bytes_.capacity() + keys_.capacity() + slots_.capacity();
}

void DictionaryBuilder::truncate(std::size_t count) {
  if (count == count_) return;
  if (count == 0) {
    *this = DictionaryBuilder(width_, spare_bytes_);
    return;
  }
  count_ = count;
  bytes_.resize(entries().content_bytes());
  if (width_ == 0) offsets_.resize((count + 1) * sizeof(std::int32_t));
  has_word_keys_ ? rebuild_table<WordKey>() : rebuild_table<TextKey>();
}

template <typename Key>
void DictionaryBuilder::rebuild_table() {
  if (keys_.empty()) keys_.append_value(Key{});
  keys_.resize((count_ + 1) * sizeof(Key));
  const std::size_t sparse = std::min(count_ * 32, spare_bytes_ / sizeof(std::uint32_t));
  const std::size_t slot_count = std::bit_ceil(std::max({count_ * 4, sparse, std::size_t{64}}));
  slot_bits_ = static_cast<unsigned>(std::countr_zero(slot_count));
  slots_.clear();
  slots_.append_repeated(0, slot_count * sizeof(std::uint32_t));
  auto* slots = slots_.as<std::uint32_t>();
  for (std::uint32_t position = 1; position <= count_; ++position) {
    std::size_t slot = keys_.as<Key>()[position].hash() >> (64 - slot_bits_);
    while (slots[slot] != 0) slot = (slot + 1) & (slot_count - 1);
    slots[slot] = position;
  }
}

template <typename Key>
bool DictionaryBuilder::add(const Key& key, std::string_view value, std::size_t slot,
                            std::size_t limit) {
  // For byte arrays the offsets, one more than the entries, stand for the lengths of all.
  if (offsets_.size() + bytes_.size() + value.size() > limit) return false;
  bytes_.append(value);
  if (width_ == 0) offsets_.append_value(static_cast<std::int32_t>(bytes_.size()));
  keys_.append_value(key);
  slots_.as<std::uint32_t>()[slot] = static_cast<std::uint32_t>(++count_);
  const std::size_t slots_for_each = slots_.size() < spare_bytes_ ? 16 : 2;
  if (count_ * slots_for_each > std::size_t{1} << slot_bits_) rebuild_table<Key>();
  return true;
}

template <typename Source>
std::size_t DictionaryBuilder::intern_block(const Source& source, const PhysicalValues& values,
                                            std::size_t begin, std::size_t end, std::size_t limit,
                                            std::uint32_t* indices) {
  using Key = typename Source::Key;
  // Hashing the whole block first lets its cache misses overlap.
  std::array<Key, block_values> block;
  for (std::size_t i = begin; i < end; ++i) {
    source.make_key(i, block[i - begin]);
    __builtin_prefetch(slots_.as<std::uint32_t>() + (block[i - begin].hash() >> (64 - slot_bits_)));
  }
  for (std::size_t i = begin; i < end; ++i) {
    const Key& key = block[i - begin];
    const auto* slots = slots_.as<std::uint32_t>();
    const auto is_it = [&](std::uint32_t position) {
      return keys_.as<Key>()[position].equals(key) &&
             (key.is_whole() || entries()[position - 1] == values[i]);
    };
    std::size_t slot = key.hash() >> (64 - slot_bits_);
    while (slots[slot] != 0 && !is_it(slots[slot])) {
      slot = (slot + 1) & ((std::size_t{1} << slot_bits_) - 1);
    }
    if (slots[slot] != 0) {
      indices[i] = slots[slot] - 1;
    } else if (add(key, values[i], slot, limit)) {
      indices[i] = static_cast<std::uint32_t>(count_ - 1);
    } else {
      return i;
    }
  }
  return end;
}

template <typename Source>
std::size_t DictionaryBuilder::intern_from(const Source& source, const PhysicalValues& values,
                                           std::size_t limit, std::uint32_t* indices) {
  using Key = typename Source::Key;
  if (slots_.empty()) rebuild_table<Key>();
  for (std::size_t i = 0; i < values.count;) {
    i = look_up_known(source, i, values.count, slots_.as<std::uint32_t>(), 64 - slot_bits_,
                      keys_.as<Key>(), indices);
    const std::size_t end = std::min(i + block_values, values.count);
    i = intern_block(source, values, i, end, limit, indices);
    if (i != end) return i;
  }
  return values.count;
}

void DictionaryBuilder::widen_keys() {
  has_word_keys_ = false;
  keys_.clear();
  keys_.append_value(TextKey{});
  for (std::size_t i = 0; i < count_; ++i) keys_.append_value(padded_key(entries()[i]));
  rebuild_table<TextKey>();
}

std::size_t DictionaryBuilder::intern(const PhysicalValues& values, std::size_t limit,
                                      std::uint32_t* indices) {
  if (values.count == 0) return 0;
  switch (width_) {
    case 0:
      if (has_word_keys_ && !ShortTexts::suits(values)) widen_keys();
      return has_word_keys_ ? intern_from(ShortTexts{values}, values, limit, indices)
                            : intern_from(Texts<true>{values}, values, limit, indices);
    case 4: return intern_from(Words<std::uint32_t>{values.bytes}, values, limit, indices);
    case 8: return intern_from(Words<std::uint64_t>{values.bytes}, values, limit, indices);
    default: return intern_from(Texts<false>{values}, values, limit, indices);
  }
}

}  // namespace marquet::writing
