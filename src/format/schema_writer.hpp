#pragma once

#include <vector>

#include "marquet/metadata.hpp"

namespace marquet {

class ThriftWriter;

/// How the leaves of `schema` are stored, depth first. A nullable field adds a definition level,
/// and a list or map one definition and one repetition level. Throws, naming the field, for what
/// Parquet cannot hold.
///
/// Integers of up to 32 bits, dates, times in milliseconds, decimals of up to 9 digits and the null
/// type are INT32; wider ones, timestamps and durations are INT64; decimals of over 18 digits,
/// float16, UUIDs and intervals are fixed-length byte arrays.
std::vector<LeafColumn> leaf_columns(const Schema& schema);

/// Writes the footer's list of schema elements, for a schema that `leaf_columns` accepts.
void write_schema_elements(const Schema& schema, ThriftWriter& out);

}  // namespace marquet
