#include "python/gil.hpp"

#include <chrono>
#include <thread>

#include "voxmill/core/error.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::python {
namespace {

class GilHeld {
 public:
  GilHeld() : state_(surviving_exit([] { return PyGILState_Ensure(); })) {}
  ~GilHeld() {
    surviving_exit([this] { PyGILState_Release(state_); });
  }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;

 private:
  PyGILState_STATE state_;
};

/// What outlives the interpreter is left to the system.
void drop(PyObject* object) {
  if (Py_IsInitialized() == 0) return;
  const GilHeld held;
  surviving_exit([object] { Py_DECREF(object); });
}

std::uint64_t main_thread = 0;

/// Python runs signal handlers on the main thread alone, so no other takes the GIL for them.
void check_signals() {
  if (PyThread_get_thread_ident() != main_thread || Py_IsInitialized() == 0) return;
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

}  // namespace

void sleep_for_ever() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

Shared share(nb::handle object) { return {object.inc_ref().ptr(), drop}; }

void with_gil(const std::function<void()>& work) {
  if (Py_IsInitialized() == 0) throw Cancelled("the interpreter is shutting down");
  const GilHeld held;
  try {
    work();
  } catch (const nb::python_error& error) {
    throw Raised(error.value());
  }
}

void bind_interrupts() {
  main_thread = nb::cast<std::uint64_t>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  set_interrupt_check(check_signals);
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { without_gil(cancel_computing); }));
}

}  // namespace voxmill::python
