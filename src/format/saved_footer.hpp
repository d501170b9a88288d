#pragma once

#include <cstddef>
#include <span>

#include "format/footer.hpp"

namespace marquet {

/// The footer's Thrift, in which every row group but these keeps only its number of rows.
Buffer strip_other_row_groups(const Footer& footer, std::span<const std::size_t> row_groups);

/// The blob that `load_saved_footer` reads, with `thrift` standing for the footer's own.
Buffer save_footer(const Footer& footer, ByteSpan thrift);

}  // namespace marquet
