#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "marquet/buffer.hpp"

namespace marquet {

/// One JSON value among those of a document, which lie in the order written.
struct JsonValue {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;

  /// How many values it spans, itself and all inside it included.
  std::uint32_t span = 1;

  /// Its name, in an object.
  std::string_view key;

  /// A string's characters. Otherwise the token as written, so that a number keeps every digit.
  std::string_view text;

  struct Iterator {
    const JsonValue* at;
    const JsonValue& operator*() const noexcept { return *at; }
    void operator++() noexcept { at += at->span; }
    bool operator==(const Iterator&) const = default;
  };

  /// The items of an array or object.
  Iterator begin() const noexcept { return {this + 1}; }
  Iterator end() const noexcept { return {this + span}; }
};

/// Parses JSON, and Python's bare `NaN` and `Infinity`. Half a surrogate pair becomes U+FFFD. One
/// thread at a time.
class JsonParser {
 public:
  static constexpr int max_depth = 60;

  JsonParser();
  ~JsonParser();

  /// The result lasts until the next call. Throws unless `text` is exactly one value.
  const JsonValue& parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

void append_json_string(std::string_view text, BufferBuilder& out);

/// With no white space.
void append_json(const JsonValue& value, BufferBuilder& out);

}  // namespace marquet
