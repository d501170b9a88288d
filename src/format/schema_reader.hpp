#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "format/logical_type.hpp"

namespace marquet {

class Footer;

enum class Repetition : std::uint8_t { required, optional, repeated };

/// A node of a file's schema, which lists them depth first. It borrows the footer's bytes.
struct SchemaElement {
  std::string_view name;
  Repetition repetition = Repetition::required;
  bool has_type = false;
  StoredType type;  ///< A group has only the logical part.
  std::int32_t child_count = 0;
  std::optional<std::int32_t> field_id;
};

std::vector<SchemaElement> read_schema_elements(ThriftReader& in);

/// Sets the footer's `schema`, `columns` and `field_leaves`, given its `key_values` and `context`.
/// A leaf's levels follow from the `Schema` alone, whatever shape of list or map the file has. A
/// group with no leaves holds nothing, and is left out.
void build_schema(std::span<const SchemaElement> elements, Footer& footer);

}  // namespace marquet
