#pragma once

#include "bridge.hpp"
#include "marquet/scan.hpp"

namespace marquet::ruby {

void define_cursor(VALUE native);

/// One run of `scan`, which starts when it is first asked for rows.
VALUE make_cursor(Scan scan);

}  // namespace marquet::ruby
