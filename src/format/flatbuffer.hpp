#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bits.hpp"

// As much of FlatBuffers as an Arrow schema needs. A table's fields are known by their index.
namespace marquet {

class FlatVector;

/// A table in borrowed bytes. What would lie outside them throws `ErrorKind::corrupt`.
class FlatTable {
 public:
  static FlatTable root(std::string_view bytes) { return {bytes, 0}; }

  template <typename T>
  T scalar(int field, T absent = 0) const {
    const std::size_t at = find(field);
    return at == 0 ? absent : read<T>(at);
  }

  std::optional<FlatTable> table(int field) const;

  // These are empty if the field is absent.
  std::string_view string(int field) const;
  FlatVector tables(int field) const;

 private:
  friend class FlatVector;

  /// The table that the offset at `link` leads to.
  FlatTable(std::string_view bytes, std::size_t link);

  [[noreturn]] static void reject();

  std::string_view slice(std::size_t at, std::size_t length) const {
    if (at > bytes_.size() || length > bytes_.size() - at) reject();
    return {bytes_.data() + at, length};
  }
  template <typename T>
  T read(std::size_t at) const {
    return load<T>(slice(at, sizeof(T)).data());
  }
  std::size_t follow(std::size_t link) const { return link + read<std::uint32_t>(link); }

  /// Where a field's value is, or 0.
  std::size_t find(int field) const;

  std::string_view bytes_;
  std::size_t position_ = 0;
  std::string_view vtable_;
};

class FlatVector {
 public:
  FlatVector() = default;
  FlatVector(std::string_view bytes, std::size_t first, std::size_t size)
      : bytes_(bytes), first_(first), size_(size) {}

  std::size_t size() const noexcept { return size_; }
  FlatTable operator[](std::size_t index) const { return {bytes_, first_ + 4 * index}; }

 private:
  std::string_view bytes_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

/// Builds from the root down. Each thing is added at a link: a place in its parent for its offset.
class FlatBuilder {
 public:
  using Link = std::size_t;
  static constexpr Link root = 0;

  struct Slot {
    int field = 0;
    std::int32_t value = 0;  ///< A scalar of at most 32 bits. Unused for a link.
    bool present = true;
  };

  /// A table's slots, or a vector's elements, by position.
  struct Links {
    Link first = 0;
    Link operator[](std::size_t index) const noexcept { return first + 4 * index; }
  };

  Links add_table(Link link, std::initializer_list<Slot> slots);

  /// A table whose field 0 is a 64-bit `first`, which `Links` does not count.
  Links add_wide_table(Link link, std::int64_t first, std::initializer_list<Slot> slots);
  Links add_vector(Link link, std::size_t size);
  void add_string(Link link, std::string_view text);

  /// Padded to a multiple of 8 bytes.
  std::string finish();

 private:
  struct Vtable {
    std::vector<std::uint16_t> entries;
    std::vector<std::size_t> tables;  ///< Where those that share it are.
  };

  Links add_table(Link link, std::optional<std::int64_t> first, std::initializer_list<Slot> slots);
  Vtable& vtable_for(bool wide, std::initializer_list<Slot> slots);

  /// Starts what `link` leads to, so that the bytes after its first four are aligned.
  void start(Link link, std::size_t alignment = 4);

  template <typename T>
  void append(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  std::string bytes_ = std::string(4, '\0');
  std::vector<Vtable> vtables_;
};

}  // namespace marquet
