#include "key_index/hashes.hpp"

#include "arrow/layout.hpp"
#include "base/bits.hpp"
#include "key_index/pieces.hpp"

namespace marquet::key_index {
namespace {

/// Gives `use` a function from a row to the bytes that stand for its value.
template <typename Use>
void with_canonical_bytes(const Array& values, const DataType& type, const Use& use) {
  if (type.is_variable_length())
    return use([&](std::size_t row) { return as_bytes(values.bytes_at(row)); });
  const std::size_t width = type.value_width();
  const ByteSpan bytes = values.values.span();
  if (type.id != TypeId::boolean && !type.is_integer() && !type.is_floating()) {
    return use([&](std::size_t row) { return bytes.subspan(row * width, width); });
  }

  std::uint64_t word = 0;
  const ByteSpan as_word(reinterpret_cast<const std::uint8_t*>(&word), sizeof word);
  if (type.id == TypeId::boolean) {
    return use([&](std::size_t row) { return word = get_bit(bytes.data(), row) ? 1 : 0, as_word; });
  }
  const std::uint64_t sign = std::uint64_t{1} << (8 * width - 1);
  const std::uint64_t extended = type.is_floating() || type.is_unsigned() ? 0 : sign;
  const std::uint64_t other_zero = type.is_floating() ? sign : 0;
  use([&](std::size_t row) {
    with_width(width, [&](auto size) {
      word = 0;
      std::memcpy(&word, bytes.data() + row * size, std::min<std::size_t>(size, sizeof word));
    });
    word = word == other_zero ? 0 : (word ^ extended) - extended;
    return as_word;
  });
}

}  // namespace

std::uint64_t Key::seed() const {
  return field_id ? static_cast<std::uint32_t>(*field_id) : XXH3_64bits(name.data(), name.size());
}

DataType hashed_type(DataType type) {
  type.layout = Layout::plain;
  type.dictionary.reset();
  return type;
}

std::vector<Entry> hash_values(const Array& values, const DataType& type, std::uint64_t seed,
                               std::uint64_t first_row) {
  std::vector<Entry> entries;
  entries.reserve(values.length - values.null_count);
  with_canonical_bytes(values, type, [&](const auto& bytes_of_row) {
    for_each_valid_run(values, 0, values.length, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        const ByteSpan bytes = bytes_of_row(row);
        entries.push_back(
            {XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed) >> (64 - hash_bits),
             first_row + row});
      }
    });
  });
  return entries;
}

std::optional<std::vector<std::uint64_t>> hashes_to_probe(const Predicate& predicate,
                                                          const DataType& type,
                                                          std::uint64_t seed) try {
  const Predicate stored = predicate.for_stored_type(type);
  if (!stored.points()) return std::nullopt;
  ArrayBuilder values(type);
  for (const Value& value : *stored.points()) values.append(value);
  std::vector<std::uint64_t> hashes;
  for (const Entry& entry : hash_values(values.finish(), type, seed, 0))
    hashes.push_back(entry.hash);
  return hashes;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::unsupported && error.kind() != ErrorKind::invalid_argument) throw;
  return std::nullopt;
}

}  // namespace marquet::key_index
