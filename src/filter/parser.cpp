
#include <optional>
#include <utility>

#include "arrow/value_kinds.hpp"
#include "filter/node.hpp"
#include "filter/operands.hpp"
#include "filter/pattern.hpp"

namespace marquet {
namespace {

Expression constant(std::optional<bool> truth) { return expression_of(Constant{truth}); }

Expression negated_if(bool negated, const Expression& expression) {
  return negated ? !expression : expression;
}

/// The comparison that holds with its sides swapped.
Comparison mirrored(Comparison comparison) {
  switch (comparison) {
    case Comparison::less: return Comparison::greater;
    case Comparison::less_or_equal: return Comparison::greater_or_equal;
    case Comparison::greater: return Comparison::less;
    case Comparison::greater_or_equal: return Comparison::less_or_equal;
    default: return comparison;
  }
}

bool holds(Comparison comparison, std::partial_ordering order) {
  switch (comparison) {
    case Comparison::equal: return order == 0;
    case Comparison::not_equal: return order != 0;
    case Comparison::less: return order < 0;
    case Comparison::less_or_equal: return order <= 0;
    case Comparison::greater: return order > 0;
    case Comparison::greater_or_equal: break;
  }
  return order >= 0;
}

Expression tested(ColumnCondition column, ColumnCondition::Test test) {
  column.test = std::move(test);
  return expression_of(std::move(column));
}

Expression is_null(const Operand& operand) {
  if (const Value* literal = operand.literal()) return constant(literal->is_null());
  return tested(*operand.column(), IsNull{});
}

/// What has been read so far inside one pair of parentheses.
struct Group {
  std::optional<Expression> any_of;  ///< All before the last OR.
  std::optional<Expression> all_of;  ///< All since then.
  bool negates_next = false;

  void add(const Expression& operand) {
    const Expression term = negated_if(std::exchange(negates_next, false), operand);
    all_of = all_of ? *all_of && term : term;
  }

  /// Ends the run of ANDs, and gives the whole group.
  const Expression& close_alternative() {
    const Expression alternative = std::exchange(all_of, std::nullopt).value_or(Expression());
    return any_of.emplace(any_of ? *any_of || alternative : alternative);
  }
};

class Parser {
 public:
  Parser(std::string_view text, std::vector<std::span<const Value>> params)
      : tokens_(text), operands_(tokens_, std::move(params)) {}

  Expression parse() {
    Expression whole = tokens_.peek().kind == Token::Kind::end ? Expression() : logic();
    if (tokens_.peek().kind != Token::Kind::end) tokens_.fail_expecting("AND, OR or the end");
    operands_.finish();
    return whole;
  }

 private:
  /// Open groups are kept in a list and not on the call stack, since programs that write filters
  /// often put each link of a long chain in parentheses.
  Expression logic() {
    std::vector<Group> groups(1);
    while (true) {
      if (tokens_.accept("not")) {
        groups.back().negates_next = !groups.back().negates_next;
        continue;
      }
      if (tokens_.accept("(")) {
        groups.emplace_back();
        continue;
      }
      groups.back().add(condition());
      while (groups.size() > 1 && tokens_.accept(")")) {
        const Expression inner = groups.back().close_alternative();
        groups.pop_back();
        groups.back().add(inner);
      }
      if (tokens_.accept("or")) {
        groups.back().close_alternative();
      } else if (!tokens_.accept("and")) {
        if (groups.size() > 1) tokens_.fail_expecting("AND, OR or \")\"");
        return groups.back().close_alternative();
      }
    }
  }

  Expression condition() {
    const Operand left = operands_.operand();
    if (const auto comparison = accept_comparison()) {
      return compared(left, *comparison, operands_.operand());
    }
    const bool is_any = left.column() != nullptr && left.column()->is_any;
    if (tokens_.accept("is")) {
      if (is_any && !tokens_.peek().is("null") && !tokens_.peek().is("nan")) refuse_after_any();
      const bool negated = tokens_.accept("not");
      return negated_if(negated, after_is(left));
    }
    if (is_any && (tokens_.peek().is("not") || tokens_.peek().is("between"))) refuse_after_any();
    const bool negated = tokens_.accept("not");
    if (tokens_.accept("in")) {
      return negated_if(negated, tested(column_of(left), InList{operands_.list()}));
    }
    if (tokens_.accept("between")) return negated_if(negated, after_between(left));
    if (tokens_.accept("like")) return negated_if(negated, after_like(left));
    if (negated) tokens_.fail_expecting("IN, BETWEEN or LIKE");
    return alone(left);
  }

