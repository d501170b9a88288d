#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "filter/node.hpp"
#include "filter/tokens.hpp"

namespace marquet {

/// What stands on either side of a comparison.
struct Operand {
  std::variant<Value, ColumnCondition> content;  ///< A column has no test yet.
  std::size_t offset = 0;

  const Value* literal() const { return std::get_if<Value>(&content); }
  const ColumnCondition* column() const { return std::get_if<ColumnCondition>(&content); }
};

/// Reads columns, literals and parameters.
class OperandReader {
 public:
  OperandReader(Tokens& tokens, std::vector<std::span<const Value>> params)
      : tokens_(tokens), params_(std::move(params)) {}

  Operand operand();

  /// Literals in parentheses. A parameter may stand for any number of them.
  std::vector<Value> list();

  /// A string, or a parameter that is text or bytes. Nothing for null.
  std::optional<std::string> text();

  /// Throws unless every parameter was used.
  void finish() const;

 private:
  std::span<const Value> parameter();
  Value literal();
  Value number();
  std::optional<Value> typed_literal(const Token& keyword);
  ColumnCondition column(const Token& first);
  ColumnCondition any_item();

  Tokens& tokens_;
  std::vector<std::span<const Value>> params_;
  std::size_t params_used_ = 0;
};

}  // namespace marquet
