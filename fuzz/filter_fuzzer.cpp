// Any text as a filter. What parses must print as text that parses to the same.
#include <cstdlib>

#include "marquet/error.hpp"
#include "marquet/filter.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  static const Schema schema = parse_schema(
      "i int64, u uint8, f float32, d decimal(20, 3), s string, b binary, ok boolean, day date, "
      "t time(us), at timestamp(ms, UTC), wait duration(s), id uuid, l list<int32>, "
      "p struct<x: float64>, m map<string, list<struct<x: int8>>>, j json");
  std::optional<Expression> expression;
  try {
    expression = Expression::parse(as_text({data, size}));
    const Filter filter(*expression, schema);
    filter.may_match([](const Predicate& predicate) {
      return predicate.may_match({}) && !predicate.matches({});
    });
  } catch (const Error& error) {
    if (std::string_view(error.what()).find('\n') != std::string_view::npos) std::abort();
  }
  if (!expression) return 0;
  const std::string text = to_string(*expression);
  if (to_string(Expression::parse(text)) != text) std::abort();
  return 0;
}
