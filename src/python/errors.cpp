#include "python/errors.hpp"

#include <new>

#include "voxmill/core/error.hpp"

namespace voxmill::python {
namespace {

PyObject* device_error = nullptr;

void set(PyObject* type, const std::exception& error) {
  PyErr_SetObject(type, decoded(error.what()).ptr());
}

/// Rethrows what is not Voxmill's.
void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const ValueError& e) {
    set(PyExc_ValueError, e);
  } catch (const TypeError& e) {
    set(PyExc_TypeError, e);
  } catch (const MemoryError& e) {
    set(PyExc_MemoryError, e);
  } catch (const DeviceError& e) {
    set(device_error, e);
  } catch (const FileError& e) {
    if (e.code == 0) return set(PyExc_OSError, e);
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(e.code, decoded(e.what())).ptr());
  }
}

}  // namespace

void set_python_error(const std::exception_ptr& error) noexcept {
  try {
    translate(error, nullptr);
  } catch (nb::python_error& e) {
    e.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& e) {
    PyErr_SetString(PyExc_RuntimeError, e.what());
  }
}

void bind_errors(nb::module_& module) {
  device_error = checked(PyErr_NewExceptionWithDoc("voxmill.DeviceError",
                                                   "A driver or a kernel compiler failed.",
                                                   PyExc_RuntimeError, nullptr))
                     .release()
                     .ptr();
  module.attr("DeviceError") = nb::handle(device_error);
  nb::register_exception_translator(translate);
}

}  // namespace voxmill::python
