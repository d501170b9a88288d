#include "document/json.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "arrow/value_text.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {
namespace {

namespace json = simdjson::ondemand;
using Kind = JsonValue::Kind;

[[noreturn]] void fail_json(simdjson::error_code code) {
  const char* cause = "a comma, colon, bracket or key is missing or out of place";
  switch (code) {
    case simdjson::MEMALLOC: fail(ErrorKind::out_of_memory, "out of memory");
    case simdjson::UNCLOSED_STRING: cause = "a string is not closed"; break;
    case simdjson::STRING_ERROR: cause = "a string has a bad escape"; break;
    case simdjson::UNESCAPED_CHARS: cause = "a string is not closed, or has a control byte"; break;
    case simdjson::UTF8_ERROR: cause = "it is not UTF-8"; break;
    default: break;
  }
  fail(ErrorKind::corrupt, "broken JSON: {}", cause);
}

template <typename T>
T checked(simdjson::simdjson_result<T>&& result) {
  if (result.error() != simdjson::SUCCESS) fail_json(result.error());
  return std::move(result).value_unsafe();
}

bool is_number(std::string_view text) {
  const auto take = [&](char one, char other) {
    const bool found = text.starts_with(one) || text.starts_with(other);
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t before = text.size();
    while (!text.empty() && text[0] >= '0' && text[0] <= '9') text.remove_prefix(1);
    return text.size() != before;
  };
  take('-', '-');
  if (text == "NaN" || text == "Infinity") return true;
  if (!take('0', '0') && !take_digits()) return false;
  if (take('.', '.') && !take_digits()) return false;
  if (!take('e', 'E')) return text.empty();
  take('+', '-');
  return take_digits() && text.empty();
}

Kind kind_of_token(std::string_view token) {
  if (token == "null") return Kind::null;
  if (token == "true" || token == "false") return Kind::boolean;
  if (!is_number(token)) fail(ErrorKind::corrupt, "broken JSON: {} is no value", quote(token));
  return Kind::number;
}

enum class Surrogate : std::uint8_t { none, high, low };

Surrogate surrogate_at(std::string_view text, std::size_t at) {
  if (text.size() - at < 6 || text[at] != '\\' || text[at + 1] != 'u') return Surrogate::none;
  unsigned unit = 0;
  std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  if (unit < 0xD800 || unit > 0xDFFF) return Surrogate::none;
  return unit < 0xDC00 ? Surrogate::high : Surrogate::low;
}

/// JSON allows half a surrogate pair, which UTF-8 cannot hold. simdjson can replace one only from
/// its version 3.1.
void replace_lone_surrogates(std::span<char> json) {
  const std::string_view text(json.data(), json.size());
  for (std::size_t at = text.find('\\'); at != text.npos; at = text.find('\\', at + 2)) {
    const Surrogate first = surrogate_at(text, at);
    if (first == Surrogate::high && surrogate_at(text, at + 6) == Surrogate::low) {
      at += 6;
    } else if (first != Surrogate::none) {
      std::copy_n("fffd", 4, &json[at + 2]);
    }
  }
}

}  // namespace

// simdjson's own tree would round long numbers, so this one is made through its lazy interface.
struct JsonParser::State {
  json::parser parser;
  BufferBuilder padded;
  std::vector<JsonValue> values;

  void add(json::value value, std::string_view key, int depth) {
    std::string_view token = value.raw_json_token();
    const char first = token.empty() ? '\0' : token[0];
    if (first == '"') {
      values.push_back({.kind = Kind::string, .key = key, .text = checked(value.get_string())});
      return;
    }
    if (first != '{' && first != '[') {
      token = trim(token);
      values.push_back({.kind = kind_of_token(token), .key = key, .text = token});
      return;
    }
    if (depth == max_depth) {
      fail(ErrorKind::limit_exceeded, "JSON is nested more than {} deep", int{max_depth});
    }
    const std::size_t place = values.size();
    values.push_back({.kind = first == '{' ? Kind::object : Kind::array, .key = key});
    if (first == '{') {
      for (auto member : checked(value.get_object())) {
        json::field field = checked(std::move(member));
        const std::string_view name = checked(field.unescaped_key());
        add(field.value(), name, depth + 1);
      }
    } else {
      for (auto item : checked(value.get_array())) add(checked(std::move(item)), {}, depth + 1);
    }
    values[place].span = static_cast<std::uint32_t>(values.size() - place);
  }
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

const JsonValue& JsonParser::parse(std::string_view text) {
  // Brackets round the text let a scalar be read as any other value is.
  BufferBuilder& padded = state_->padded;
  padded.clear();
  padded.append("[");
  padded.append(text);
  padded.append("]");
  const std::size_t length = padded.size();
  replace_lone_surrogates({padded.as<char>(), length});
  padded.append_repeated(' ', simdjson::SIMDJSON_PADDING);

  state_->values.clear();
  json::document document = checked(state_->parser.iterate(padded.data(), length, padded.size()));
  for (auto item : checked(document.get_array())) {
    if (!state_->values.empty()) fail_json(simdjson::TAPE_ERROR);
    state_->add(checked(std::move(item)), {}, 0);
  }
  const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  if (state_->values.empty() || !at_end) fail_json(simdjson::TAPE_ERROR);
  return state_->values.front();
}

void append_json_string(std::string_view text, BufferBuilder& out) {
  out.append("\"");
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7F) continue;
    out.append(text.substr(copied, at - copied));
    copied = at + 1;
    switch (byte) {
      case '"': out.append("\\\""); break;
      case '\\': out.append("\\\\"); break;
      case '\n': out.append("\\n"); break;
      case '\r': out.append("\\r"); break;
      case '\t': out.append("\\t"); break;
      default: out.append("\\u00" + to_hex(text.substr(at, 1)));
    }
  }
  out.append(text.substr(copied));
  out.append("\"");
}

void append_json(const JsonValue& value, BufferBuilder& out) {
  if (value.kind == Kind::string) return append_json_string(value.text, out);
  if (value.kind != Kind::array && value.kind != Kind::object) return out.append(value.text);
  const bool is_object = value.kind == Kind::object;
  out.append(is_object ? "{" : "[");
  for (const JsonValue& item : value) {
    if (&item != &value + 1) out.append(",");
    if (is_object) {
      append_json_string(item.key, out);
      out.append(":");
    }
    append_json(item, out);
  }
  out.append(is_object ? "}" : "]");
}

}  // namespace marquet
