#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "marquet/schema.hpp"

namespace marquet {

// Columns by name. Where a name stands twice, the first is found.

/// Names, numbered in the order that they were added. Any number of threads may search it.
class NameIndex {
 public:
  NameIndex() = default;
  explicit NameIndex(std::span<const Field> fields);

  const std::vector<std::string>& names() const noexcept { return names_; }
  std::size_t size() const noexcept { return names_.size(); }

  /// Records mostly repeat their keys in order, so a `guess` at the number saves the hashing.
  std::optional<std::size_t> find(std::string_view name, std::size_t guess = 0) const {
    if (guess < names_.size() && names_[guess] == name) return guess;
    return look_up(name);
  }

  std::size_t add(std::string_view name);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::optional<std::size_t> look_up(std::string_view name) const;

  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t, Hash, std::equal_to<>> numbers_;
};

/// Finds fields in a list that it borrows. It searches for the first few names and then makes an
/// index, so one name costs no allocation and all of them cost linear time. One thread at a time.
class FieldFinder {
 public:
  explicit FieldFinder(std::span<const Field> fields) : fields_(fields) {}

  std::optional<std::size_t> position(std::string_view name);

  /// As `Schema::find` and `Schema::resolve`.
  std::optional<FieldPath> find(std::string_view dotted_name);
  FieldPath resolve(std::string_view dotted_name);

  /// The field that `names` lead to through structs.
  std::optional<FieldPath> follow(std::span<const std::string> names);

  /// The column that a filter names: as `follow`, or else as `resolve` of the names with dots.
  FieldPath resolve(std::span<const std::string> names);

 private:
  /// Null unless that field is a struct.
  FieldFinder* inside(std::size_t position);

  std::span<const Field> fields_;
  std::size_t searches_ = 0;
  std::optional<NameIndex> index_;
  std::map<std::size_t, FieldFinder> structs_;
};

/// Two lists of fields, paired by name. Fields of one name are paired in order.
struct FieldPairs {
  FieldPairs(std::span<const Field> from, std::span<const Field> to);

  std::vector<std::optional<std::size_t>> sources;  ///< For each of `to`, its place in `from`.
  std::vector<std::size_t> left_over;               ///< The places in `from` that none has.
};

/// The first field whose name an earlier one has, or null.
const Field* repeated_field(std::span<const Field> fields);

}  // namespace marquet
