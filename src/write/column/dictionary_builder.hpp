#pragma once

#include <cstddef>
#include <cstdint>

#include "marquet/buffer.hpp"
#include "write/column/physical_values.hpp"

namespace marquet::writing {

/// The distinct values of a column chunk, in the order in which they first came. Values are equal
/// if their bytes are, so each NaN and each zero keeps its bits.
class DictionaryBuilder {
 public:
  /// `width` is 0 for byte arrays. The hash table stays sparse, and so faster, while it is smaller
  /// than `spare_bytes`.
  DictionaryBuilder(std::size_t width, std::size_t spare_bytes);

  /// Gives each value its index, and returns how many got one: it stops at the first that would
  /// take the plain size of the entries past `limit`.
  std::size_t intern(const PhysicalValues& values, std::size_t limit, std::uint32_t* indices);

  /// Valid until the next change.
  PhysicalValues entries() const;

  /// Drops all but the first `count` entries.
  void truncate(std::size_t count);

  std::size_t memory_bytes() const;

 private:
  template <typename Source>
  std::size_t intern_from(const Source& source, const PhysicalValues& values, std::size_t limit,
                          std::uint32_t* indices);
  template <typename Source>
  std::size_t intern_block(const Source& source, const PhysicalValues& values, std::size_t begin,
                           std::size_t end, std::size_t limit, std::uint32_t* indices);
  template <typename Key>
  bool add(const Key& key, std::string_view value, std::size_t slot, std::size_t limit);
  template <typename Key>
  void rebuild_table();

  void widen_keys();

  std::size_t width_;
  std::size_t spare_bytes_;
  bool has_word_keys_;  ///< Byte arrays have them until the first long one comes.
  std::size_t count_ = 0;
  BufferBuilder offsets_;
  BufferBuilder bytes_;

  BufferBuilder keys_;   ///< An unused one, then one for each entry.
  BufferBuilder slots_;  ///< Positions in `keys_`, with linear probing. 0 is empty.
  unsigned slot_bits_ = 0;
};

}  // namespace marquet::writing
