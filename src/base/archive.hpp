#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/fail.hpp"
#include "marquet/buffer.hpp"

// Saves and loads plain structs from one description: `describe(archive, value)` hands each member
// to the archive, so the two directions cannot disagree. A number is a zigzag varint, and text is
// its length as a varint and then its bytes. Stored formats rest on this, so it never changes.
namespace marquet {

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

class Saver {
 public:
  static constexpr bool loads = false;

  explicit Saver(BufferBuilder& out) : out_(out) {}

  template <typename... Members>
  void operator()(const Members&... members) {
    (save(members), ...);
  }

 private:
  void put_varint(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7)
      out_.append_value(static_cast<std::uint8_t>(number | 0x80));
    out_.append_value(static_cast<std::uint8_t>(number));
  }

  void put_bytes(std::string_view bytes) {
    put_varint(bytes.size());
    out_.append(bytes);
  }

  void save(const Number auto& number) {
    const auto wide = static_cast<std::int64_t>(number);
    put_varint(static_cast<std::uint64_t>(wide) << 1 ^ static_cast<std::uint64_t>(wide >> 63));
  }
  void save(const std::string& text) { put_bytes(text); }
  void save(const std::string_view& text) { put_bytes(text); }
  void save(const Buffer& bytes) { put_bytes(bytes.text()); }

  template <typename First, typename Second>
  void save(const std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename T>
  void save(const std::optional<T>& value) {
    save(value.has_value());
    if (value) save(*value);
  }

  template <typename T>
  void save(const std::vector<T>& items) {
    save(items.size());
    for (const T& item : items) save(item);
  }

  template <typename... Ts>
  void save(const std::variant<Ts...>& variant) {
    save(variant.index());
    std::visit([this](const auto& value) { this->save(value); }, variant);
  }

  /// A description changes nothing when it is given a `Saver`.
  template <typename T>
  void save(const T& value) {
    describe(*this, const_cast<T&>(value));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  }

  BufferBuilder& out_;
};

class Loader {
 public:
  static constexpr bool loads = true;

  /// `what` names the bytes in an error, as in "the split".
  Loader(ByteSpan bytes, std::string_view what) : in_(bytes), what_(what) {}

  bool at_end() const noexcept { return in_.empty(); }

  template <typename... Members>
  void operator()(Members&... members) {
    (load(members), ...);
  }

  void require(bool condition) const {
    if (!condition) fail(ErrorKind::corrupt, "{} is damaged", what_);
  }

 private:
  /// Above what the deepest schema or filter takes.
  static constexpr int max_depth = 1024;

  std::uint64_t take_varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(!in_.empty() && shift < 64);
      const std::uint8_t byte = in_.front();
      in_ = in_.subspan(1);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
  }

  std::int64_t take_number() {
    const std::uint64_t zigzag = take_varint();
    return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  std::string_view take_bytes() {
    const std::uint64_t size = take_varint();
    require(size <= in_.size());
    return as_text(std::exchange(in_, in_.subspan(size)).first(size));
  }

  template <Number T>
  void load(T& number) {
    const std::int64_t wide = take_number();
    number = static_cast<T>(wide);
    require(static_cast<std::int64_t>(number) == wide);
  }

  void load(std::string& text) { text = take_bytes(); }
  void load(std::string_view& borrowed) { borrowed = take_bytes(); }
  void load(Buffer& bytes) { bytes = Buffer::from_string(std::string(take_bytes())); }

  template <typename First, typename Second>
  void load(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename T>
  void load(std::optional<T>& value) {
    if (take_number() != 0) load(*(value = T{}));
  }

  /// Each item takes a byte at least, so a wrong count soon meets the end.
  template <typename T>
  void load(std::vector<T>& items) {
    for (std::int64_t left = take_number(); left > 0; --left) load(items.emplace_back());
  }

  template <typename... Ts>
  void load(std::variant<Ts...>& variant) {
    auto before = static_cast<std::uint64_t>(take_number());
    require(((before-- == 0 && (load(variant.template emplace<Ts>()), true)) || ...));
  }

  template <typename T>
  void load(T& value) {
    require(++depth_ <= max_depth);
    describe(*this, value);
    --depth_;
  }

  ByteSpan in_;
  std::string_view what_;
  int depth_ = 0;
};

}  // namespace marquet
