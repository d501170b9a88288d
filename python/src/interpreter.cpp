#include "interpreter.hpp"

#include <atomic>
#include <thread>

#include "values.hpp"

namespace marquet::python {
namespace {

/// The cause of an `Error` that began as a Python exception.
struct Raised {
  Reference exception;
};

/// Objects whose last `Reference` is gone. It takes no lock, so a `fork` cannot leave it locked.
struct Dropped {
  PyObject* object;
  Dropped* next;
};
std::atomic<Dropped*> dropped = nullptr;

// Python frees its queue of pending calls as it ends, so `atexit` closes the way to it.
std::atomic<bool> exit_has_begun = false;
std::atomic<int> threads_adding_calls = 0;

bool is_finalizing() { return Py_IsInitialized() == 0; }

// Python ends a daemon thread that wants the GIL at exit by unwinding its stack, which C++ frames
// do not survive. Nothing else unwinds out of a C function, so such a thread sleeps here instead.
template <typename CallIntoPython>
auto or_sleep_at_exit(CallIntoPython&& call_into_python) {
  struct Guard {
    ~Guard() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool returned = false;
  } guard;
  const auto result = call_into_python();
  guard.returned = true;
  return result;
}

bool holds_gil() {
#if PY_VERSION_HEX >= 0x030C0000
  return PyThreadState_GetDict() != nullptr;
#else
  // The quick check says yes to every thread once the process has had a second interpreter.
  if (PyGILState_Check() == 0) return false;
  const PyGILState_STATE before = or_sleep_at_exit([] { return PyGILState_Ensure(); });
  PyGILState_Release(before);
  return before == PyGILState_LOCKED;
#endif
}

int release_dropped(void* /*unused*/ = nullptr) {
  if (dropped.load(std::memory_order_relaxed) == nullptr) return 0;
  for (Dropped* next = dropped.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Dropped> item(std::exchange(next, next->next));
    or_sleep_at_exit([&] { return Py_DecRef(item->object), true; });
  }
  return 0;
}

bool add_pending_call(int (*function)(void*), void* argument) {
  ++threads_adding_calls;
  const bool added = !exit_has_begun && Py_AddPendingCall(function, argument) == 0;
  --threads_adding_calls;
  return added;
}

void drop(PyObject* object) noexcept {
  auto* item = new (std::nothrow) Dropped{object, nullptr};
  if (item == nullptr) return;
  Dropped* head = dropped.load();
  do {
    item->next = head;
  } while (!dropped.compare_exchange_weak(head, item));
  if (head == nullptr) add_pending_call(release_dropped, nullptr);
}

// The wait has a bound because the thread that it is for may have been left behind by a `fork`.
void begin_exit() {
  exit_has_begun = true;
  for (int tries = 0; threads_adding_calls != 0 && tries < 1000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  release_dropped();
}

void check_signals() {
  const WithGil held;
  if (PyErr_CheckSignals() != 0) throw carry(nb::python_error(), ErrorKind::cancelled);
}

std::optional<Reference> cause_of(const Error& error) {
  try {
    if (error.cause()) std::rethrow_exception(error.cause());
  } catch (const Raised& raised) {
    return raised.exception;
  } catch (...) {
    return std::nullopt;
  }
  return std::nullopt;
}

void raise(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    try {
      raise(from_error(error));
    } catch (nb::python_error& failure) {
      failure.restore();
    }
  }
}

const Registration interpreter_registration([](nb::module_&) {
  nb::register_exception_translator(translate);
  call(imported("atexit", "register"), nb::cpp_function(begin_exit));
});

}  // namespace

Reference::Reference(nb::handle object) : object_(object.inc_ref().ptr(), drop) {}

WithoutGil::WithoutGil() {
  if (is_finalizing() || PyGILState_GetThisThreadState() == nullptr) return;
  interrupts_.emplace(check_signals);
  if (holds_gil()) released_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  if (released_ == nullptr) return;
  or_sleep_at_exit([this] { return PyEval_RestoreThread(released_), true; });
  release_dropped();
}

WithGil::WithGil() {
  if (is_finalizing()) throw Error(ErrorKind::cancelled, "Python is exiting");
  state_ = or_sleep_at_exit([] { return PyGILState_Ensure(); });
  release_dropped();
}

WithGil::~WithGil() {
  or_sleep_at_exit([this] { return PyGILState_Release(state_), true; });
}

Error carry(const nb::python_error& exception, ErrorKind kind) {
  // Ctrl-C can land in any Python code that runs for a call, such as a source's.
  if (exception.matches(PyExc_KeyboardInterrupt)) kind = ErrorKind::cancelled;
  std::string message = "an exception";
  try {
    message = to_text(call(imported("marquet._errors", "describe"), exception.value()), "message");
  } catch (const nb::python_error&) {
    message += " that cannot be printed";
  }
  return {kind, std::move(message), false,
          std::make_exception_ptr(Raised{Reference(exception.value())})};
}

nb::object from_error(const Error& error) {
  const std::optional<Reference> cause = cause_of(error);
  const std::string_view message = error.what();
  return call(
      imported("marquet._errors", "from_native"), from_text(to_string(error.kind())),
      checked(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace")),
      nb::bool_(error.retryable()), cause ? cause->get() : nb::handle(Py_None));
}

void raise_interrupt_later(const Error& error) {
  const std::optional<Reference> cause = cause_of(error);
  if (!cause || error.kind() != ErrorKind::cancelled) return;
  const auto raise_now = [](void* argument) {
    raise(std::unique_ptr<Reference>(static_cast<Reference*>(argument))->get());
    return -1;
  };
  auto* exception = new Reference(*cause);
  if (!add_pending_call(raise_now, exception)) delete exception;
}

void refuse_type(std::string_view what, std::string_view expected, nb::handle given) {
  raise(
      call(imported("marquet._errors", "wrong_type"), from_text(what), from_text(expected), given));
  throw nb::python_error();
}

nb::object imported(const char* module, const char* name) {
  return checked(or_sleep_at_exit([=] { return PyImport_ImportModule(module); })).attr(name);
}

nb::object call_vector(nb::handle callable, PyObject* const* arguments, std::size_t count) {
  return checked(or_sleep_at_exit(
      [=] { return PyObject_Vectorcall(callable.ptr(), arguments, count, nullptr); }));
}

}  // namespace marquet::python
