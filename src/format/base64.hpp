#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace marquet {

/// In the standard alphabet, with padding.
std::string to_base64(std::string_view bytes);

/// Nothing if `text` is not base64. Padding is optional.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace marquet
