// Types as text, in both directions.

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "marquet/schema.hpp"

namespace marquet {
namespace {

constexpr int max_text_depth = 128;
constexpr std::array<std::string_view, 4> unit_names = {"s", "ms", "us", "ns"};

struct Spelling {
  TypeId id;
  std::string_view names;  // Separated by spaces. The first is the one that is printed.
};

constexpr Spelling spellings[] = {
    {TypeId::null, "null"},
    {TypeId::boolean, "boolean bool"},
    {TypeId::int8, "int8 tinyint byte"},
    {TypeId::int16, "int16 smallint short"},
    {TypeId::int32, "int32 int integer"},
    {TypeId::int64, "int64 bigint long"},
    {TypeId::uint8, "uint8 utinyint"},
    {TypeId::uint16, "uint16 usmallint"},
    {TypeId::uint32, "uint32 uinteger"},
    {TypeId::uint64, "uint64 ubigint"},
    {TypeId::float16, "float16 half halffloat"},
    {TypeId::float32, "float32 float real"},
    {TypeId::float64, "float64 double"},
    {TypeId::decimal, "decimal numeric decimal128 decimal256"},
    {TypeId::date, "date date32"},
    {TypeId::time, "time"},
    {TypeId::timestamp, "timestamp datetime timestamptz"},
    {TypeId::duration, "duration"},
    {TypeId::interval, "interval"},
    {TypeId::string, "string text varchar char utf8 str"},
    {TypeId::json, "json"},
    {TypeId::enumeration, "enum"},
    {TypeId::binary, "binary blob bytes bytea varbinary"},
    {TypeId::fixed_binary, "fixed_binary fixed fixed_size_binary"},
    {TypeId::uuid, "uuid"},
    {TypeId::list, "list array"},
    {TypeId::map, "map"},
    {TypeId::structure, "struct"},
};

TypeId type_named(const std::string& name) {
  std::vector<std::string> known;
  for (const Spelling& spelling : spellings) {
    for (std::size_t at = 0; at < spelling.names.size(); at += known.back().size() + 1) {
      known.emplace_back(spelling.names.substr(at, spelling.names.find(' ', at) - at));
      if (known.back() == name) return spelling.id;
    }
  }
  fail(ErrorKind::invalid_argument, "no type {}{}", quote(name), suggestion(name, known));
}

bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::string spell_name(const std::string& name) {
  if (!name.empty() && std::all_of(name.begin(), name.end(), is_word_byte)) return name;
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string spell_child(const Field& field) {
  return to_string(field.type) + (field.nullable ? "" : " not null");
}

std::string spell_parameters(const DataType& type) {
  switch (type.id) {
    case TypeId::decimal: return fmt::format("({}, {})", type.precision, type.scale);
    case TypeId::fixed_binary: return fmt::format("({})", type.width);
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::duration:
      return fmt::format("({}{}{})", unit_names[static_cast<std::size_t>(type.unit)],
                         type.timezone.empty() ? "" : ", ", type.timezone);
    case TypeId::list: return '<' + spell_child(type.children[0]) + '>';
    case TypeId::map: {
      const std::vector<Field>& entry = type.children[0].type.children;
      return '<' + to_string(entry[0].type) + ", " + spell_child(entry[1]) + '>';
    }
    case TypeId::structure: {
      std::string text;
      for (const Field& field : type.children) {
        text += (text.empty() ? "" : ", ") + spell_name(field.name) + ": " + spell_child(field);
      }
      return '<' + text + '>';
    }
    default: return {};
  }
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : rest_(trim(text)) {}

  DataType type(int depth) {
    if (depth > max_text_depth)
      fail(ErrorKind::limit_exceeded, "types nest over {} deep", max_text_depth);
    const std::string name = to_lower(word("a type"));
    DataType result{.id = type_named(name)};
    if (name == "timestamptz") result.timezone = "UTC";
    if (name == "double") accept_word("precision");
    if (result.is_nested()) return nested(result.id, depth + 1);
    parameters(result);
    return result;
  }

  std::vector<Field> fields(int depth) {
    std::vector<Field> result;
    std::unordered_set<std::string> seen;
    do {
      std::string name = field_name();
      if (!seen.insert(name).second) {
        fail(ErrorKind::invalid_argument, "the field {} is given twice", quote(name));
      }
      accept(':');
      result.push_back(child(std::move(name), depth));
    } while (accept(','));
    return result;
  }

  void expect_end() const {
    if (!rest_.empty()) expected("a comma or the end");
  }

 private:
  Field child(std::string name, int depth) {
    Field field{.name = std::move(name), .type = type(depth)};
    if (accept_word("not")) {
      expect_word("null");
      field.nullable = false;
    }
    return field;
  }

  DataType nested(TypeId id, int depth) {
    expect('<');
    DataType result;
    if (id == TypeId::list) {
      result = DataType::list(child("element", depth));
    } else if (id == TypeId::map) {
      Field key = child("key", depth);
      key.nullable = false;
      expect(',');
      result = DataType::map(std::move(key), child("value", depth));
    } else {
      result = DataType::structure(rest_.starts_with('>') ? std::vector<Field>{} : fields(depth));
    }
    expect('>');
    return result;
  }

  void parameters(DataType& type) {
    if (type.id == TypeId::decimal) {
      expect('(');
      type.precision = number("a precision", 1, 76);
      if (accept(',')) type.scale = number("a scale", 0, type.precision);
      expect(')');
    } else if (type.id == TypeId::fixed_binary) {
      expect('(');
      type.width = number("a width", 1, INT32_MAX);
      expect(')');
    } else if (type.id == TypeId::string && accept('(')) {
      number("a length", 1, INT32_MAX);
      expect(')');
    } else if (type.id >= TypeId::time && type.id <= TypeId::duration) {
      time_parameters(type);
    }
  }

  void time_parameters(DataType& type) {
    const bool duration = type.id == TypeId::duration;
    if (accept('(')) {
      type.unit = unit();
      if (!duration) type.unit = std::max(type.unit, TimeUnit::milli);
      if (!duration && accept(',')) type.timezone = trim(advance(rest_.find(')')));
      expect(')');
    }
    const bool zoned = !duration && accept_word("with");
    if (zoned || (!duration && accept_word("without"))) {
      expect_word("time");
      expect_word("zone");
      type.timezone = zoned ? "UTC" : "";
    }
  }

  // SQL counts the digits of a second's fraction.
  TimeUnit unit() {
    for (std::size_t i = 0; i < unit_names.size(); ++i) {
      if (accept_word(unit_names[i])) return static_cast<TimeUnit>(i);
    }
    return static_cast<TimeUnit>((number("s, ms, us, ns or a count of digits", 0, 9) + 2) / 3);
  }

  std::string field_name() {
    if (!rest_.starts_with('"')) return std::string(word("a name"));
    std::string name;
    while (rest_.starts_with('"')) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) expected("a closed quote");
      name += rest_.substr(0, close);
      rest_.remove_prefix(close + 1);
    }
    rest_ = trim(rest_);
    return name.substr(1);
  }

