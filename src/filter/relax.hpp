#pragma once

#include "marquet/expression.hpp"
#include "marquet/schema.hpp"

namespace marquet {

/// A condition on `schema`'s top-level columns alone that is true wherever `where` is.
Expression relax(const Expression& where, const Schema& schema);

}  // namespace marquet
