#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "marquet/value.hpp"

namespace marquet {

/// A condition on rows, with SQL's three-valued logic. Immutable and cheap to copy.
class Expression {
 public:
  /// True of every row.
  Expression();

  /// Reads the `where` language. Each `?` takes the next of `params`. Blank text is always true.
  /// Throws for text that is malformed. Columns are not looked up until it meets a schema.
  static Expression parse(std::string_view text, std::span<const Value> params = {});

  /// Likewise, where a parameter may be a list of any length for `IN (?)`. Elsewhere it must hold
  /// one value.
  static Expression parse_with_lists(std::string_view text,
                                     std::span<const std::vector<Value>> params);

  friend Expression operator&&(const Expression& left, const Expression& right);
  friend Expression operator||(const Expression& left, const Expression& right);
  friend Expression operator!(const Expression& operand);

  // Internal: not part of the interface.
  struct Node;
  explicit Expression(std::shared_ptr<const Node> node);
  const Node& node() const noexcept { return *node_; }

 private:
  std::shared_ptr<const Node> node_;
};

/// Text that `Expression::parse` reads back.
std::string to_string(const Expression& expression);

/// Builds conditions without text: `Column("id") == 5 && Column({"user", "name"}).like("a%")`.
class Column {
 public:
  explicit Column(std::string name);
  explicit Column(std::initializer_list<std::string> path);

  /// A map's value, a struct's field, or a member or item of JSON or a variant.
  Column operator[](Value key) const;
  /// Makes a test true if it is true of some item of a list. `between` then throws.
  Column any() const;

  Expression operator==(Value value) const;
  Expression operator!=(Value value) const;
  Expression operator<(Value value) const;
  Expression operator<=(Value value) const;
  Expression operator>(Value value) const;
  Expression operator>=(Value value) const;
  Expression in(std::vector<Value> values) const;
  Expression between(Value low, Value high) const;
  Expression like(std::string pattern) const;
  Expression is_null() const;
  Expression is_nan() const;

 private:
  Expression tested(const auto& test) const;

  std::vector<std::string> path_;
  std::vector<Value> keys_;
  bool is_any_ = false;
};

}  // namespace marquet
