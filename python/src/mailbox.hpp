#pragma once

#include <memory>

#include "interpreter.hpp"
#include "marquet/call.hpp"

namespace marquet::python {

/// Carries work from the library's threads to an event loop, which watches a file descriptor. So no
/// such thread ever waits for the GIL.
class Mailbox {
 public:
  Mailbox();
  ~Mailbox();
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  int descriptor() const;

  /// For what is bound to the caller. It may block, so the loop hands it to a thread.
  std::shared_ptr<Executor> caller() const;

  /// A callback that settles an `asyncio.Future` on the loop, with what `convert` makes of a value.
  template <typename T, typename Convert>
  Callback<T> settling(nb::handle future, Convert convert) const {
    return [queue = queue_, target = Reference(future), convert](Result<T> result) {
      deliver(*queue, target, [convert, result = std::move(result)]() mutable {
        return nb::object(convert(std::move(result).value()));
      });
    };
  }

  /// Settles the futures whose results have come, and returns the caller's tasks.
  nb::list receive();

 private:
  class Queue;
  static void deliver(Queue& queue, Reference future, std::function<nb::object()> outcome);

  std::shared_ptr<Queue> queue_;
};

}  // namespace marquet::python
