#include <array>

#include "arrow/value_text.hpp"
#include "filter/node.hpp"
#include "filter/tokens.hpp"

namespace marquet {
namespace {

using Node = Expression::Node;

std::string enclosed(std::string_view text, char mark) {
  std::string out(1, mark);
  for (const char character : text) out.append(character == mark ? 2 : 1, character);
  return out + mark;
}

std::string name_text(const std::string& name) {
  return is_word(name) && !is_reserved(name) ? name : enclosed(name, '"');
}

std::string_view literal_keyword(const Value& value) {
  if (value.get<double>() != nullptr) return "DOUBLE ";
  if (value.get<Date>() != nullptr) return "DATE ";
  if (value.get<Time>() != nullptr) return "TIME ";
  if (value.get<Timestamp>() != nullptr) return "TIMESTAMP ";
  return value.get<Duration>() != nullptr ? "INTERVAL " : "";
}

std::string literal_text(const Value& value) {
  if (value.is_null()) return "NULL";
  if (const auto* truth = value.get<bool>()) return *truth ? "TRUE" : "FALSE";
  if (const auto* text = value.get<std::string>()) return enclosed(*text, '\'');
  if (const auto* bytes = value.get<Bytes>()) {
    return (bytes->is_uuid ? "UUID '" : "X'") + to_hex(bytes->data) + "'";
  }
  const std::string keyword(literal_keyword(value));
  return keyword.empty() ? to_string(value) : keyword + enclosed(to_string(value), '\'');
}

struct TestPrinter {
  std::string operator()(const ComparedWith& test) const {
    return std::string(to_string(test.comparison)) + " " + literal_text(test.literal);
  }

  std::string operator()(const InList& test) const {
    std::string list;
    for (const Value& literal : test.literals) {
      list += (list.empty() ? "" : ", ") + literal_text(literal);
    }
    return "IN (" + list + ")";
  }

  std::string operator()(const Like& test) const {
    const std::string escape = test.escape.empty() ? "" : " ESCAPE " + enclosed(test.escape, '\'');
    return "LIKE " + enclosed(test.pattern, '\'') + escape;
  }

  std::string operator()(IsNull /*test*/) const { return "IS NULL"; }
  std::string operator()(IsNan /*test*/) const { return "IS NAN"; }
};

void print(const Node& node, std::string& out);

void print_operand(const Node& node, std::string& out) {
  const bool needs_parentheses =
      node.is(Connective::conjunction) || node.is(Connective::disjunction);
  if (needs_parentheses) out += '(';
  print(node, out);
  if (needs_parentheses) out += ')';
}

void print(const Node& node, std::string& out) {
  if (const auto* constant = std::get_if<Constant>(&node.content)) {
    out += literal_text(constant->truth ? Value(*constant->truth) : Value());
  } else if (const auto* test = std::get_if<ColumnCondition>(&node.content)) {
    out += operand_text(*test) + " " + std::visit(TestPrinter{}, test->test);
  } else if (node.is(Connective::negation)) {
    out += "NOT ";
    print_operand(*node.operands.front(), out);
  } else {
    std::string_view separator;
    for (const Node* operand : node.chain()) {
      out += separator;
      print_operand(*operand, out);
      separator = node.is(Connective::conjunction) ? " AND " : " OR ";
    }
  }
}

}  // namespace

std::string_view to_string(Comparison comparison) {
  constexpr std::array<std::string_view, 6> symbols{"=", "!=", "<", "<=", ">", ">="};
  return symbols[static_cast<std::size_t>(comparison)];
}

std::string operand_text(const ColumnCondition& condition) {
  std::string out;
  for (const std::string& name : condition.column)
    out += (out.empty() ? "" : ".") + name_text(name);
  for (const auto& [key, is_dotted] : condition.steps) {
    const auto* name = is_dotted ? key.get<std::string>() : nullptr;
    out += name != nullptr ? "." + name_text(*name) : "[" + literal_text(key) + "]";
  }
  return condition.is_any ? "ANY(" + out + ")" : out;
}

std::string to_string(const Expression& expression) {
  std::string out;
  print(expression.node(), out);
  return out;
}

}  // namespace marquet
