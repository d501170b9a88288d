#pragma once

#include "bridge.hpp"
#include "marquet/batch.hpp"

namespace marquet::ruby {

/// From an Array of `Parquet::Field`.
Schema schema_of(VALUE fields);

/// Whether a key that no field names would be lost against the caller's will.
bool is_strict(VALUE ruby_field);

/// An Array of what `hash` has for each of `fields`, under a Symbol or a String.
VALUE values_by_name(VALUE fields, VALUE hash, bool refuses_others);

/// `Parquet::Rows`.
VALUE rows_module();

/// A filter's parameter, with its exact value.
Value parameter_of(VALUE object);

/// Appends `object` as a value of `field`, which is what `ruby_field` describes. If it throws, the
/// builder may hold a part of the value.
void append(ArrayBuilder& builder, const Field& field, VALUE ruby_field, VALUE object);

/// Throws the exception being handled again, with `place` before its message.
[[noreturn]] void rethrow_within(const std::string& place);

}  // namespace marquet::ruby
