#pragma once

#include <functional>

#include "marquet/error.hpp"

namespace marquet::test {

/// The error that `work` throws, as `kind: message`, or `no error`.
std::string error_of(const std::function<void()>& work);

}  // namespace marquet::test
