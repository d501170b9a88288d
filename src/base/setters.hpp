#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace marquet {

/// How one option is set from text.
template <typename Options>
struct OptionSetter {
  std::string_view name;
  void (*set)(Options&, std::string_view value);
};

template <typename Options>
std::vector<std::string> setter_names(std::span<const OptionSetter<Options>> setters) {
  std::vector<std::string> names;
  for (const OptionSetter<Options>& setter : setters) names.emplace_back(setter.name);
  return names;
}

template <typename Options>
void set_by_name(Options& options, std::span<const OptionSetter<Options>> setters,
                 std::string_view name, std::string_view value) {
  for (const OptionSetter<Options>& setter : setters) {
    if (setter.name != name) continue;
    try {
      return setter.set(options, value);
    } catch (const Error& error) {
      throw error.within("option " + quote(name));
    }
  }
  fail(ErrorKind::invalid_argument, "no option {}{}", quote(name),
       suggestion(name, setter_names(setters)));
}

}  // namespace marquet