  /// The other forms are made of several tests or a NOT, which would not be of one item.
  [[noreturn]] void refuse_after_any() const {
    tokens_.fail_at(tokens_.peek().offset,
                    "ANY goes with a comparison, IN, LIKE, IS NULL or IS NAN (NOT goes before it)");
  }

  std::optional<Comparison> accept_comparison() {
    if (tokens_.accept("=") || tokens_.accept("==")) return Comparison::equal;
    if (tokens_.accept("!=") || tokens_.accept("<>")) return Comparison::not_equal;
    if (tokens_.accept("<")) return Comparison::less;
    if (tokens_.accept("<=")) return Comparison::less_or_equal;
    if (tokens_.accept(">")) return Comparison::greater;
    if (tokens_.accept(">=")) return Comparison::greater_or_equal;
    return std::nullopt;
  }

  Expression compared(const Operand& left, Comparison comparison, const Operand& right) const {
    if (left.column() != nullptr && right.column() != nullptr) {
      tokens_.fail_at(right.offset, "two columns cannot be compared (text goes in single quotes)");
    }
    if (right.column() != nullptr) return compared(right, mirrored(comparison), left);
    const Value& value = *right.literal();
    if (const auto* column = left.column()) {
      return tested(*column, ComparedWith{comparison, value});
    }
    if (left.literal()->is_null() || value.is_null()) return constant(std::nullopt);
    const auto order = compare(*left.literal(), value);
    if (order == std::partial_ordering::unordered && !is_nan(*left.literal()) && !is_nan(value)) {
      tokens_.fail_at(left.offset, "these two values cannot be compared");
    }
    return constant(holds(comparison, order));
  }

  /// Equality that is never unknown: null is the same as null alone.
  Expression same(const Operand& left, const Operand& right) const {
    if (right.column() != nullptr && right.column()->is_any) refuse_after_any();
    return (compared(left, Comparison::equal, right) && !is_null(left) && !is_null(right)) ||
           (is_null(left) && is_null(right));
  }

  Expression after_is(const Operand& left) {
    if (tokens_.accept("null")) return is_null(left);
    if (tokens_.accept("nan")) return tested(column_of(left), IsNan{});
    if (tokens_.peek().is("true") || tokens_.peek().is("false")) {
      return same(left, operands_.operand());
    }
    if (!tokens_.accept("distinct")) {
      tokens_.fail_expecting("NULL, NAN, TRUE, FALSE or DISTINCT FROM");
    }
    tokens_.expect("FROM");
    return !same(left, operands_.operand());
  }

  Expression after_between(const Operand& left) {
    const Expression from_low = compared(left, Comparison::greater_or_equal, operands_.operand());
    tokens_.expect("AND");
    return from_low && compared(left, Comparison::less_or_equal, operands_.operand());
  }

  Expression after_like(const Operand& left) {
    const ColumnCondition& column = column_of(left);
    const std::size_t offset = tokens_.peek().offset;
    const auto pattern = operands_.text();
    const auto escape = tokens_.accept("escape") ? operands_.text() : "";
    if (!pattern || !escape) return tested(column, ComparedWith{Comparison::equal, {}});
    const Like like{*pattern, *escape};
    if (const auto problem = Pattern::problem_with(like)) tokens_.fail_at(offset, *problem);
    return tested(column, like);
  }

  /// A boolean column or constant.
  Expression alone(const Operand& operand) const {
    const Token& next = tokens_.peek();
    const Value* literal = operand.literal();
    if ((next.kind != Token::Kind::end && !next.is(")") && !next.is("and") && !next.is("or")) ||
        (literal != nullptr && !literal->is_null() && literal->get<bool>() == nullptr)) {
      tokens_.fail_expecting("a comparison, such as =, <, IN, BETWEEN, LIKE or IS NULL");
    }
    return compared(operand, Comparison::equal, {Value(true)});
  }

  const ColumnCondition& column_of(const Operand& operand) const {
    if (operand.column() == nullptr) tokens_.fail_at(operand.offset, "expected a column");
    return *operand.column();
  }

  Tokens tokens_;
  OperandReader operands_;
};

}  // namespace

Expression Expression::parse(std::string_view text, std::span<const Value> params) {
  std::vector<std::span<const Value>> lists;
  for (const Value& param : params) lists.emplace_back(&param, 1);
  return Parser(text, std::move(lists)).parse();
}

Expression Expression::parse_with_lists(std::string_view text,
                                        std::span<const std::vector<Value>> params) {
  return Parser(text, {params.begin(), params.end()}).parse();
}

}  // namespace marquet
