#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/schema.hpp"

namespace marquet {

/// The JSON of a service's reply or of a file of settings. It never throws for what is missing or
/// of another type, so no message can quote a secret. Fields are named by paths such as `a/b`.
class JsonFields {
 public:
  explicit JsonFields(std::string_view json);

  /// False for text that was not JSON, and for a part that is missing.
  explicit operator bool() const noexcept { return node_ != nullptr; }
  bool is_array() const;

  /// A string, or a whole number in digits. Empty for anything else.
  std::string operator[](std::string_view path) const;

  JsonFields part(std::string_view path) const;

  /// Of an array.
  std::vector<JsonFields> items() const;

  /// The items of an array that are strings.
  std::vector<std::string> texts() const;

  /// The members of an object that are strings.
  KeyValues strings() const;

 private:
  struct Node;
  JsonFields() = default;

  std::shared_ptr<const Node> node_;
};

/// With its quotes.
std::string json_string(std::string_view text);

/// What goes between the braces of an object whose members are all strings.
std::string json_members(const KeyValues& members);

}  // namespace marquet
