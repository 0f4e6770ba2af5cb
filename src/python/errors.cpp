#include "python/errors.hpp"

#include <new>

#include "python/gil.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::python {
namespace {

PyObject* device_error = nullptr;
PyObject* cancelled = nullptr;
PyObject* file_warning = nullptr;

void set(PyObject* type, const std::exception& error) {
  PyErr_SetObject(type, decoded(error.what()).ptr());
}

/// Rethrows what is not Voxmill's.
void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const Raised& e) {
    PyErr_SetObject(nb::handle(e.value.get()).type().ptr(), e.value.get());
  } catch (const Cancelled& e) {
    set(cancelled, e);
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

void warn(const std::string& message) {
  with_gil([&] {
    if (PyErr_WarnEx(file_warning, message.c_str(), 1) != 0) throw nb::python_error();
  });
}

PyObject* add_error(nb::module_& module, const std::string& name, const char* doc,
                    PyObject* base = PyExc_RuntimeError) {
  nb::object type =
      checked(PyErr_NewExceptionWithDoc(("voxmill." + name).c_str(), doc, base, nullptr));
  module.attr(name.c_str()) = type;
  return type.release().ptr();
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
  device_error = add_error(module, "DeviceError", "A driver or a kernel compiler failed.");
  cancelled = add_error(module, "Cancelled", "The work that `compute` started was stopped.");
  file_warning = add_error(module, "FileWarning", "A file will not show all that an image has.",
                           PyExc_UserWarning);
  set_warning_handler(&warn);
  nb::register_exception_translator(translate);
}

}  // namespace voxmill::python
