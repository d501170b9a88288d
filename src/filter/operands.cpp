#include "filter/operands.hpp"

#include "arrow/value_text.hpp"
#include "base/fail.hpp"

namespace marquet {
namespace {

std::optional<TypeId> type_named(const Token& keyword) {
  if (keyword.is("date")) return TypeId::date;
  if (keyword.is("time")) return TypeId::time;
  if (keyword.is("timestamp") || keyword.is("timestamptz")) return TypeId::timestamp;
  if (keyword.is("interval")) return TypeId::duration;
  if (keyword.is("double")) return TypeId::float64;
  if (keyword.is("uuid")) return TypeId::uuid;
  return std::nullopt;
}

std::optional<Value> parse_typed(std::string_view text, const DataType& type) {
  // A bare count has a meaning only beside a column, which gives its unit.
  if (type.id == TypeId::duration && text.find('P') == std::string_view::npos) return std::nullopt;
  const auto value = parse_like(text, type);
  if (value && type.id == TypeId::uuid) return Bytes{value->get<Bytes>()->data, true};
  return value && type.id == TypeId::date ? exactly_as(*value, type) : value;
}

std::string name_of(const Token& token) {
  return token.kind == Token::Kind::word ? std::string(token.text) : token.unquoted();
}

}  // namespace

Operand OperandReader::operand() {
  const Token token = tokens_.peek();
  const auto taken = [&](Value value) {
    tokens_.take();
    return Operand{std::move(value), token.offset};
  };
  if (token.kind == Token::Kind::string) return taken(token.unquoted());
  if (token.is("null")) return taken({});
  if (token.is("true") || token.is("false")) return taken(token.is("true"));
  if (token.kind == Token::Kind::number || token.is("-") || token.is("+"))
    return {number(), token.offset};
  if (token.is("?")) {
    const std::span<const Value> values = parameter();
    if (values.size() != 1) tokens_.fail_at(token.offset, "a list can be given only to IN (?)");
    return {to_literal(values.front()), token.offset};
  }
  if (token.kind != Token::Kind::quoted_name &&
      (token.kind != Token::Kind::word || is_reserved(token.text))) {
    tokens_.fail_expecting("a column or a value");
  }
  tokens_.take();
  if (auto value = typed_literal(token)) return {std::move(*value), token.offset};
  if (token.is("any") && tokens_.accept("(")) return {any_item(), token.offset};
  if (tokens_.peek().is("(")) tokens_.fail_at(token.offset, "functions are not supported");
  return {column(token), token.offset};
}

std::vector<Value> OperandReader::list() {
  std::vector<Value> literals;
  tokens_.expect("(");
  if (tokens_.accept(")")) return literals;
  do {
    if (tokens_.peek().is("?")) {
      for (const Value& value : parameter()) literals.push_back(to_literal(value));
    } else {
      literals.push_back(literal());
    }
  } while (tokens_.accept(","));
  if (!tokens_.accept(")")) tokens_.fail_expecting("\",\" or \")\"");
  return literals;
}

std::optional<std::string> OperandReader::text() {
  const std::size_t offset = tokens_.peek().offset;
  const Value value = literal();
  if (value.is_null()) return std::nullopt;
  if (const auto* bytes = value.get<Bytes>()) return bytes->data;
  if (const auto* string = value.get<std::string>()) return *string;
  tokens_.fail_at(offset, "expected text");
}

void OperandReader::finish() const {
  if (params_used_ != params_.size()) {
    fail(ErrorKind::invalid_argument, "filter: it has {} \"?\" but was given {} parameter{}",
         params_used_, params_.size(), params_.size() == 1 ? "" : "s");
  }
}

std::span<const Value> OperandReader::parameter() {
  const Token mark = tokens_.take();
  if (params_used_ == params_.size()) {
    tokens_.fail_at(mark.offset, fmt::format("parameter {} was not given", params_used_ + 1));
  }
  return params_[params_used_++];
}

Value OperandReader::literal() {
  Operand found = operand();
  if (found.literal() == nullptr) {
    tokens_.fail_at(found.offset, "expected a value (text goes in single quotes)");
  }
  return std::get<Value>(std::move(found.content));
}

Value OperandReader::number() {
  const std::size_t offset = tokens_.peek().offset;
  std::string text(tokens_.peek().kind == Token::Kind::symbol ? tokens_.take().text : "");
  if (tokens_.peek().kind != Token::Kind::number) tokens_.fail_expecting("a number");
  text += tokens_.take().text;
  auto value = parse_like(text, {.id = TypeId::decimal});
  if (!value) tokens_.fail_at(offset, "expected a number, of at most 76 digits");
  return std::move(*value);
}

/// A type's name is a keyword only before a string, so a column may be called `date`.
std::optional<Value> OperandReader::typed_literal(const Token& keyword) {
  if (tokens_.peek().kind != Token::Kind::string) return std::nullopt;
  const bool touches_string = keyword.offset + keyword.text.size() == tokens_.peek().offset;
  if (keyword.is("x") && touches_string) {
    auto bytes = from_hex(tokens_.take().unquoted());
    if (!bytes) tokens_.fail_at(keyword.offset, "expected pairs of hexadecimal digits");
    return Bytes{std::move(*bytes)};
  }
  const auto type = type_named(keyword);
  if (!type) return std::nullopt;
  auto value = parse_typed(tokens_.take().unquoted(), {.id = *type});
  if (!value) tokens_.fail_at(keyword.offset, fmt::format("this is not a valid {}", keyword.text));
  return value;
}

ColumnCondition OperandReader::column(const Token& first) {
  ColumnCondition named{{name_of(first)}};
  while (true) {
    if (tokens_.accept("[")) {
      // A column here could nest brackets without end.
      if (tokens_.peek().kind == Token::Kind::word ||
          tokens_.peek().kind == Token::Kind::quoted_name) {
        const Token word = tokens_.take();
        const std::optional<Value> key =
            word.is("true") || word.is("false") ? Value(word.is("true")) : typed_literal(word);
        if (!key) tokens_.fail_at(word.offset, "expected a key (text goes in single quotes)");
        named.steps.push_back({*key});
      } else {
        named.steps.push_back({literal()});
      }
      tokens_.expect("]");
      continue;
    }
    if (!tokens_.accept(".")) return named;
    const Token::Kind kind = tokens_.peek().kind;
    if (kind != Token::Kind::word && kind != Token::Kind::quoted_name)
      tokens_.fail_expecting("a field's name");
    std::string name = name_of(tokens_.take());
    named.steps.empty() ? named.column.push_back(std::move(name))
                        : named.steps.push_back({std::move(name), true});
  }
}

ColumnCondition OperandReader::any_item() {
  const Token first = tokens_.peek();
  if (first.kind != Token::Kind::quoted_name &&
      (first.kind != Token::Kind::word || is_reserved(first.text))) {
    tokens_.fail_expecting("a column of lists (a list of values goes with IN)");
  }
  ColumnCondition named = column(tokens_.take());
  named.is_any = true;
  tokens_.expect(")");
  return named;
}

}  // namespace marquet
