#include "marquet/version.hpp"

namespace marquet {

std::string_view version() noexcept { return MARQUET_VERSION; }

}  // namespace marquet
