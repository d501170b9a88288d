#pragma once

#include <cstddef>

#include "marquet/buffer.hpp"
#include "marquet/page_header.hpp"

namespace marquet {

constexpr bool is_data_page(PageType type) noexcept {
  return type == PageType::data || type == PageType::data_v2;
}

struct ParsedPageHeader {
  PageHeader header;
  std::size_t size = 0;  ///< The bytes that the header takes.
};

/// Reads the header that `bytes` starts with. In a version 2 page, the levels are checked to fit in
/// both sizes, and the nulls in the values. The body need not be in `bytes`.
ParsedPageHeader parse_page_header(ByteSpan bytes);

/// Appends the header of a data or dictionary page.
void write_page_header(const PageHeader& header, BufferBuilder& out);

}  // namespace marquet