  std::int32_t number(std::string_view what, std::int32_t low, std::int32_t high) {
    std::int32_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < low || value > high) {
      expected(fmt::format("{} from {} to {}", what, low, high));
    }
    advance(static_cast<std::size_t>(end - rest_.data()));
    return value;
  }

  std::string_view next_word() const {
    return {rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_word_byte)};
  }

  std::string_view word(std::string_view what) {
    if (next_word().empty()) expected(what);
    return advance(next_word().size());
  }

  bool accept_word(std::string_view wanted) {
    return equal_ignoring_case(next_word(), wanted) && !advance(wanted.size()).empty();
  }

  bool accept(char wanted) { return rest_.starts_with(wanted) && !advance(1).empty(); }

  void expect_word(std::string_view wanted) {
    if (!accept_word(wanted)) expected(quote(wanted));
  }

  void expect(char wanted) {
    if (!accept(wanted)) expected(quote({&wanted, 1}));
  }

  std::string_view advance(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_ = trim(rest_.substr(taken.size()));
    return taken;
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail(ErrorKind::invalid_argument, "expected {} at {}", what,
         rest_.empty() ? "the end" : quote(rest_));
  }

  std::string_view rest_;
};

}  // namespace

std::string to_string(const DataType& type) {
  const std::string_view names = spellings[static_cast<std::size_t>(type.id)].names;
  return std::string(names.substr(0, names.find(' '))) + spell_parameters(type);
}

DataType parse_type(std::string_view text) try {
  TypeParser parser(text);
  DataType type = parser.type(0);
  parser.expect_end();
  return type;
} catch (const Error& error) {
  throw error.within("type " + quote(text));
}

Schema parse_schema(std::string_view text) try {
  TypeParser parser(text);
  Schema schema{.fields = parser.fields(0)};
  parser.expect_end();
  return schema;
} catch (const Error& error) {
  throw error.within("schema " + quote(text));
}

}  // namespace marquet
