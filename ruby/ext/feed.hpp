#pragma once

#include <functional>

#include "bridge.hpp"
#include "marquet/batch.hpp"

namespace marquet::ruby {

// Ruby's `each` pushes rows, and the library's operations pull batches. A feed joins the two with
// no Fiber, which would lose the caller's fiber-local state: the operation is a job that pauses
// whenever it wants a batch, and goes on when the rows have filled one.

/// Makes an operation's result for Ruby, under the GVL.
using Reply = std::function<VALUE()>;

/// A `Native::Feed`, whose rows go to `consume`. That is the work of a job. `given` has the
/// `fields` of rows that Ruby will add. With `settings`, the rows are those of the inputs among the
/// hosts, read for a table of those fields.
VALUE start_feed(VALUE hosts, VALUE given, std::function<Reply(BatchReader&)> consume);

}  // namespace marquet::ruby
