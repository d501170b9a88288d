#pragma once

#include "marquet/batch.hpp"

namespace marquet {

/// Appends the `type.value_width()` bytes of a value that is as `exactly_as` gives it.
void append_fixed(BufferBuilder& out, const Value& value, const DataType& type);

/// A value that is not null as a column of `type` holds it, by the rules of `ArrayBuilder::append`.
Value coerce(const Value& value, const DataType& type);

/// Throws the error for a value that `type` does not hold.
[[noreturn]] void refuse_value(const Value& value, const DataType& type);

}  // namespace marquet
