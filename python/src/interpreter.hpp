#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "marquet/error.hpp"
#include "marquet/loop.hpp"
#include "module.hpp"

// Crossing between Python and the library. The library is entered without the GIL (`blocking`),
// calls back through `with_gil`, and holds Python objects only as `Reference`s.
namespace marquet::python {

/// Keeps a Python object alive. Made with the GIL, but copied and dropped on any thread at any
/// time: the last copy leaves the object for a Python thread to release.
class Reference {
 public:
  explicit Reference(nb::handle object);
  nb::handle get() const noexcept { return object_.get(); }
  std::shared_ptr<const void> owner() const noexcept { return object_; }

 private:
  std::shared_ptr<PyObject> object_;
};

/// Releases the GIL if this thread holds it. On a thread of Python's, signals interrupt a wait.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* released_ = nullptr;
  std::optional<InterruptScope> interrupts_;
};

template <typename Work>
auto blocking(Work&& work) {
  const WithoutGil released;
  return std::forward<Work>(work)();
}

/// Takes the GIL on any thread, or throws if the interpreter is ending.
class WithGil {
 public:
  WithGil();
  ~WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  PyGILState_STATE state_;
};

/// An error that carries the exception through the library, and back to the Python caller.
Error carry(const nb::python_error& exception, ErrorKind kind = ErrorKind::external);

/// Runs `work`, which must return no Python object. What Python raises becomes an `Error`.
template <typename Work>
auto with_gil(Work&& work) {
  const WithGil held;
  try {
    return std::forward<Work>(work)();
  } catch (const nb::python_error& exception) {
    throw carry(exception);
  }
}

/// The `marquet.Error` to raise for `error`.
nb::object from_error(const Error& error);

/// For an error that must pass through another library as mere text: if it came from a signal
/// handler, as Ctrl-C does, raises that exception when Python next runs.
void raise_interrupt_later(const Error& error);

/// Throws what becomes a `TypeError`: "`what` must be `expected`, not ...".
[[noreturn]] void refuse_type(std::string_view what, std::string_view expected, nb::handle given);

/// An attribute of a module, such as `imported("decimal", "Decimal")`.
nb::object imported(const char* module, const char* name);

nb::object call_vector(nb::handle callable, PyObject* const* arguments, std::size_t count);

/// Calls Python code. Unlike a plain call, this is safe on a daemon thread at exit.
template <typename... Handles>
nb::object call(nb::handle callable, const Handles&... arguments) {
  const std::array<PyObject*, sizeof...(Handles)> vector = {arguments.ptr()...};
  return call_vector(callable, vector.data(), vector.size());
}

/// Takes over the result of a function of Python's C interface, or throws if that failed.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace marquet::python
