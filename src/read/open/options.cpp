
#include "base/setters.hpp"
#include "marquet/file.hpp"
#include "marquet/option_values.hpp"

namespace marquet {
namespace {

[[noreturn]] void refuse_setting(std::string_view text, std::string_view expected) {
  fail(ErrorKind::invalid_argument, "{} is not {}", quote(text), expected);
}

TimeUnit parse_int96_unit(std::string_view text) {
  if (text == "ms") return TimeUnit::milli;
  if (text == "us") return TimeUnit::micro;
  if (text == "ns") return TimeUnit::nano;
  refuse_setting(text, "ms, us or ns");
}

std::uint32_t parse_nesting(std::string_view text) {
  constexpr std::int64_t deepest = 250;
  const std::int64_t levels = parse_count(text);
  if (levels > deepest) refuse_setting(text, fmt::format("at most {}", deepest));
  return static_cast<std::uint32_t>(levels);
}

constexpr OptionSetter<OpenOptions> open_setters[] = {
    {"index_bytes", [](auto& o, auto v) { o.index_bytes = parse_budget(v); }},
    {"tail_bytes", [](auto& o, auto v) { o.tail_bytes = parse_size(v); }},
    {"int96_unit", [](auto& o, auto v) { o.int96_unit = parse_int96_unit(v); }},
    {"max_footer_bytes", [](auto& o, auto v) { o.limits.max_footer_bytes = parse_size(v); }},
    {"max_page_bytes", [](auto& o, auto v) { o.limits.max_page_bytes = parse_size(v); }},
    {"max_nesting", [](auto& o, auto v) { o.limits.max_nesting = parse_nesting(v); }},
    {"timeout", [](auto& o, auto v) { o.timeout = parse_seconds(v); }},
    {"index_location", [](auto& o, auto v) { o.index_location = v; }},
    {"table_version", [](auto& o, auto v) { o.table_version = v; }},
    {"revalidate", [](auto& o, auto v) { o.revalidate = parse_time_span(v); }},
};

}  // namespace

std::vector<std::string> OpenOptions::names() {
  return OptionTable<OpenOptions>{open_setters}.names();
}

void OpenOptions::set(std::string_view name, std::string_view value) {
  OptionTable<OpenOptions>{open_setters}.set(*this, name, value);
}

}  // namespace marquet
