// Crossing between Python and the engine's threads. No thread waits for the engine while it holds
// the GIL, so any thread of the engine may take it.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "python/bindings.hpp"

namespace voxmill::python {

[[noreturn]] void sleep_for_ever();

/// Makes a call to Python's C API that may take the GIL. An interpreter that is shutting down ends
/// such a thread by unwinding its stack, which C++ does not survive, so the thread sleeps instead.
template <class Call>
auto surviving_exit(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    sleep_for_ever();
  }
}

/// Lets other Python threads run while it lives.
class GilReleased {
 public:
  GilReleased() : state_(PyEval_SaveThread()) {}
  ~GilReleased() {
    surviving_exit([this] { PyEval_RestoreThread(state_); });
  }
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;

 private:
  PyThreadState* state_;
};

template <class Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

/// A reference that any thread may copy and drop without the GIL.
using Shared = std::shared_ptr<PyObject>;
Shared share(nb::handle object);

/// A Python exception on its way through the engine. Unlike nanobind's, it can be raised twice, as
/// a failure of `compute` is in each thread that waits for it.
struct Raised : std::exception {
  explicit Raised(nb::handle exception) : value(share(exception)) {}
  const char* what() const noexcept override { return "Python code raised an exception"; }

  Shared value;
};

/// Runs `work` with the GIL, from any thread. Python's exceptions leave it as `Raised`.
void with_gil(const std::function<void()>& work);

/// Calls `function` from within `with_gil`.
template <class... Arguments>
nb::object call_back(nb::handle function, const Arguments&... arguments) {
  const nb::tuple packed = nb::make_tuple(arguments...);
  return checked(surviving_exit([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); }));
}

/// Makes Ctrl-C stop the main thread's work, and the interpreter's exit stop that of `compute`.
void bind_interrupts();

}  // namespace voxmill::python
