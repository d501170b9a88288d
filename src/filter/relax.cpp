#include "filter/relax.hpp"

namespace marquet {
namespace {

/// A condition on `schema`'s columns alone that is true wherever `node` gives `outcome`.
Expression relax_node(const Expression::Node& node, bool outcome, const Schema& schema) {
  if (const auto* test = std::get_if<ColumnCondition>(&node.content)) {
    if (test->column.size() != 1 || !test->is_dotted() || !schema.find(test->column.front()))
      return {};
    return outcome ? expression_of(*test) : !expression_of(*test);
  }
  if (std::holds_alternative<Constant>(node.content)) return {};
  if (node.is(Connective::negation)) return relax_node(*node.operands.front(), !outcome, schema);
  const bool needs_all = node.is(Connective::conjunction) == outcome;
  Expression relaxed = expression_of(Constant{needs_all});
  for (const Expression::Node* operand : node.chain()) {
    const Expression next = relax_node(*operand, outcome, schema);
    relaxed = needs_all ? relaxed && next : relaxed || next;
  }
  return relaxed;
}

Expression replace_in(const Expression::Node& node,
                      const std::function<Expression(const ColumnCondition&)>& replacement) {
  if (const auto* test = std::get_if<ColumnCondition>(&node.content)) return replacement(*test);
  if (const auto* constant = std::get_if<Constant>(&node.content)) return expression_of(*constant);
  if (node.is(Connective::negation)) return !replace_in(*node.operands.front(), replacement);

  std::optional<Expression> joined;
  for (const Expression::Node* operand : node.chain()) {
    const Expression next = replace_in(*operand, replacement);
    joined = !joined ? next : node.is(Connective::conjunction) ? *joined && next : *joined || next;
  }
  return joined.value();
}

}  // namespace

Expression replace_conditions(
    const Expression& where, const std::function<Expression(const ColumnCondition&)>& replacement) {
  return replace_in(where.node(), replacement);
}

Expression relax(const Expression& where, const Schema& schema) {
  return relax_node(where.node(), true, schema);
}

}  // namespace marquet
