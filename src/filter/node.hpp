#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "marquet/expression.hpp"

namespace marquet {

// Filters. Text is parsed into this tree, which is then resolved against a schema: each test
// becomes the set of its column's values that pass, with every NOT folded into that set. Bounds,
// Bloom filters, dictionaries and rows are all tested against the same set, so pruning cannot
// disagree with the rows.

/// How deeply AND, OR and NOT may alternate. A chain of one operator is one level, however long it
/// is and wherever its parentheses are.
inline constexpr std::uint32_t max_expression_depth = 200;

/// A column's name, then the names that follow it with dots.
using ColumnPath = std::vector<std::string>;

enum class Comparison : std::uint8_t {
  equal,
  not_equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
};

std::string_view to_string(Comparison comparison);

struct Constant {
  std::optional<bool> truth;  ///< Nothing for SQL's unknown.
};

struct ComparedWith {
  Comparison comparison;
  Value literal;
};

struct InList {
  std::vector<Value> literals;
};

struct Like {
  std::string pattern;
  std::string escape;  ///< One character, or empty for none.
};

struct IsNull {};
struct IsNan {};

/// A key in brackets, or a name after a dot that follows one.
struct PathStep {
  Value key;
  bool is_dotted = false;
};

/// How a test's timestamps become values of its column: see `with_times_as_written`.
struct AsWritten {
  std::optional<std::chrono::seconds> utc_offset;
};

struct ColumnCondition {
  using Test = std::variant<ComparedWith, InList, Like, IsNull, IsNan>;

  ColumnPath column;
  Test test;
  std::vector<PathStep> steps;  ///< What follows `column`, from its first bracket on.
  bool is_any = false;          ///< Whether it is asked of each item, as `ANY(column)`.
  std::optional<AsWritten> as_written;

  bool is_dotted() const noexcept { return steps.empty() && !is_any; }
};

/// What it tests, as the `where` language spells that.
std::string operand_text(const ColumnCondition& condition);

enum class Connective : std::uint8_t { conjunction, disjunction, negation };

struct Expression::Node {
  std::variant<Constant, ColumnCondition, Connective> content;

  std::vector<std::shared_ptr<const Node>> operands;  ///< Of a connective.
  std::uint32_t depth = 0;

  explicit Node(std::variant<Constant, ColumnCondition, Connective> what)
      : content(std::move(what)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  bool is(Connective connective) const;

  /// The operands from left to right, with those of the same connective replaced by their own.
  std::vector<const Node*> chain() const;
};

Expression expression_of(Constant constant);
Expression expression_of(ColumnCondition test);

/// A caller's value as a literal that means just that value. Text in a filter may spell bytes as
/// `\xNN`, and a caller's text must not be taken for that.
Value to_literal(Value value);

}  // namespace marquet
