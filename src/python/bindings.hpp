// What the parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace voxmill::python {

namespace nb = nanobind;

void bind_functions(nb::module_& module);
/// A static object that has the module call `bind`, after it has defined `Image`.
struct Binding {
  explicit Binding(void (*bind)(nb::module_& module));
};

void bind_image(nb::module_& module);
void bind_stream(nb::module_& module);

/// An attribute of a module, imported on first use and never released. It is made in constant
/// time and without a lock, since a static's guard could deadlock with the GIL during the import.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle operator*() {
    if (object_ == nullptr)
      object_ = nb::getattr(nb::module_::import_(module_), name_).release().ptr();
    return object_;
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

/// Takes over the result of a call to Python's C API, or throws that call's error.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Text that may hold a file's name, which need not be UTF-8.
inline nb::object decoded(std::string_view text) {
  return checked(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

}  // namespace voxmill::python
