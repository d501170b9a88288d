#pragma once

#include <string_view>

namespace marquet {

/// The library's release, such as `0.1.0`.
std::string_view version() noexcept;

}  // namespace marquet
