#pragma once

#include <cstdint>
#include <string_view>

// The values of options, as every front end spells them. Each throws for text that is wrong.
namespace marquet {

/// At least one byte: `65536`, `512KiB` or `1.5MB`.
std::uint64_t parse_size(std::string_view text);

/// A whole number from 0 up.
std::int64_t parse_count(std::string_view text);

/// `true`, `yes`, `on` or `1`, or their opposites.
bool parse_switch(std::string_view text);

}  // namespace marquet
