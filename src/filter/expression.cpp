#include "marquet/expression.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "filter/node.hpp"

namespace marquet {
namespace {

using Node = Expression::Node;

Expression connect(Connective connective, std::vector<std::shared_ptr<const Node>> operands) {
  auto node = std::make_shared<Node>(connective);
  for (const auto& operand : operands) {
    node->depth = std::max(node->depth, operand->depth + (operand->is(connective) ? 0 : 1));
  }
  if (node->depth > max_expression_depth) {
    fail(ErrorKind::limit_exceeded, "filter: AND, OR and NOT are nested more than {} deep",
         max_expression_depth);
  }
  node->operands = std::move(operands);
  return Expression(std::move(node));
}

ComparedWith compared(Comparison comparison, Value value) {
  return {comparison, to_literal(std::move(value))};
}

}  // namespace

// A chain of 100,000 ORs is a tree of that height, so neither of these two may recurse.

Node::~Node() {
  std::vector<std::shared_ptr<const Node>> orphans = std::move(operands);
  while (!orphans.empty()) {
    const std::shared_ptr<const Node> orphan = std::move(orphans.back());
    orphans.pop_back();
    // The copies keep the operands alive, and the orphan's own destructor shallow.
    if (orphan.use_count() == 1) {
      orphans.insert(orphans.end(), orphan->operands.begin(), orphan->operands.end());
    }
  }
}

std::vector<const Node*> Node::chain() const {
  const Connective connective = std::get<Connective>(content);
  std::vector<const Node*> links;
  std::vector<const Node*> pending{this};
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!node->is(connective)) {
      links.push_back(node);
      continue;
    }
    for (std::size_t index = node->operands.size(); index-- > 0;) {
      pending.push_back(node->operands[index].get());
    }
  }
  return links;
}

bool Node::is(Connective connective) const {
  const auto* own = std::get_if<Connective>(&content);
  return own != nullptr && *own == connective;
}

Expression expression_of(Constant constant) { return Expression(std::make_shared<Node>(constant)); }

Expression expression_of(ColumnCondition test) {
  return Expression(std::make_shared<Node>(std::move(test)));
}

Value to_literal(Value value) {
  const auto* text = value.get<std::string>();
  if (text != nullptr && text->find("\\x") != std::string::npos) return Bytes{*text};
  return value;
}

Expression::Expression() : Expression(expression_of(Constant{true})) {}
Expression::Expression(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

Expression operator&&(const Expression& left, const Expression& right) {
  return connect(Connective::conjunction, {left.node_, right.node_});
}

Expression operator||(const Expression& left, const Expression& right) {
  return connect(Connective::disjunction, {left.node_, right.node_});
}

Expression operator!(const Expression& operand) {
  if (operand.node_->is(Connective::negation)) return Expression(operand.node_->operands.front());
  return connect(Connective::negation, {operand.node_});
}

Column::Column(std::string name) : path_{std::move(name)} {}

Column::Column(std::initializer_list<std::string> path) : path_(path) {
  if (path_.empty()) fail(ErrorKind::invalid_argument, "filter: a column needs a name");
}

Column Column::operator[](Value key) const {
  Column inner = *this;
  inner.keys_.push_back(to_literal(std::move(key)));
  return inner;
}

Column Column::any() const {
  Column items = *this;
  items.is_any_ = true;
  return items;
}

Expression Column::tested(const auto& test) const {
  ColumnCondition condition{.column = path_, .test = test, .is_any = is_any_};
  for (const Value& key : keys_) condition.steps.push_back({key});
  return expression_of(std::move(condition));
}

Expression Column::operator==(Value value) const {
  return tested(compared(Comparison::equal, std::move(value)));
}

Expression Column::operator!=(Value value) const {
  return tested(compared(Comparison::not_equal, std::move(value)));
}

Expression Column::operator<(Value value) const {
  return tested(compared(Comparison::less, std::move(value)));
}

Expression Column::operator<=(Value value) const {
  return tested(compared(Comparison::less_or_equal, std::move(value)));
}

Expression Column::operator>(Value value) const {
  return tested(compared(Comparison::greater, std::move(value)));
}

Expression Column::operator>=(Value value) const {
  return tested(compared(Comparison::greater_or_equal, std::move(value)));
}

Expression Column::in(std::vector<Value> values) const {
  for (Value& value : values) value = to_literal(std::move(value));
  return tested(InList{std::move(values)});
}

Expression Column::between(Value low, Value high) const {
  if (is_any_) fail(ErrorKind::invalid_argument, "filter: ANY does not go with BETWEEN");
  return *this >= std::move(low) && *this <= std::move(high);
}

Expression Column::like(std::string pattern) const { return tested(Like{std::move(pattern)}); }

Expression Column::is_null() const { return tested(IsNull{}); }
Expression Column::is_nan() const { return tested(IsNan{}); }

}  // namespace marquet
