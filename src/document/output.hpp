#pragma once

#include "document/document.hpp"

namespace marquet {

/// With no white space. What JSON has no form for, such as a date or a variant's NaN, is a string.
void append_json(const DocumentNode& node, BufferBuilder& out);

/// The value at `path` in each document, or null where there is none. `to` is JSON, or a variant
/// that is not shredded.
Array pick_from_documents(const Array& array, const DataType& type, const DocumentPath& path,
                          const DataType& to);

}  // namespace marquet
